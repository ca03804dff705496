package aws

import (
	"fmt"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider/aws/awstest"
)

func TestAdmit(t *testing.T) {
	inRacks(t, map[string]func(*rack){
		"an exchange resumes after any write":      exchangeResumes,
		"a free place is taken after any write":    freePlaceResumes,
		"a newcomer that dies is undone":           deadNewcomer,
		"the load balancer and the tags follow it": balancerFollows,
		"a stale listing leaves the bounds right":  staleListing,
	})
}

// crashAfter lets an admission make some writes and no call after them. It reports whether that cut it short.
func (r *rack) crashAfter(writes int, newcomer, old string) bool {
	r.cloud.Inject(func(c awstest.Call) awstest.Fault {
		if writes == 0 {
			return awstest.Denied
		}
		if c.Writes() {
			writes--
		}
		return awstest.Fault{}
	})
	err := r.Admit(r.Context(), newcomer, old)
	r.cloud.Inject(nil)
	r.restart()
	return err != nil
}

// undisturbed checks that a group of one looks as it did, and has launched and terminated nothing.
func (r *rack) undisturbed(when string, before fleet.Fleet) {
	r.Helper()
	now := r.fleet()
	r.equal("sizes "+when, []int{now.Groups[0].Min, now.Groups[0].Max, now.Groups[0].Size}, []int{1, 1, 1})
	r.equal("instances "+when, []int{len(now.Instances), len(now.Live(nil))}, []int{len(before.Instances), len(before.Live(nil))})
}

// resumes interrupts an admission and repeats it. It reports whether there was anything to interrupt.
func (r *rack) resumes(writes int, newcomer, old string) bool {
	before, when := r.fleet(), fmt.Sprintf("after %d writes", writes)
	cut := r.crashAfter(writes, newcomer, old)
	r.equal("InGroup "+when, r.listed(newcomer).InGroup, !cut)
	r.undisturbed(when, before)
	if old != "" && !r.listed(old).InGroup {
		old = "" // The engine names only an instance that it sees in the group.
	}
	r.must(r.Admit(r.Context(), newcomer, old))
	r.undisturbed("once resumed "+when, before)
	g := r.scalingGroup("web")
	r.equal("the group "+when, []any{g.bounds, g.has(newcomer), g.members(), g.tags[admissionTag]}, []any{bounds{1, 1, 1}, true, 1, ""})
	r.equal("members "+when, r.fleet().Members("web"), []fleet.Instance{r.listed(newcomer)})
	return cut
}

func exchangeResumes(r *rack) {
	r.update(true)
	r.fill("web", r.revise("web", "old"))
	in, out := r.fleet().Instances[0].ID, r.stage("web", r.revise("web", "new"))
	writes := 1
	for ; r.resumes(writes, out, in); writes++ {
		in, out = out, in
	}
	r.equal("the writes of an exchange", writes, 9)
}

func staleListing(r *rack) {
	r.update(true)
	r.fill("web", r.revise("web", "old"))
	old, newcomer := r.fleet().Instances[0].ID, r.stage("web", r.revise("web", "new"))
	before, stale, listings := r.fleet(), awstest.Stale(), 0
	r.cloud.Inject(func(c awstest.Call) awstest.Fault {
		if c.Action != "DescribeAutoScalingGroups" || listings == 2 {
			return awstest.Fault{}
		}
		listings++
		return stale
	})
	r.must(r.Admit(r.Context(), newcomer, old))
	r.undisturbed("after the exchange", before)
}

// freePlaceResumes has a group that cannot launch, because its security group has gone.
func freePlaceResumes(r *rack) {
	r.update(true)
	good := r.revise("web", "good")
	r.write("", "additionalSecurityGroups: [sg-0123456789abcdef0]")
	r.fails(r.Check(r.Context(), r.nodeOf("web", "bad")), "sg-0123456789abcdef0")
	r.fill("web", r.revise("web", "bad"))
	r.says(r.fleet().Groups[0].Problem, "sg-0123456789abcdef0")
	for writes, cut := 1, true; cut; writes++ {
		newcomer := r.stage("web", good)
		cut = r.resumes(writes, newcomer, "")
		r.equal("the problem of a full group", r.fleet().Groups[0].Problem, "")
		r.must(r.Terminate(r.Context(), newcomer))
	}
}

func deadNewcomer(r *rack) {
	r.update(true)
	old := r.revise("web", "old")
	r.fill("web", old)
	member, newcomer := r.fleet().Instances[0].ID, r.stage("web", r.revise("web", "new"))
	r.equal("cut short", r.crashAfter(2, newcomer, member), true)
	r.equal("bounds with room", r.scalingGroup("web").bounds, bounds{1, 2, 1})
	sure(r.outsideEC2.TerminateInstances(r.Context(), &ec2.TerminateInstancesInput{InstanceIds: []string{newcomer}}))

	r.must(r.Pin(r.Context(), "web", old))
	g := r.scalingGroup("web")
	r.equal("the group", []any{g.bounds, g.tags[admissionTag], r.listed(member).InGroup}, []any{bounds{1, 1, 1}, "", true})
}

func balancerFollows(r *rack) {
	r.update(true)
	r.fill("brain", r.revise("brain", "old"))
	member, newcomer := r.fleet().Instances[0].ID, r.stage("brain", r.revise("brain", "new"))
	g := r.scalingGroup("brain")
	r.must(r.tagGroup(r.Context(), g.tag("team", "blue", true)))
	registered := func(id string) bool { return sure(r.targetStates(r.Context(), g.TargetGroupARNs[0]))[id] != "" }
	r.equal("registered before", []bool{registered(member), registered(newcomer)}, []bool{true, false})

	r.must(r.Admit(r.Context(), newcomer, member))
	r.equal("registered after", []bool{registered(member), registered(newcomer)}, []bool{false, true})
	have := tagMap(r.described(newcomer).Tags)
	r.equal("tags", []string{have["team"], have[labelTag+"new"], have[labelTag+"old"]}, []string{"blue", "yes", ""})

	r.equal("Balanced once deregistered", r.listed(member).Balanced, false)
	r.register(g.TargetGroupARNs[0], member)
	r.equal("Balanced while registered", r.listed(member).Balanced, true)

	r.must(r.Terminate(r.Context(), member))
	r.cloud.Calls()
	r.fleet()
	var actions []string
	for _, call := range r.cloud.Calls() {
		actions = append(actions, call.Action)
	}
	slices.Sort(actions)
	r.equal("the calls of a List at rest", actions, []string{"DescribeAutoScalingGroups", "DescribeInstanceStatus", "DescribeInstances", "DescribeVolumes"})
}
