package controlplane

import (
	"context"
	"time"

	"github.com/prusik-k8s/prusik/internal/addon"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/kube"
)

// addons applies the add-ons that the orders name. Every serving agent does, which is harmless.
type addons struct {
	*ControlPlane
	applied string
	retry   time.Time
	failure error
}

func (a *addons) reconcile(ctx context.Context) error {
	id := a.Orders().Addons
	if !a.Serving() {
		a.applied = "" // others may apply something else before this instance serves again
		return nil
	}
	if id == a.applied || time.Now().Before(a.retry) {
		return a.failure
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	wanted, err := a.Store.Addons(id).Read(ctx)
	if err == nil {
		err = a.api.Apply(ctx, wanted.Objects, addon.Label, id)
	}
	if err == nil { // control-plane nodes are replaced before the add-ons are, and would lag a revision behind
		err = a.api.RenewNodePods(ctx, wanted.Objects, a.ID)
	}
	a.applied, a.failure = "", err
	switch {
	case err == nil:
		a.applied = id
		a.Report(func(r *control.Report) { r.Addons = control.Result{ID: id} })
	case kube.Refused(err):
		// Only the server's verdict on the objects is final. Anything else may pass.
		a.retry = time.Now().Add(5 * time.Second)
		a.Report(func(r *control.Report) { r.Addons = control.Result{ID: id, Error: err.Error()} })
	default:
		a.retry = time.Now().Add(2 * a.Poll)
	}
	return err
}
