package controlplane

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/node/process"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// controllers runs the controller manager and the scheduler.
type controllers struct {
	*ControlPlane
	processes []*process.Process
	settings  settings
	// hostname starts the names under which they hold leases. The image chooses it, so it need not be the instance's ID.
	hostname string
}

func (c *controllers) programs() []revision.Program {
	return []revision.Program{c.Node.ControlPlane.Controllers, c.Node.ControlPlane.Scheduler}
}

// run starts them, unless they run with these settings already. It holds workloads by running only what lets nodes
// join. With no pod created, scheduled or given a volume, no controller in a pod can touch a cloud either.
func (c *controllers) run(ctx context.Context, wanted settings) {
	if c.processes != nil && c.settings == wanted {
		return
	}
	c.stop(ctx)
	programs, flags := c.programs(), wanted.flags()
	if wanted.held {
		programs, flags = programs[:1], append(flags, "controllers=nodeipam,serviceaccount,serviceaccount-token,clusterrole-aggregation")
	}
	for _, program := range programs {
		c.processes = append(c.processes, c.Command(program, flags...).Supervise(ctx))
	}
	c.settings = wanted
	c.hostname, _ = os.Hostname()
}

// stop also frees their leases.
func (c *controllers) stop(ctx context.Context) {
	if c.processes == nil {
		return
	}
	for _, p := range c.processes {
		p.Stop()
	}
	c.processes = nil
	c.freeLeases(ctx, c.api, func(lease coordinationv1.LeaseSpec) bool { return heldOn(lease, c.hostname, c.Instance.Instance) })
}

// heldOn reports whether a lease's holder is certain to be on an instance. A host name that an image
// gives all its instances does not show that, and freeing a peer's lease would make two leaders.
func heldOn(lease coordinationv1.LeaseSpec, hostname string, i fleet.Instance) bool {
	short, _, _ := strings.Cut(hostname, ".")
	unique := short == i.ID || short == "ip-"+strings.ReplaceAll(i.Address.String(), ".", "-")
	return unique && strings.HasPrefix(*lease.HolderIdentity, hostname+"_")
}

// inherit frees the leases of a control plane that has gone altogether, as after a crash or a restore.
func (c *controllers) inherit(ctx context.Context, api *kube.Client) {
	c.freeLeases(ctx, api, func(lease coordinationv1.LeaseSpec) bool { return abandoned(lease, c.Peers()) })
}

// abandoned reports whether a lease was last renewed before any live instance that could hold it was launched.
func abandoned(lease coordinationv1.LeaseSpec, live []fleet.Instance) bool {
	return lease.RenewTime != nil && !slices.ContainsFunc(live, func(i fleet.Instance) bool { return i.ControlPlane && i.Launched.Before(lease.RenewTime.Time) })
}

// freeLeases spares successors the fifteen seconds in which a lease expires, as it still does if this fails.
func (c *controllers) freeLeases(ctx context.Context, api *kube.Client, chosen func(coordinationv1.LeaseSpec) bool) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	leases := api.Coordination.Leases(metav1.NamespaceSystem)
	for _, program := range c.programs() {
		lease, err := leases.Get(ctx, program.Asset.Name, metav1.GetOptions{})
		if err == nil && lease.Spec.HolderIdentity != nil && chosen(lease.Spec) {
			lease.Spec.HolderIdentity = new("")
			_, _ = leases.Update(ctx, lease, metav1.UpdateOptions{})
		}
	}
}

func (c *controllers) failure() error {
	var errs []error
	for _, p := range c.processes {
		errs = append(errs, p.Failure())
	}
	return errors.Join(errs...)
}
