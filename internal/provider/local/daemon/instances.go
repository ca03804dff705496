package daemon

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"log"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider/local/api"
	"github.com/prusik-k8s/prusik/internal/provider/local/cgroup"
	"github.com/prusik-k8s/prusik/internal/provider/local/machine"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/wire"
)

// remembered is how many instances that have gone keep their entry, console and logs.
const remembered = 200

// running is an instance that has a machine.
type running struct {
	*fleet.Instance
	machine *machine.Machine
	cgroup  cgroup.Group
	// assigned is the volume that the instance was launched for.
	assigned string
	killed   bool
}

func (c *cloud) launchOnce(l fleet.Launch) error {
	if l.Token == "" {
		return errors.New("a launch needs a token")
	}
	if slices.ContainsFunc(c.state.Instances, func(i *fleet.Instance) bool { return i.Token == l.Token }) {
		return nil
	}
	if l.NewVolume {
		if err := c.createVolume(l.Volume); err != nil {
			return err
		}
	}
	return c.launch(l)
}

// launch starts an instance: in its group, unless the launch has a token.
func (c *cloud) launch(l fleet.Launch) error {
	if c.stopping {
		return errors.New("the cloud is stopping")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	node, err := c.store.Node(l.Revision).Read(ctx)
	if err != nil {
		return err
	}
	subnet, address, err := c.allocate(l.Subnet)
	if err != nil {
		return err
	}
	id := make([]byte, 8)
	rand.Read(id)
	i := &fleet.Instance{
		ID: "i-0" + hex.EncodeToString(id), Group: l.Group, ControlPlane: node.ControlPlane != nil, Revision: l.Revision,
		Subnet: subnet.Name, Zone: subnet.Zone, Address: address,
		State: fleet.Running, InGroup: l.Token == "", Token: l.Token, Launched: time.Now(),
	}
	spec, err := c.describe(i, node, gatewayOf(subnet))
	if err != nil {
		return err
	}
	m, err := c.createMachine(i.ID)
	if err != nil {
		return err
	}
	i.PID = m.PID()
	r := &running{Instance: i, machine: m, assigned: l.Volume}
	c.state.Instances, c.running[i.ID] = append(c.state.Instances, i), r
	c.exits.Go(func() { c.attend(r, spec) })
	return nil
}

func (c *cloud) describe(i *fleet.Instance, node revision.Node, gateway netip.Addr) (machine.Spec, error) {
	image, err := api.ImageDir(node.Machine.Image)
	inside := asset.Cache{Dir: api.CacheMount}
	spec := machine.Spec{
		Name: i.ID, Address: i.Address, Gateway: gateway, Disk: c.config.Dir.Disk(i.ID), Image: image,
		Mounts: []machine.Mount{
			{Source: c.config.Cache, Target: api.CacheMount, ReadOnly: true},
			{Source: c.config.Dir.Logs(i.ID), Target: api.LogMount},
		},
		Service: []string{filepath.Join(inside.Path(node.Agent), node.Agent.Name), "run", "local"},
	}
	if i.ControlPlane {
		spec.Mounts = append(spec.Mounts, machine.Mount{Source: c.config.Dir.Volumes(), Target: api.VolumeMount})
	}
	return spec, err
}

func (c *cloud) createMachine(id string) (_ *machine.Machine, err error) {
	defer func() {
		if err != nil { // its group tries again twice a second, each time under a new ID
			_, _ = os.RemoveAll(c.config.Dir.Disk(id)), os.RemoveAll(c.config.Dir.Logs(id))
		}
	}()
	if err := errors.Join(os.MkdirAll(c.config.Dir.Disk(id), 0o700), os.MkdirAll(c.config.Dir.Logs(id), 0o700)); err != nil {
		return nil, err
	}
	console, err := os.OpenFile(c.config.Dir.Console(id), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer console.Close()
	return machine.Create(console)
}

// attend sees an instance from its boot to the removal of its last trace.
func (c *cloud) attend(r *running, spec machine.Spec) {
	ctx, ended := context.WithCancel(context.Background())
	group, err := c.cgroup.Child(r.ID)
	c.mu.Lock()
	r.cgroup = group
	c.shareCPUs()
	c.mu.Unlock()
	if err == nil {
		err = group.Add(r.machine.PID())
	}
	if err == nil {
		err = c.connect(ctx, r)
	}
	if err == nil {
		err = r.machine.Boot(spec)
	}
	if err != nil {
		_ = os.WriteFile(c.config.Dir.Console(r.ID), fmt.Appendf(nil, "the instance could not be powered on: %v\n", err), 0o600)
	}
	if err != nil || r.machine.BootFailed() {
		c.mu.Lock()
		r.State = fleet.Impaired
		c.mu.Unlock()
	}
	r.machine.Wait()
	ended()
	c.network.Unplug(r.Address) // before the address is free for another
	c.forget(r)
	if err := errors.Join(group.Remove(), os.RemoveAll(spec.Disk)); err != nil {
		log.Printf("clearing away %s: %v", r.ID, err)
	}
}

func (c *cloud) connect(ctx context.Context, r *running) error {
	if err := c.network.Plug(r.machine, r.Address); err != nil {
		return err
	}
	listener, err := r.machine.Listen("unix", api.GuestSocket)
	if err == nil {
		go wire.Serve(ctx, listener, c.guestCalls(r))
	}
	return err
}

func (c *cloud) forget(r *running) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r.State, r.InGroup, r.Volume, r.PID = fleet.Gone, false, "", 0
	delete(c.running, r.ID)
	c.shareCPUs()
	if len(c.state.Instances)-len(c.running) > remembered {
		oldest := slices.IndexFunc(c.state.Instances, func(i *fleet.Instance) bool { return !i.Live() })
		_ = os.RemoveAll(c.config.Dir.Logs(c.state.Instances[oldest].ID))
		c.state.Instances = slices.Delete(c.state.Instances, oldest, oldest+1)
	}
	c.saveOrLog()
}

// terminate returns at once. The instance stays listed as live until its processes have ended.
func (c *cloud) terminate(id string) error {
	if r := c.running[id]; r != nil {
		r.killed = true
		r.machine.Kill()
	}
	return nil
}
