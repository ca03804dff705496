package aws

import (
	"context"
	"testing"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider/aws/awstest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
	"github.com/prusik-k8s/prusik/internal/provider/providertest"
)

func TestContract(t *testing.T) {
	under := func(web string, fault func(awstest.Call) awstest.Fault) func(*rack) {
		return func(r *rack) {
			r.write("", web)
			fixture := providertest.Fixture{Provider: r.Provider, Set: r.Set, Group: "web", Old: r.revise("web", "old"), New: r.revise("web", "new")}
			r.cloud.Inject(fault)
			providertest.Run(r.T, fixture)
		}
	}
	lost := map[string]bool{}
	inRacks(t, map[string]func(*rack){
		"sound": under("", nil),
		"mixed and unreliable": under("mixedInstancesPolicy: {instances: [m5.large, c5.large], onDemandAboveBase: 50}",
			awstest.Random(1, awstest.Rates{Throttle: 0.05, ServerError: 0.05, LostReply: 0.05, ShortPage: 0.3})),
		"every write's first reply lost": under("", func(c awstest.Call) awstest.Fault {
			if lost[c.Body] = !lost[c.Body]; c.Writes() && lost[c.Body] {
				return awstest.LostReply
			}
			return awstest.Fault{}
		}),
		"missing fields": computeWithMissingFields,
	})
}

// A call that lacks a field may fail. It may not panic, and once it has been repeated nothing may be there twice.
func computeWithMissingFields(r *rack) {
	r.update(true)
	old, next := r.revise("web", "old"), r.revise("web", "new")
	r.fill("web", old)
	member, staged := r.fleet().Instances[0].ID, r.stage("web", next)
	calls := []func(context.Context) error{
		func(ctx context.Context) error { _, err := r.Machine(ctx, r.Set, r.Set.Group("web")); return err },
		func(ctx context.Context) error { _, err := r.List(ctx); return err },
		func(ctx context.Context) error { _, err := r.Console(ctx, member); return err },
		func(ctx context.Context) error { _, err := r.planRoles(ctx, r.Set, true); return err },
		func(ctx context.Context) error { return r.Admit(ctx, staged, member) },
		func(ctx context.Context) error { return r.Pin(ctx, "web", next) },
		func(ctx context.Context) error {
			return r.Launch(ctx, fleet.Launch{Token: "once", Group: "web", Revision: next, Subnet: "east", Volume: "vol-once", NewVolume: true})
		},
	}
	r.cloud.Inject(awstest.Random(2, awstest.Rates{MissingField: 1}))
	for range 12 {
		r.images.values.Clear()
		r.machineTypes.values.Clear()
		r.versions.values.Clear()
		for _, call := range calls {
			if err := call(r.Context()); err != nil {
				r.Log(err)
			}
		}
	}
	r.cloud.Inject(nil)
	r.restart()
	for _, call := range calls {
		r.must(call(r.Context()))
	}
	f := r.fleet()
	r.equal("groups", f.Groups, []fleet.Group{{Name: "web", Revision: next, Min: 1, Max: 1, Size: 1, Subnets: []string{"west", "east"}}})
	r.equal("instances, and those that live", []int{len(f.Instances), len(f.Live(nil))}, []int{3, 3})
	r.equal("volumes", f.Volumes, []string{"vol-once"})
	r.equal("the newcomer's Outside tag", tags.Value(r.described(staged).Tags, tags.Outside), "")
}
