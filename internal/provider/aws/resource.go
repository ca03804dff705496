package aws

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// resource is something that the manifest needs. It collects the calls that make or correct it,
// which become one step, and so one line of the preview.
type resource struct {
	plan.Change
	tags map[string]string
	// id is known from the start if the resource exists, and otherwise once step is done.
	id string
	// step is nil if nothing has to be done.
	step *plan.Step

	calls []func(context.Context) error
	needs []*plan.Step
}

func (n *network) resource(kind, name string) *resource {
	return &resource{Change: plan.Change{Action: plan.Modify, Kind: kind, Name: name}, tags: n.tagsIn(n.set, name)}
}

// create adds the call that makes the resource and returns its id.
func (r *resource) create(detail string, call func(context.Context) (*string, error), needs ...*resource) {
	r.Action = plan.Create
	r.change(detail, func(ctx context.Context) error {
		id, err := call(ctx)
		if r.id = aws.ToString(id); err == nil && r.id == "" {
			return incomplete("the new", r.Kind)
		}
		return err
	}, needs...)
}

// change adds a call, with what the preview says of it.
func (r *resource) change(detail string, call func(context.Context) error, needs ...*resource) {
	if detail != "" {
		r.Details = append(r.Details, detail)
	}
	r.calls = append(r.calls, call)
	for _, need := range needs {
		r.needs = append(r.needs, need.step)
	}
}

// correct is change for a setting that the preview need not mention on something new.
func (r *resource) correct(detail string, call func(context.Context) error, needs ...*resource) {
	if r.Action == plan.Create {
		detail = ""
	}
	r.change(detail, call, needs...)
}

// label is how a preview refers to the resource.
func (r *resource) label() string { return cmp.Or(r.id, r.Name) }

// commit adds the resource's step, if it needs one.
func (n *network) commit(r *resource) *resource {
	if len(r.calls) > 0 {
		r.step = n.add(r.Change, func(ctx context.Context) error {
			for _, call := range r.calls {
				if err := call(ctx); err != nil {
					return err
				}
			}
			return nil
		}, r.needs...)
	}
	return r
}

// adopt takes an existing resource for r, and restores its tags. Tags that others added stay.
func (n *network) adopt(r *resource, id string, have map[string]string) {
	r.id = id
	wrong := maps.Clone(r.tags)
	maps.DeleteFunc(wrong, func(key, want string) bool {
		value, ok := have[key]
		return ok && value == want
	})
	if len(wrong) == 0 {
		return
	}
	r.change("tags "+strings.Join(slices.Sorted(maps.Keys(wrong)), ", "), func(ctx context.Context) error {
		if r.Kind == kindBalancer || r.Kind == kindTargetGroup {
			return errOf(n.elb.AddTags(ctx, &elb.AddTagsInput{ResourceArns: []string{id}, Tags: elbTags(wrong)}))
		}
		return errOf(n.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{id}, Tags: ec2Tags(wrong)}))
	})
}

// errOf drops a reply that says nothing.
func errOf[Reply any](_ Reply, err error) error { return err }

func idsOf(resources []*resource) []string {
	var ids []string
	for _, r := range resources {
		ids = append(ids, r.id)
	}
	return ids
}

// noRetry is for a call that takes no client token, of which every attempt may make another resource.
func noRetry(o *ec2.Options) { o.Retryer = aws.NopRetryer{} }

// createOnce is r.create for a call that is made with noRetry. After a failure that leaves
// the outcome open, it looks for the resource before it calls again.
func createOnce[T any](n *network, r *resource, detail string, known listing[T], list lister[T],
	call func(context.Context) (*string, error), needs ...*resource,
) {
	r.create(detail, func(ctx context.Context) (*string, error) {
		for attempt := 1; ; attempt++ {
			id, err := call(ctx)
			if id != nil {
				n.made.at(r.Kind).Store(*id, nil)
			}
			refused := throttled(err) || hasCode(err, notYetKnown...)
			if !refused && !transient(err) || attempt == attempts {
				return id, err
			}
			if attempt == patience {
				n.Say(fmt.Sprintf("AWS keeps failing to create %s %s; retrying: %v", r.Kind, r.Name, err))
			}
			if refused {
				err = pause(ctx, backoff(attempt))
			} else {
				id, err = findNew(ctx, n.UID, r.Name, known, list)
			}
			if id != nil || err != nil {
				return id, err
			}
		}
	}, needs...)
}

// findNew returns the id of a resource that is not among the known, or nil. It looks for
// two or three seconds, since EC2 may not list at once what it has made.
func findNew[T any](ctx context.Context, uid, name string, known listing[T], list lister[T]) (*string, error) {
	for attempt := 1; attempt <= 4; attempt++ {
		if err := pause(ctx, backoff(attempt)); err != nil {
			return nil, err
		}
		ours, err := list(ctx, where("tag:"+tags.UID, uid))
		if err != nil {
			return nil, err
		}
		if f := ours.first(func(f *found[T]) bool { return f.name == name && known.byID(f.id) == nil }); f != nil {
			return &f.id, nil
		}
	}
	return nil, nil
}
