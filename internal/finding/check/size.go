package check

import (
	"maps"
	"regexp"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/manifest"
)

// amounts are resources in thousandths.
type amounts map[v1.ResourceName]int64

func amountsOf(list v1.ResourceList) amounts {
	a := make(amounts, len(list))
	for name, quantity := range list {
		a[name] = quantity.MilliValue()
	}
	return a
}

// lacks returns a resource of which there is too little, or "". One that is not listed is not known to be scarce.
func (a amounts) lacks(wanted amounts) v1.ResourceName {
	var first v1.ResourceName
	for name, amount := range wanted {
		if free, known := a[name]; known && amount > 0 && amount > free && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

func (a amounts) take(wanted amounts) {
	for name, amount := range wanted {
		if _, known := a[name]; known {
			a[name] -= amount
		}
	}
}

func (a amounts) text(name v1.ResourceName) string {
	if name == v1.ResourceMemory {
		return resource.NewQuantity(a[name]/1000>>20<<20, resource.BinarySI).String()
	}
	return resource.NewMilliQuantity(a[name], resource.DecimalSI).String()
}

// regularType matches the families whose sizes follow from their names.
var regularType = regexp.MustCompile(`^[tmcr]\d`)

// allocatable returns the most that pods can have of a machine type under a kubelet's flags, or nothing if that is unknown.
func allocatable(machineType string, kubelet manifest.Flags) amounts {
	first, _, _ := strings.Cut(machineType, ",")
	capacity, err := fleet.CapacityOf(first)
	if err != nil || !regularType.MatchString(first) {
		return amounts{}
	}
	free := amounts{v1.ResourceCPU: int64(capacity.CPUs) * 1000, v1.ResourceMemory: int64(capacity.MiB) << 20 * 1000}
	for pair := range strings.SplitSeq(reservations(kubelet), ",") {
		name, text, _ := strings.Cut(pair, "=")
		free.take(amounts{v1.ResourceName(name): milli(text)})
	}
	return free
}

func reservations(kubelet manifest.Flags) string {
	return strings.Join(kubelet["kube-reserved"], ",") + "," + strings.Join(kubelet["system-reserved"], ",")
}

func milli(text string) int64 {
	quantity, _ := resource.ParseQuantity(text) // what does not parse is the kubelet's to refuse
	return quantity.MilliValue()
}

func controlPlaneSize(set *manifest.Set) finding.List {
	var found finding.List
	for _, g := range set.Groups {
		if g.Spec.Role == manifest.RoleControlPlane && allocatable(g.Spec.MachineType, nil)[v1.ResourceCPU] == 1000 {
			found = append(found, finding.SystemPodNoRoom.Of(manifest.Place(g, "spec.machineType"),
				"%s has one CPU for etcd, the API server, the controllers and the pod network", g.Spec.MachineType).As(finding.Warning).
				Seen("With kops they are pods whose requests come to about that, and the one that is left out may be the one that publishes the API's name."))
		}
	}
	return found
}

// dnsRoom sees that some worker could hold a DNS pod.
func dnsRoom(set *manifest.Set) finding.List {
	spec := set.Cluster.Spec
	wanted := amounts{v1.ResourceCPU: milli(spec.KubeDNS.CPURequest), v1.ResourceMemory: milli(spec.KubeDNS.MemoryRequest)}
	var tight []string
	for _, g := range set.Groups {
		if g.Spec.Role != manifest.RoleNode || g.Spec.MaxSize == 0 {
			continue
		}
		kubelet := manifest.Flags{}
		maps.Copy(kubelet, spec.Kubelet)
		maps.Copy(kubelet, g.Spec.Kubelet)
		free := allocatable(g.Spec.MachineType, kubelet)
		scarce := free.lacks(wanted)
		if scarce == "" || g.Spec.MixedInstancesPolicy != nil {
			return nil
		}
		tight = append(tight, "group "+g.Name()+" has "+free.text(scarce)+" of "+string(scarce)+" on "+g.Spec.MachineType+", and DNS requests "+wanted.text(scarce))
	}
	if tight == nil {
		return nil
	}
	return finding.List{finding.SystemPodNoRoom.Of(manifest.Place(set.Cluster, "spec.kubeDNS"), "a DNS pod would fit on no worker").Seen(tight...)}
}
