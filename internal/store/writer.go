package store

import (
	"context"
	"crypto/ed25519"
	"errors"
	"reflect"
	"time"

	"github.com/prusik-k8s/prusik/internal/ahead"
	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// Writer is the one process that may change a cluster. Besides holding the lease, it stamps the
// state and the orders with the lease's epoch, so that a predecessor's conditional writes fail.
type Writer struct {
	// State is the caller's to change and then Save. Its UID is empty before the first apply.
	State State
	// Keys must be set before a new cluster's state is first saved.
	Keys pki.Keyring

	cluster       Cluster
	lease         *lease
	epoch         uint64
	stop          context.CancelFunc
	stateVersion  blob.Version
	ordersVersion blob.Version
	published     control.Orders
}

// Lock takes the cluster's lease for an operation. waiting is told of a holder that may be dead.
func (c Cluster) Lock(ctx context.Context, operation string, waiting func(Holder)) (*Writer, error) {
	l, err := c.acquire(ctx, operation, waiting)
	if err != nil {
		return nil, err
	}
	keeping, stop := context.WithCancel(context.WithoutCancel(ctx))
	w := &Writer{cluster: c, lease: l, epoch: l.file.Epoch, stop: stop}
	go l.keep(keeping)
	if err := w.fence(ctx); err != nil {
		w.Unlock(ctx)
		return nil, err
	}
	return w, nil
}

// fence loads the state and writes it back under the new epoch.
func (w *Writer) fence(ctx context.Context) error {
	keys := ahead.Start(func() (pki.Keyring, error) { return w.cluster.Keys().Read(ctx) })
	var orders control.Signed
	ordersVersion := ahead.Start(func() (version blob.Version, err error) {
		orders, version, err = w.cluster.Orders().Get(ctx)
		return version, err
	})
	for {
		var err error
		w.State, w.stateVersion, err = w.cluster.State().Get(ctx)
		if errors.Is(err, blob.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		if w.State.Orders.Epoch > w.epoch {
			return rollout.ErrFenced
		}
		if w.Keys, err = keys(); err != nil {
			return err
		}
		// This only spares a conflict, after which the orders would be read and judged all the same.
		if version, err := ordersVersion(); err == nil && w.epochOf(orders) <= w.epoch {
			w.ordersVersion = version
		}
		// A new Seq also makes every agent report afresh.
		w.State.Orders.Epoch = w.epoch
		w.State.Orders.Seq++
		w.stateVersion, err = w.cluster.State().Put(ctx, w.State, w.stateVersion)
		if err == nil {
			return w.publish(ctx)
		}
		if !errors.Is(err, blob.ErrConflict) { // else the predecessor got one last write in
			return err
		}
	}
}

// Check returns nil only while nobody else can have the lease. Call it before every step.
func (w *Writer) Check(ctx context.Context) error { return w.lease.check(ctx) }

// Save writes the state and then publishes its orders.
func (w *Writer) Save(ctx context.Context) error {
	if err := w.Check(ctx); err != nil {
		return err
	}
	orders := &w.State.Orders
	orders.Epoch = w.epoch
	if orders.Seq <= w.published.Seq && !reflect.DeepEqual(*orders, w.published) {
		orders.Seq = w.published.Seq + 1
	}
	epochOf := func(s State) uint64 { return s.Orders.Epoch }
	if err := putFenced(ctx, w.cluster.State(), w.State, &w.stateVersion, w.epoch, epochOf); err != nil {
		return err
	}
	return w.publish(ctx)
}

func (w *Writer) publish(ctx context.Context) error {
	if reflect.DeepEqual(w.State.Orders, w.published) {
		return nil
	}
	signed, err := control.Sign(w.State.Orders, w.Keys.Orders)
	if err != nil {
		return err
	}
	if err := putFenced(ctx, w.cluster.Orders(), signed, &w.ordersVersion, w.epoch, w.epochOf); err != nil {
		return err
	}
	w.published = w.State.Orders.Clone()
	return nil
}

// epochOf gives forged orders epoch 0, so that they are overwritten.
func (w *Writer) epochOf(s control.Signed) uint64 {
	orders, _ := s.Accept(w.Keys.Orders.Public().(ed25519.PublicKey), control.Orders{})
	return orders.Epoch
}

// putFenced writes a file unless a later epoch has written it.
func putFenced[T any](ctx context.Context, doc Doc[T], value T, version *blob.Version, epoch uint64, epochOf func(T) uint64) error {
	for {
		written, err := doc.Put(ctx, value, *version)
		if err == nil {
			*version = written
		}
		if !errors.Is(err, blob.ErrConflict) {
			return err
		}
		current, found, err := doc.Get(ctx)
		if errors.Is(err, blob.ErrNotFound) || err == nil && epochOf(current) > epoch {
			return rollout.ErrFenced // the cluster was deleted, or taken over
		}
		if err != nil {
			return err
		}
		*version = found
	}
}

// Unlock gives the lease up.
func (w *Writer) Unlock(ctx context.Context) {
	w.stop()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	w.lease.release(ctx)
}
