package providertest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/revision"
)

func (c *contract) absent() {
	c.poll("List", func() error {
		if f, err := c.Provider.List(c.ctx); !errors.Is(err, provider.ErrAbsent) {
			return errors.Join(fmt.Errorf("got %+v, want ErrAbsent", f), err)
		}
		return nil
	})
}

// converge applies a plan, and checks that the next has nothing to do.
func (c *contract) converge(what string, draw func() (*plan.Plan, error)) {
	c.Helper()
	c.do(what, func() error {
		p, err := draw()
		if err != nil {
			return err
		}
		return p.Apply(c.ctx, func(context.Context) error { return nil })
	})
	var next *plan.Plan
	c.do(what+" again", func() (err error) { next, err = draw(); return err })
	if changes := next.Changes(); len(changes) > 0 {
		c.Fatalf("%s has more to do after it was applied: %+v", what, changes)
	}
}

func (c *contract) plan() {
	c.converge("Plan", func() (*plan.Plan, error) { return c.Provider.Plan(c.ctx, c.Set, true) })
}

func (c *contract) machine() {
	var machines []revision.Machine
	c.twice("Machine", func() error {
		m, err := c.Provider.Machine(c.ctx, c.Set, c.Set.Group(c.Group))
		if err == nil {
			machines = append(machines, m)
		}
		return err
	})
	if machines[0].Arch == "" || !reflect.DeepEqual(machines[0], machines[1]) {
		c.Fatalf("got %+v, want the same machine twice, with an architecture", machines)
	}
	if pace := c.Provider.Pace(); min(pace.Soak, pace.Grace, pace.Timeout, pace.Drain) <= 0 {
		c.Fatalf("the pace %+v lacks a limit", pace)
	}
}

// putGroup leaves the group at both its minimum and its maximum, where an admission has the least room.
func (c *contract) putGroup() {
	want := c.group(c.Old, 2, 2)
	want.Size = 7 // to be ignored
	c.twice("PutGroup", func() error { return c.Provider.PutGroup(c.ctx, want) })
	f := c.expect(shape{min: 2, max: 2, size: 2, pinned: c.Old, oldMembers: 2})
	c.launched(f, 2)
	if g, _ := f.Group(c.Group); !slices.Equal(g.Subnets, want.Subnets) || g.Problem != "" {
		c.Errorf("the group is %+v, want subnets %v and no problem", g, want.Subnets)
	}
	for _, i := range f.Instances {
		if i.Group != c.Group || i.Token != "" || i.ControlPlane || !slices.Contains(want.Subnets, i.Subnet) ||
			i.Zone != c.Set.Zone(i.Subnet) || !i.Address.IsValid() || i.Launched.IsZero() {
			c.Errorf("a member is listed as %+v", i)
		}
	}
}

func (c *contract) launch() {
	c.refused("Launch without a token", c.Provider.Launch(c.ctx, c.staging("")))
	astray := c.staging("astray")
	astray.Subnet = "no-such-subnet"
	c.refused("Launch in an unknown subnet", c.Provider.Launch(c.ctx, astray))
	for _, token := range []string{"first", "second"} {
		c.twice("Launch", func() error { return c.Provider.Launch(c.ctx, c.staging(token)) })
	}
	f := c.expect(shape{min: 2, max: 2, size: 2, pinned: c.Old, oldMembers: 2, outsiders: 2})
	c.launched(f, 4)
	for _, i := range outsiders(f) {
		if want := c.staging(i.Token); i.Token == "" || i.Revision != want.Revision || i.Group != want.Group || i.Subnet != want.Subnet {
			c.Errorf("a staged instance is listed as %+v, want %+v", i, want)
		}
	}
}

func (c *contract) refuseAdmission() {
	f := c.list()
	staged, member := outsiders(f), f.Members(c.Group)[0]
	const unknown = "i-0123456789abcdef0"
	c.refused("Admit to a full group", c.Provider.Admit(c.ctx, staged[0].ID, ""))
	c.refused("Admit in the place of an outsider", c.Provider.Admit(c.ctx, staged[0].ID, staged[1].ID))
	c.refused("Admit in the place of an unknown instance", c.Provider.Admit(c.ctx, staged[0].ID, unknown))
	c.refused("Admit of an unknown instance", c.Provider.Admit(c.ctx, unknown, member.ID))
	c.launched(c.expect(shape{min: 2, max: 2, size: 2, pinned: c.Old, oldMembers: 2, outsiders: 2}), 4)
}

func (c *contract) admit() {
	f := c.list()
	staged, old := outsiders(f), f.Members(c.Group)
	c.twice("Admit of two at once", func() error {
		errs := make([]error, len(staged))
		var admissions sync.WaitGroup
		for n := range staged {
			admissions.Go(func() { errs[n] = c.Provider.Admit(c.ctx, staged[n].ID, old[n].ID) })
		}
		admissions.Wait()
		return errors.Join(errs...)
	})
	c.launched(c.expect(shape{min: 2, max: 2, size: 2, pinned: c.Old, newMembers: 2, outsiders: 2}), 4)

	// As in a rollback. The instance may have to finish leaving first.
	c.poll("Admit of a held instance", func() error { return c.Provider.Admit(c.ctx, old[0].ID, staged[0].ID) })
	c.launched(c.expect(shape{min: 2, max: 2, size: 2, pinned: c.Old, oldMembers: 1, newMembers: 1, outsiders: 2}), 4)
}

func (c *contract) terminateOutsider() {
	f := c.list()
	for _, i := range outsiders(f) {
		c.twice("Terminate", func() error { return c.Provider.Terminate(c.ctx, i.ID) })
		c.awaitGone(i.ID)
		c.do("Terminate of an instance that has gone", func() error { return c.Provider.Terminate(c.ctx, i.ID) })
		c.refused("Admit of an instance that has gone", c.Provider.Admit(c.ctx, i.ID, f.Members(c.Group)[0].ID))
		c.do("Console of an instance that has gone", func() error { _, err := c.Provider.Console(c.ctx, i.ID); return err })
		if i.Token != "" {
			c.do("Launch with its token", func() error { return c.Provider.Launch(c.ctx, c.staging(i.Token)) })
		}
	}
	c.launched(c.expect(shape{min: 2, max: 2, size: 2, pinned: c.Old, oldMembers: 1, newMembers: 1}), 4)
}

func (c *contract) replace() {
	terminateOne := func(revision string) {
		id := c.list().Live(func(i fleet.Instance) bool { return i.Revision == revision })[0].ID
		c.twice("Terminate", func() error { return c.Provider.Terminate(c.ctx, id) })
		c.awaitGone(id)
	}
	terminateOne(c.New)
	c.launched(c.expect(shape{min: 2, max: 2, size: 2, pinned: c.Old, oldMembers: 2}), 5)

	c.refused("Pin of an unknown group", c.Provider.Pin(c.ctx, "no-such-group", c.New))
	c.twice("Pin", func() error { return c.Provider.Pin(c.ctx, c.Group, c.New) })
	c.launched(c.expect(shape{min: 2, max: 2, size: 2, pinned: c.New, oldMembers: 2}), 5)
	terminateOne(c.Old)
	c.launched(c.expect(shape{min: 2, max: 2, size: 2, pinned: c.New, oldMembers: 1, newMembers: 1}), 6)
}

func (c *contract) shrink() {
	c.refused("PutGroup with a maximum below the size", c.Provider.PutGroup(c.ctx, c.group(c.New, 1, 1)))
	c.do("PutGroup with wider bounds", func() error { return c.Provider.PutGroup(c.ctx, c.group(c.New, 1, 3)) })
	f := c.expect(shape{min: 1, max: 3, size: 2, pinned: c.New, oldMembers: 1, newMembers: 1})

	old := f.Live(func(i fleet.Instance) bool { return i.Revision == c.Old })[0].ID
	c.twice("Shrink", func() error { return c.Provider.Shrink(c.ctx, old) })
	c.awaitGone(old)
	c.launched(c.expect(shape{min: 1, max: 3, size: 1, pinned: c.New, newMembers: 1}), 6)
}

func (c *contract) volumes() {
	made, launched := fleet.VolumeName("made"), fleet.VolumeName("launched")
	expect := func(want ...string) {
		c.Helper()
		slices.Sort(want)
		c.await("waiting for the volumes", func(f fleet.Fleet) error {
			if got := slices.Sorted(slices.Values(f.Volumes)); !slices.Equal(got, want) {
				return fmt.Errorf("they are %v, want %v", got, want)
			}
			return nil
		})
	}
	c.twice("CreateVolume", func() error { return c.Provider.CreateVolume(c.ctx, made, c.subnets()[0]) })
	expect(made)

	launch := c.staging("with a volume")
	launch.Volume, launch.NewVolume = launched, true
	c.twice("Launch with a new volume", func() error { return c.Provider.Launch(c.ctx, launch) })
	expect(made, launched)

	c.twice("DeleteVolume", func() error { return c.Provider.DeleteVolume(c.ctx, launched) })
	c.do("a late Launch", func() error { return c.Provider.Launch(c.ctx, launch) })
	expect(made)
}

func (c *contract) deleteGroup() {
	c.refused("DeleteGroup with a member left", c.Provider.DeleteGroup(c.ctx, c.Group))
	last := c.list().Members(c.Group)[0].ID
	c.do("Shrink below the minimum", func() error { return c.Provider.Shrink(c.ctx, last) })
	c.expect(shape{max: 3, pinned: c.New, outsiders: 1})
	c.twice("DeleteGroup", func() error { return c.Provider.DeleteGroup(c.ctx, c.Group) })
	c.expect(shape{outsiders: 1})
}

// destroy has a group with a member, an outsider and a volume to remove.
func (c *contract) destroy() {
	c.do("PutGroup", func() error { return c.Provider.PutGroup(c.ctx, c.group(c.Old, 1, 1)) })
	c.expect(shape{min: 1, max: 1, size: 1, pinned: c.Old, oldMembers: 1, outsiders: 1})
	c.converge("PlanDestroy", func() (*plan.Plan, error) { return c.Provider.PlanDestroy(c.ctx) })
	c.absent()
}
