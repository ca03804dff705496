package controlplane

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/prusik-k8s/prusik/internal/addon"
	"github.com/prusik-k8s/prusik/internal/control"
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
	a.applied, a.failure = "", err
	switch {
	case err == nil:
		a.applied = id
		a.Report(func(r *control.Report) { r.Addons = control.Result{ID: id} })
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		// Only the server's verdict on the objects is final. Anything else may pass.
		a.retry = time.Now().Add(5 * time.Second)
		a.Report(func(r *control.Report) { r.Addons = control.Result{ID: id, Error: err.Error()} })
	default:
		a.retry = time.Now().Add(2 * a.Poll)
	}
	return err
}
