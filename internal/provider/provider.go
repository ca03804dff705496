// Package provider says what prusik needs of a cloud.
package provider

import (
	"context"
	"errors"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// ErrAbsent reports that nothing of the cluster runs in the cloud. Applying a Plan changes that.
var ErrAbsent = errors.New("the cluster is not running")

// Provider is one cluster's cloud. Every call may be repeated: after a lost reply or a crash,
// making it again has the effect of making it once.
type Provider interface {
	Infrastructure
	Instances
}

// Infrastructure is what update and delete work on.
type Infrastructure interface {
	// Pace returns the limits that suit how fast this cloud is.
	Pace() rollout.Pace
	// Machine resolves what a group of the manifest would launch now. It changes nothing.
	Machine(ctx context.Context, set *manifest.Set, group *manifest.InstanceGroup) (revision.Machine, error)
	// Check returns why an instance could not be launched from a node revision. It changes nothing.
	Check(ctx context.Context, node revision.Node) error
	// Plan compares with the manifest everything that surrounds the groups: network, access, load balancers
	// and names. It changes nothing. Unless prune is set, the plan only adds: old instances may need the rest.
	Plan(ctx context.Context, set *manifest.Set, prune bool) (*plan.Plan, error)
	// Endpoint returns the URL at which operators reach the API. Client certificates pass through it.
	Endpoint(ctx context.Context) (string, error)
	// PutGroup creates or changes a group. It ignores Size, which it raises to Min if need be,
	// and refuses a Max below Size: instances leave only by Shrink, after they have been drained.
	PutGroup(ctx context.Context, group fleet.Group) error
	// DeleteGroup removes a group that has no instances left.
	DeleteGroup(ctx context.Context, name string) error
	// CreateVolume makes an empty etcd volume that instances in a subnet can attach.
	CreateVolume(ctx context.Context, name, subnet string) error
	// PlanDestroy returns the removal of everything that the cluster owns, also if it was only partly made.
	PlanDestroy(ctx context.Context) (*plan.Plan, error)
}

// Instances is what a roll works on.
type Instances interface {
	// List returns the groups, instances and volumes, or ErrAbsent.
	List(ctx context.Context) (fleet.Fleet, error)
	// Launch starts an instance outside its group. A token that was used before launches nothing.
	Launch(ctx context.Context, launch fleet.Launch) error
	// Admit puts a live instance into its group in the place of old, which keeps running outside it.
	// With old empty it takes a free place. If the place is not there, it fails and changes nothing.
	Admit(ctx context.Context, instance, old string) error
	// Terminate ends an instance and frees its volume. If it is in a group, the group replaces it.
	Terminate(ctx context.Context, instance string) error
	// Shrink terminates a member of a group and lowers the group's size.
	Shrink(ctx context.Context, instance string) error
	// Pin sets the revision that a group launches by itself.
	Pin(ctx context.Context, group, revision string) error
	// DeleteVolume destroys a volume that is not attached.
	DeleteVolume(ctx context.Context, name string) error
	// Console returns what an instance has printed, also for a while after it has gone.
	Console(ctx context.Context, instance string) (string, error)
}
