package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

// What follows from a control plane that does not serve, from one that does not publish its name, and from any broken node.
var (
	needsName = []finding.Code{finding.GossipBlocked, finding.APINameUnresolved, finding.APIUnreachable}
	needsAPI  = slices.Concat(needsName, []finding.Code{
		finding.NoQuorum, finding.MemberDown, finding.APIServerDown, finding.IdentityRefused, finding.EndpointUnreachable, finding.JobFailing, finding.Starting,
	})
	needsNodes = []finding.Code{finding.ClusterDNSDown, finding.SystemPodFailing, finding.SystemPodNoRoom}
)

// Diagnose returns the causes of what is wrong, each with its consequences folded under it.
func Diagnose(o Observation) finding.List {
	var seats, workers []fleet.Instance
	for _, i := range o.Members() {
		if i.ControlPlane {
			seats = append(seats, i)
		} else {
			workers = append(workers, i)
		}
	}
	controlPlane := slices.Concat(o.Instances(seats), o.quorum(seats)).Sorted()
	nodes := slices.Concat(o.launches(), o.Instances(workers)).Sorted()
	if len(seats) == 0 { // a group that launches nothing is the cause, where there is one
		controlPlane, nodes = slices.Concat(nodes.Where(is(finding.LaunchFailed)), controlPlane), nodes.Where(isNot(finding.LaunchFailed))
	}
	rest := slices.Concat(nodes, o.access(), o.authorities(), o.pods())
	switch {
	case o.Nodes == nil && !o.Serving() && len(controlPlane) > 0:
		return fold(controlPlane[0], slices.Concat(controlPlane[1:], rest), needsAPI)
	case !o.publishing() && slices.ContainsFunc(controlPlane, is(finding.PublisherDown)):
		return foldUnderFirst(slices.Concat(controlPlane, rest), is(finding.PublisherDown), slices.Concat(needsName, needsNodes))
	}
	broken := func(f finding.Finding) bool {
		return (f.Severity == finding.Error || f.Code == finding.Starting) && slices.ContainsFunc(nodes, func(n finding.Finding) bool { return n.Subject == f.Subject })
	}
	return foldUnderFirst(slices.Concat(controlPlane, rest), broken, needsNodes)
}

func is(code finding.Code) func(finding.Finding) bool {
	return func(f finding.Finding) bool { return f.Code == code }
}

func isNot(code finding.Code) func(finding.Finding) bool {
	return func(f finding.Finding) bool { return f.Code != code }
}

func foldUnderFirst(all finding.List, isCause func(finding.Finding) bool, explained []finding.Code) finding.List {
	at := slices.IndexFunc(all, isCause)
	if at < 0 {
		return all.Sorted()
	}
	return fold(all[at], slices.Concat(all[:at], all[at+1:]), explained)
}

// fold makes the findings of some codes consequences of a cause, which then weighs as much as the worst of them.
func fold(cause finding.Finding, others finding.List, explained []finding.Code) finding.List {
	var kept finding.List
	for _, f := range others {
		if !slices.Contains(explained, f.Code) {
			kept = append(kept, f)
			continue
		}
		if cause.Consequences = append(cause.Consequences, fmt.Sprintf("%s: %s", f.Code, f.Subject)); f.Severity == finding.Error {
			cause.Severity = finding.Error
		}
	}
	return append(finding.List{cause}, kept...).Sorted()
}

func (o Observation) publishing() bool {
	return o.anyControlPlane(func(r control.Report) bool {
		return r.API.Serving && !slices.ContainsFunc(r.Faults, func(f control.Fault) bool { return f.Code == finding.PublisherDown })
	})
}

func (o Observation) launches() finding.List {
	var found finding.List
	for _, g := range o.Fleet.Groups {
		if have := len(o.Fleet.Members(g.Name)); have < g.Size && g.Problem != "" {
			found = append(found, finding.LaunchFailed.Of("instance group "+g.Name, "it has %d of %d instances, and the cloud launches no more", have, g.Size).Seen(g.Problem))
		} else if have < g.Size {
			found = append(found, finding.Starting.Of("instance group "+g.Name, "it has %d of %d instances", have, g.Size))
		}
	}
	return found
}

// quorum relies on a member being healthy only while it knows a leader.
func (o Observation) quorum(seats []fleet.Instance) finding.List {
	for n, name := range control.EtcdClusters {
		if o.Nodes != nil || o.anyControlPlane(func(r control.Report) bool { return r.Etcd[n].Healthy }) {
			continue
		}
		f := finding.NoQuorum.Of("etcd cluster "+name, "no member knows a leader, so the API is down")
		heard := false
		for _, i := range seats {
			report := o.Reports[i.ID]
			for _, fault := range report.Faults {
				if strings.HasPrefix(fault.Text, "etcd "+name) {
					f, heard = f.Seen(i.ID+": "+fault.Text), true
					f.Fix = strings.ReplaceAll(f.Fix, "INSTANCE", i.ID)
				}
			}
		}
		if heard { // otherwise no member has got as far as starting, and the reason for that says more
			return finding.List{f}
		}
	}
	return nil
}

func (o Observation) authorities() finding.List {
	var found finding.List
	for _, name := range slices.Sorted(maps.Keys(o.Authorities)) {
		const day = 24 * time.Hour
		ends := o.Authorities[name]
		f := finding.CertificateExpiring.Of("authority "+name, "it ends at %s, and every certificate that it signed with it", ends.UTC().Format(time.RFC3339))
		if left := ends.Sub(o.Now); left < day {
			found = append(found, f)
		} else if left < 90*day {
			found = append(found, f.As(finding.Warning))
		}
	}
	return found
}

func (o Observation) pods() finding.List {
	if o.Held {
		return finding.List{finding.WorkloadsHeld.Of("workloads", "the restored data is served, and none of its pods runs here yet")}
	}
	var found finding.List
	for _, pod := range o.Pods {
		if pod.Unplaced {
			found = append(found, finding.SystemPodNoRoom.Of(pod.Name, "no node takes this critical pod").Seen(pod.Why))
		} else {
			found = append(found, finding.SystemPodFailing.Of(pod.Name, "this critical pod is not ready").Seen(pod.Why))
		}
	}
	if o.Nodes != nil && !o.anyControlPlane(func(r control.Report) bool { return r.ClusterDNS }) {
		found = append(found, finding.ClusterDNSDown.Of("kube-system/kube-dns", "no control-plane instance gets an answer from the cluster's DNS"))
	}
	return found
}
