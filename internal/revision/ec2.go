package revision

import (
	"fmt"
	"strconv"
	"strings"
)

// EC2 is what an instance on AWS is launched with, resolved: a change of any of it replaces instances.
type EC2 struct {
	// ImageID is what Machine.Image meant when the revision was built.
	ImageID string `json:"imageID"`
	Root    EBS    `json:"root"`
	Volumes []EBS  `json:"volumes,omitempty"`
	// MaxPrice makes the instances Spot, unless there is a Mix: then it only caps those that the Mix makes Spot.
	MaxPrice string `json:"maxPrice,omitempty"`
	Mix      *Mix   `json:"mix,omitempty"`

	// Profile is the name of the role's instance profile, or the ARN of the user's own.
	Profile    string `json:"profile"`
	KeyPair    string `json:"keyPair,omitempty"`
	HTTPTokens string `json:"httpTokens"`
	HopLimit   int    `json:"hopLimit"`
	PublicIP   bool   `json:"publicIP,omitempty"`
	// SecurityGroups come on top of the role's.
	SecurityGroups []string `json:"securityGroups,omitempty"`

	EBSOptimized bool   `json:"ebsOptimized,omitempty"`
	Monitoring   bool   `json:"monitoring,omitempty"`
	CPUCredits   string `json:"cpuCredits,omitempty"`
	Tenancy      string `json:"tenancy,omitempty"`
	// Tags are the cloudLabels of the cluster and of the group.
	Tags map[string]string `json:"tags,omitempty"`
}

// EBS is one disk of an instance. What is 0 or empty is left to AWS.
type EBS struct {
	Device     string `json:"device"`
	Size       int    `json:"size"` // GiB
	Type       string `json:"type"`
	IOPS       int    `json:"iops,omitempty"`
	Throughput int    `json:"throughput,omitempty"`
	Encrypted  bool   `json:"encrypted,omitempty"`
	Key        string `json:"key,omitempty"`
	// Kept says that the disk outlives its instance.
	Kept bool `json:"kept,omitempty"`
}

// Mix spreads a group over machine types, and over Spot and On-Demand.
type Mix struct {
	Types        []string `json:"types"`
	OnDemandBase int      `json:"onDemandBase"`
	// OnDemandAboveBase is a percentage.
	OnDemandAboveBase int    `json:"onDemandAboveBase"`
	OnDemandStrategy  string `json:"onDemandStrategy,omitempty"`
	SpotStrategy      string `json:"spotStrategy,omitempty"`
	SpotPools         int    `json:"spotPools,omitempty"`
}

// OnDemand returns how many instances of a group are On-Demand. Like AWS, it rounds in their favour.
func (m Mix) OnDemand(size int) int {
	base := min(size, m.OnDemandBase)
	return base + ((size-base)*m.OnDemandAboveBase+99)/100
}

// facts names each setting in the manifest's words. A nil EC2 has none.
func (e *EC2) facts() map[string]string {
	if e == nil {
		return nil
	}
	facts := map[string]string{
		"image ID":                   e.ImageID,
		"root volume":                e.Root.String(),
		"maxPrice":                   e.MaxPrice,
		"instance profile":           e.Profile,
		"SSH key":                    e.KeyPair,
		"httpTokens":                 e.HTTPTokens,
		"httpPutResponseHopLimit":    strconv.Itoa(e.HopLimit),
		"associatePublicIp":          strconv.FormatBool(e.PublicIP),
		"additionalSecurityGroups":   strings.Join(e.SecurityGroups, ","),
		"rootVolumeOptimization":     strconv.FormatBool(e.EBSOptimized),
		"detailedInstanceMonitoring": strconv.FormatBool(e.Monitoring),
		"cpuCredits":                 e.CPUCredits,
		"tenancy":                    e.Tenancy,
	}
	for _, v := range e.Volumes {
		facts["volume "+v.Device] = v.String()
	}
	for key, value := range e.Tags {
		facts["cloudLabel "+key] = strconv.Quote(value)
	}
	if m := e.Mix; m != nil {
		facts["mixedInstancesPolicy.instances"] = strings.Join(m.Types, ",")
		facts["onDemandBase"] = strconv.Itoa(m.OnDemandBase)
		facts["onDemandAboveBase"] = strconv.Itoa(m.OnDemandAboveBase)
		facts["onDemandAllocationStrategy"] = m.OnDemandStrategy
		facts["spotAllocationStrategy"] = m.SpotStrategy
		if m.SpotPools != 0 {
			facts["spotInstancePools"] = strconv.Itoa(m.SpotPools)
		}
	}
	return facts
}

// String describes the disk for a preview.
func (v EBS) String() string {
	text := fmt.Sprintf("%d GiB %s", v.Size, v.Type)
	if v.IOPS != 0 {
		text += fmt.Sprintf(" %d IOPS", v.IOPS)
	}
	if v.Throughput != 0 {
		text += fmt.Sprintf(" %d MiB/s", v.Throughput)
	}
	if v.Encrypted {
		text = strings.TrimSpace(text + " encrypted " + v.Key)
	}
	if v.Kept {
		text += " kept"
	}
	return text
}
