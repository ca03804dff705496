package controlplane

import (
	"context"
	"errors"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/node/process"
	"github.com/prusik-k8s/prusik/internal/revision"
)

// controllers runs the controller manager and the scheduler.
type controllers struct {
	*ControlPlane
	processes []*process.Process
	settings  settings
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
}

// stop also frees their leases, or their successors would wait fifteen seconds.
func (c *controllers) stop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	leases := c.api.Coordination.Leases(metav1.NamespaceSystem)
	for n, p := range c.processes {
		p.Stop()
		lease, err := leases.Get(ctx, c.programs()[n].Asset.Name, metav1.GetOptions{})
		if err == nil && lease.Spec.HolderIdentity != nil && strings.HasPrefix(*lease.Spec.HolderIdentity, c.ID+"_") {
			lease.Spec.HolderIdentity = new("")
			_, _ = leases.Update(ctx, lease, metav1.UpdateOptions{}) // failing that, it expires
		}
	}
	c.processes = nil
}

func (c *controllers) failure() error {
	var errs []error
	for _, p := range c.processes {
		errs = append(errs, p.Failure())
	}
	return errors.Join(errs...)
}
