// Package providertest holds every provider to the contract in package provider's doc comments.
package providertest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider"
)

// Fixture is a cluster of which nothing exists in its cloud yet.
type Fixture struct {
	Provider provider.Provider
	Set      *manifest.Set
	// Group is a worker group of Set, and Old and New are two of its node revisions, both stored.
	Group, Old, New string
}

// Run takes the fixture's cluster from nothing to nothing. Each stage builds on the last, so the first failure ends it.
func Run(t *testing.T, f Fixture) {
	for _, stage := range []struct {
		name string
		run  func(*contract)
	}{
		{"nothing exists at first", (*contract).absent},
		{"a plan is applied once", (*contract).plan},
		{"machines resolve", (*contract).machine},
		{"a group fills", (*contract).putGroup},
		{"a token launches once", (*contract).launch},
		{"a refused admission changes nothing", (*contract).refuseAdmission},
		{"admissions exchange instances", (*contract).admit},
		{"an outsider is not replaced", (*contract).terminateOutsider},
		{"a member is replaced from the pinned revision", (*contract).replace},
		{"a group shrinks only by Shrink", (*contract).shrink},
		{"volumes", (*contract).volumes},
		{"only an empty group is deleted", (*contract).deleteGroup},
		{"destroy leaves nothing", (*contract).destroy},
	} {
		if !t.Run(stage.name, func(t *testing.T) { stage.run(&contract{T: t, Fixture: f, ctx: t.Context()}) }) {
			return
		}
	}
}

type contract struct {
	*testing.T
	Fixture
	ctx context.Context
}

// patience bounds the wait for an effect. It is only ever reached by a test that fails.
const patience = 2 * time.Minute

// poll repeats try until it returns nil.
func (c *contract) poll(what string, try func() error) {
	c.Helper()
	deadline := time.Now().Add(patience)
	for err := try(); err != nil; err = try() {
		if time.Now().After(deadline) {
			c.Fatalf("%s: %v", what, err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// do makes a call that must succeed.
func (c *contract) do(what string, call func() error) {
	c.Helper()
	if err := call(); err != nil {
		c.Fatalf("%s: %v", what, err)
	}
}

// twice makes a call and repeats it, as after a lost reply.
func (c *contract) twice(what string, call func() error) {
	c.Helper()
	c.do(what, call)
	c.do(what+" again", call)
}

func (c *contract) refused(what string, err error) {
	c.Helper()
	if err == nil {
		c.Fatalf("%s succeeded", what)
	}
}

func (c *contract) list() (f fleet.Fleet) {
	c.Helper()
	c.do("List", func() (err error) { f, err = c.Provider.List(c.ctx); return err })
	return f
}

// await returns the first listing in which differs finds nothing wrong.
func (c *contract) await(what string, differs func(fleet.Fleet) error) (f fleet.Fleet) {
	c.Helper()
	c.poll(what, func() (err error) {
		if f, err = c.Provider.List(c.ctx); err != nil {
			return err
		}
		return differs(f)
	})
	return f
}

// shape is a group's sizes, and its live instances counted by where they are and what they run.
type shape struct {
	min, max, size         int
	pinned                 string
	oldMembers, newMembers int
	outsiders              int
}

// expect waits until the group has a shape, and returns the listing.
func (c *contract) expect(want shape) fleet.Fleet {
	c.Helper()
	return c.await("waiting for the group", func(f fleet.Fleet) error {
		g, _ := f.Group(c.Group)
		got := shape{min: g.Min, max: g.Max, size: g.Size, pinned: g.Revision}
		for _, i := range f.Live(nil) {
			switch {
			case !i.InGroup:
				got.outsiders++
			case i.Revision == c.Old:
				got.oldMembers++
			case i.Revision == c.New:
				got.newMembers++
			default:
				return fmt.Errorf("%s has revision %q", i.ID, i.Revision)
			}
		}
		if got != want {
			return fmt.Errorf("it is %+v, want %+v", got, want)
		}
		return nil
	})
}

// launched checks how many instances there have ever been, which shows one that came and went unasked.
func (c *contract) launched(f fleet.Fleet, want int) {
	c.Helper()
	if len(f.Instances) != want {
		c.Fatalf("%d instances have been launched, want %d: %+v", len(f.Instances), want, f.Instances)
	}
}

func (c *contract) awaitGone(id string) {
	c.Helper()
	c.await("waiting for "+id+" to go", func(f fleet.Fleet) error {
		if !slices.ContainsFunc(f.Instances, func(i fleet.Instance) bool { return i.ID == id && i.State == fleet.Gone && !i.InGroup }) {
			return errors.New("it is not listed as gone")
		}
		return nil
	})
}

func outsiders(f fleet.Fleet) []fleet.Instance {
	return f.Live(func(i fleet.Instance) bool { return !i.InGroup })
}

func (c *contract) subnets() []string { return c.Set.Group(c.Group).Spec.Subnets }

func (c *contract) group(revision string, lowest, highest int) fleet.Group {
	return fleet.Group{Name: c.Group, Revision: revision, Min: lowest, Max: highest, Subnets: c.subnets()}
}

// staging returns a launch of the new revision in the group's last subnet.
func (c *contract) staging(token string) fleet.Launch {
	return fleet.Launch{Token: token, Group: c.Group, Revision: c.New, Subnet: c.subnets()[len(c.subnets())-1]}
}
