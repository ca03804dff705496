package doctor

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

// symptom is one broken link of one instance.
type symptom struct {
	fleet.Instance
	code     finding.Code
	evidence string
	// message, if set, says more than the code's meaning.
	message string
}

// denial matches how AWS, and the local cloud, refuse a call.
var denial = regexp.MustCompile(`AccessDenied|UnauthorizedOperation|StatusCode: 403|returned error: 403`)

// symptoms walks an instance's chain, and returns every broken link, the first one first.
func (o Observation) symptoms(i fleet.Instance) []symptom {
	report, reported := o.Reports[i.ID]
	console := finding.LastWords(o.Consoles[i.ID])
	var found []symptom
	add := func(code finding.Code, evidence, message string) {
		if denial.MatchString(evidence) && code != finding.PublisherDown && code != finding.JobFailing {
			code, message = finding.PermissionDenied, ""
		}
		found = append(found, symptom{Instance: i, code: code, evidence: evidence, message: message})
	}
	young := o.Now.Sub(i.Launched) < o.Youth
	switch quiet := o.silence(i); {
	case i.State == fleet.Impaired:
		add(finding.BootFailed, o.bootEvidence(i), fmt.Sprintf("%s does not boot: it fails its reachability check", o.Machines[i.Revision]))
	case !reported && denial.MatchString(o.Consoles[i.ID]):
		add(finding.PermissionDenied, lastLineWith(denial, o.Consoles[i.ID]), "")
	case !reported && strings.Contains(console, "cannot get the agent"):
		add(finding.AssetUnavailable, console, "")
	case !reported && young && !strings.HasPrefix(console, "Error: "):
		add(finding.Starting, "its agent has not reported yet", "")
	case !reported:
		add(finding.AgentSilent, cmp.Or(console, "its console is empty"), "the agent has never reported")
	case quiet > 0:
		add(finding.AgentSilent, fmt.Sprintf("silent for %s; its console ends with: %s", quiet, console),
			"the control-plane agent, which publishes the API's name and holds its port, has stopped")
	default:
		for _, fault := range report.Faults {
			if fault.Code.Kind().Code == "" { // the agent is of a later release
				add(finding.JobFailing, fault.Text, "")
			} else if !o.Held || fault.Code != finding.PodNetworkBroken { // the network may be a pod, which is held too
				add(fault.Code, fault.Text, "")
			}
		}
		if left := report.Expires.Sub(o.Now); !report.Expires.IsZero() && left < 24*time.Hour {
			add(finding.CertificateExpiring, "its certificates end at "+report.Expires.UTC().Format(time.RFC3339), "the agent has not renewed the node's certificates")
		}
	}
	if code, evidence := o.nodeSymptom(i); code != "" {
		// What Kubernetes says of a node is a cause only if the agent, which looks further back, knows none.
		switch explained := slices.ContainsFunc(found, func(s symptom) bool { return s.code.Kind().Severity == finding.Error }); {
		case explained:
		case young:
			add(finding.Starting, evidence, "")
		default:
			add(code, evidence, "")
		}
	}
	slices.SortStableFunc(found, func(a, b symptom) int { return a.code.Compare(b.code) })
	return found
}

func lastLineWith(pattern *regexp.Regexp, text string) (last string) {
	for line := range strings.Lines(text) {
		if pattern.MatchString(line) {
			last = strings.TrimSpace(line)
		}
	}
	return last
}

// bootEvidence quotes a kernel's last words, or else how the console ends.
func (o Observation) bootEvidence(i fleet.Instance) string {
	lines := strings.Split(strings.TrimSpace(o.Consoles[i.ID]), "\n")
	end := strings.Join(lines[max(len(lines)-3, 0):], " | ")
	if fatal := finding.LastWords(o.Consoles[i.ID]); !strings.Contains(end, fatal) {
		end = fatal
	}
	return fmt.Sprintf("in %s, its console says: %s", i.Zone, cmp.Or(end, "nothing"))
}

func (o Observation) nodeSymptom(i fleet.Instance) (finding.Code, string) {
	if o.Nodes == nil {
		return "", ""
	}
	node := o.Nodes[i.ID]
	if node == nil {
		return finding.KubeletFailing, "it has not joined the cluster"
	}
	at := slices.IndexFunc(node.Status.Conditions, func(c v1.NodeCondition) bool { return c.Type == v1.NodeReady })
	if at < 0 {
		return finding.KubeletFailing, "its kubelet has never reported"
	}
	switch ready := node.Status.Conditions[at]; {
	case ready.Status == v1.ConditionTrue || o.Held:
		return "", ""
	case strings.Contains(ready.Message, "NetworkPluginNotReady"):
		return finding.PodNetworkBroken, "its node is not ready: " + ready.Message
	default:
		return finding.KubeletFailing, "its node is not ready: " + ready.Message
	}
}

// Instances reports each first broken link once, for all the instances that it explains.
func (o Observation) Instances(instances []fleet.Instance) finding.List {
	var groups [][]symptom
	later := map[int][]string{}
	for _, i := range instances {
		all := o.symptoms(i)
		if len(all) == 0 {
			continue
		}
		at := slices.IndexFunc(groups, func(g []symptom) bool {
			return g[0].code == all[0].code && g[0].message == all[0].message && g[0].ControlPlane == i.ControlPlane
		})
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], all[0])
		follows := []string{}
		for _, s := range all[1:] {
			follows = append(follows, s.evidence)
		}
		if _, evidence := o.nodeSymptom(i); evidence != "" && evidence != all[0].evidence {
			follows = append(follows, evidence)
		}
		if len(groups[at]) <= quoted {
			for _, evidence := range slices.Compact(follows) {
				later[at] = append(later[at], i.ID+": "+evidence)
			}
		}
	}
	found := make(finding.List, len(groups))
	for n, group := range groups {
		found[n] = describe(group)
		found[n].Consequences = later[n]
	}
	return found
}

// quoted is how many of a finding's instances speak for themselves.
const quoted = 3

func describe(group []symptom) finding.Finding {
	first := group[0]
	var ids, groups []string
	for _, s := range group {
		if ids = append(ids, s.ID); !slices.Contains(groups, s.Group) {
			groups = append(groups, s.Group)
		}
	}
	f := first.code.Of(finding.Several(ids)+" of "+finding.Several(groups), "%s", cmp.Or(first.message, first.code.Kind().Meaning))
	for _, s := range group[:min(len(group), quoted)] {
		f = f.Seen(s.ID + ": " + s.evidence)
	}
	f.Fix = strings.ReplaceAll(f.Fix, "INSTANCE", first.ID)
	return f
}
