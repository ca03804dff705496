package pki

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Phase is one of the three changes of a rotation. A roll follows each.
type Phase string

// The phases, in order.
const (
	Created    Phase = "trust the new keypairs"
	Promoted   Phase = "sign with the new keypairs"
	Distrusted Phase = "distrust the old keypairs"
)

// Rotation is how far the replacement of some keysets' pairs has come.
type Rotation struct {
	Phase Phase `json:"phase"`
	// Pairs holds each keyset's new one.
	Pairs map[string]string `json:"pairs"`
}

// BeginRotation adds a new pair to each of the keysets.
func (k *Keyring) BeginRotation(keysets []string) error {
	k.Rotation = &Rotation{Phase: Created, Pairs: map[string]string{}}
	for _, name := range keysets {
		pair, err := Generate(name)
		if err == nil {
			err = k.Sets[name].Add(pair)
		}
		if err != nil {
			return err
		}
		k.Rotation.Pairs[name] = pair.ID
	}
	return nil
}

// AdvanceRotation makes the next change, once the last one has been rolled out. After the third it ends the rotation.
func (k *Keyring) AdvanceRotation(now time.Time) error {
	var errs []error
	switch r := k.Rotation; r.Phase {
	case Created:
		r.Phase = Promoted
		for name, id := range r.Pairs {
			errs = append(errs, k.Sets[name].Promote(id))
		}
	case Promoted:
		r.Phase = Distrusted
		for name := range r.Pairs {
			for _, id := range k.Sets[name].Predecessors() {
				errs = append(errs, k.Sets[name].Distrust(id, now))
			}
		}
	default:
		k.Rotation = nil
	}
	return errors.Join(errs...)
}

// CheckStep returns why instances that have made these choices could not work beside a control plane with the next.
func (c Choices) CheckStep(next Choices) error {
	for _, name := range slices.Sorted(maps.Keys(c)) {
		switch was, now := c[name], next[name]; {
		case was.Trusted != nil && !slices.Contains(was.Trusted, now.Primary):
			return fmt.Errorf("keypair %s of %s would sign before it is trusted: `prusik promote keypair %[2]s %[3]s`, roll, and then promote it again",
				now.Primary, name, was.Primary)
		case !slices.Contains(now.Trusted, was.Primary):
			return fmt.Errorf("keypair %s of %s would be distrusted while it is in use: `prusik trust keypair %[2]s %[1]s`, roll, and then distrust it again",
				was.Primary, name)
		}
	}
	return nil
}
