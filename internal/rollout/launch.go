package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

// start writes down a launch. A seat's instance gets a new volume.
func (r *round) start(purpose Purpose, group, revision, subnet, volume string) *Launch {
	token := r.token(len(r.Launches))
	l := Launch{Purpose: purpose, Phase: Booting, Since: r.now}
	l.Launch = fleet.Launch{Token: token, Group: group, Revision: revision, Subnet: subnet, Volume: volume}
	if purpose == ForSeat {
		l.Volume, l.NewVolume = fleet.VolumeName(token), true
	}
	r.Launches = append(r.Launches, l)
	return &r.Launches[len(r.Launches)-1]
}

// count counts the launches that are still of use and that match.
func (r *round) count(match func(*Launch) bool) (count int) {
	for n := range r.Launches {
		if l := &r.Launches[n]; !l.Dropped && match(l) {
			count++
		}
	}
	return count
}

func (r *round) letJoin(l *Launch) {
	if l.Phase == Tested {
		l.Phase, l.Since = Joining, r.now
	}
}

// watchLaunches follows every new instance from its launch to the end of the roll.
func (r *round) watchLaunches() {
	for n := range r.Launches {
		l := &r.Launches[n]
		if l.Dropped {
			continue
		}
		if fault := r.judge(l, r.made[n]); fault != "" {
			l.drop(r.now)
			name := cmp.Or(l.Instance, "the new instance")
			r.fail(Cause{Message: fmt.Sprintf("%s of group %s %s", name, l.Group, fault), Instance: l.Instance})
		}
	}
}

// judge brings a launch up to date, and returns what is wrong with it for good.
func (r *round) judge(l *Launch, i *machine) string {
	if l.Instance == "" {
		refusal := r.seen.LaunchErrors[l.Token]
		if r.ailing(l, refusal != "") || r.late(l) {
			return "was not launched: " + cmp.Or(refusal, "the cloud does not list it")
		}
		return ""
	}
	if !i.spared() {
		return r.judgeLoss(l, i)
	}
	report := r.seen.Reports[i.ID]
	switch {
	case i.State == fleet.Impaired:
		return "fails its reachability check: its image does not boot"
	case report.Failure != "":
		return "failed: " + report.Failure
	case l.Phase == Booting:
		return r.judgeBoot(l, i, &report)
	case l.Phase != Tested && (l.Purpose == ForWorker || l.Purpose == ForScout):
		return r.judgeNode(l, i)
	}
	return ""
}

func (r *round) judgeLoss(l *Launch, i *machine) string {
	// The death of a worker that has passed its checks and entered its group looks just like a scale-in.
	if !i.Reclaimed && !l.Admitted && !slices.Contains(r.Doomed, l.Instance) {
		return "has died"
	}
	l.drop(r.now)
	return ""
}

func (r *round) judgeBoot(l *Launch, i *machine, report *Report) string {
	if l.Purpose == ForRevival {
		m := r.Orders.Member(l.Volume)
		if i.Volume == l.Volume {
			l.Phase = Joining
			return ""
		}
		if m == nil || m.Role == control.Gone || r.holder(*m).Live() {
			l.drop(r.now) // the group's own replacement was quicker, or etcd did without
			return ""
		}
	} else if report.Tested {
		l.Phase, l.SickSince = Tested, time.Time{}
		r.logOf(i, Booted, "%s of %s has passed its self-test")
		return ""
	}
	if r.late(l) {
		return "did not boot in time: " + cmp.Or(report.Problem(), "its agent has not reported")
	}
	return ""
}

// judgeNode asks for positive evidence from a worker, and keeps asking.
func (r *round) judgeNode(l *Launch, i *machine) string {
	if r.apiAway() {
		// With the API away every worker looks ill, and none is to blame.
		l.HealthySince, l.SickSince = time.Time{}, time.Time{}
		if r.now.Sub(l.Since) > r.Goal.Pace.Grace {
			l.Since = r.now
		}
		return ""
	}
	if failure := i.node.TrafficError; failure != "" && r.probed(l) {
		return "does not pass traffic: " + failure
	}
	ailment := r.ailment(l, i)
	if ailment == "" {
		if !l.Worked {
			r.logOf(i, Joined, "%s of %s has joined")
		}
		if l.HealthySince.IsZero() {
			l.HealthySince = r.now
		}
		l.Worked, l.SickSince = true, time.Time{}
		return ""
	}
	l.HealthySince = time.Time{}
	if l.Worked && r.ailing(l, true) {
		return "failed after it had joined: " + ailment
	}
	if l.Phase == Joining && r.late(l) && !l.Worked {
		return "did not join in time: " + ailment
	}
	return ""
}

// ailment says why a worker does not count as healthy now.
func (r *round) ailment(l *Launch, i *machine) string {
	if !i.InGroup { // once in its group, an agent stops reporting at short intervals
		report, heard := r.report(i.ID)
		switch {
		case !heard:
			return "its agent has fallen silent"
		case len(report.Faults) > 0 || !report.Joined:
			return cmp.Or(report.Problem(), "it has no Node yet")
		}
	}
	switch {
	case r.Goal.CloudOnly:
	case !i.node.Ready:
		return "its Node is not ready"
	case r.probed(l) && !i.node.Traffic:
		return "its probe pod has not passed traffic"
	}
	return ""
}

// probed reports whether an instance is to pass test traffic now.
func (r *round) probed(l *Launch) bool {
	return !l.Dropped && l.Phase == Joining && !r.Baseline.NoDNS && r.Pausing == nil &&
		(l.Purpose == ForScout || l.Canary && r.Stage == Canary)
}

// ailing keeps the clock on an ailment, and reports whether it has outlasted the grace.
func (r *round) ailing(l *Launch, sick bool) bool {
	switch {
	case !sick:
		l.SickSince = time.Time{}
	case l.SickSince.IsZero():
		l.SickSince = r.now
	}
	return sick && r.now.Sub(l.SickSince) > r.Goal.Pace.Grace
}

func (r *round) late(l *Launch) bool { return r.now.Sub(l.Since) > r.Goal.Pace.Timeout }
