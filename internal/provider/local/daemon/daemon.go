// Package daemon plays the cloud for one local cluster: it holds the network, keeps groups at size,
// balances the API's connections, and keeps volumes and consoles.
package daemon

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider/local/api"
	"github.com/prusik-k8s/prusik/internal/provider/local/cgroup"
	"github.com/prusik-k8s/prusik/internal/provider/local/machine"
	"github.com/prusik-k8s/prusik/internal/store"
	"github.com/prusik-k8s/prusik/internal/wire"
)

// cloud is the daemon's state. One mutex guards it all: no call holds it for long.
type cloud struct {
	config  api.Config
	store   store.Cluster
	network *machine.Network
	cgroup  cgroup.Group
	// secret signs instances' proofs of identity.
	secret []byte

	mu       sync.Mutex
	state    state
	running  map[string]*running
	stopping bool
	// exits counts the instances that have yet to be cleared away.
	exits sync.WaitGroup
}

// state is what survives the daemon.
type state struct {
	Port      int               `json:"port"`
	Subnets   []api.Subnet      `json:"subnets"`
	Groups    []fleet.Group     `json:"groups"`
	Instances []*fleet.Instance `json:"instances"`
	// Cursors holds each subnet's latest address, so that a new instance gets a new one.
	Cursors map[string]netip.Addr `json:"cursors"`
}

// Run is the daemon. It returns when it is told to stop, after ending every instance.
func Run(ctx context.Context, config api.Config) error {
	lock := flock.New(config.Dir.Lock())
	if locked, err := lock.TryLock(); err != nil || !locked {
		return errors.Join(errors.New("another daemon has this cluster"), err)
	}
	defer lock.Close()
	c, err := open(ctx, config)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := c.balance(ctx); err != nil {
		return err
	}
	if err := c.serveImages(ctx); err != nil {
		return err
	}
	listener, err := listenPrivately(config.Socket())
	if err != nil {
		return err
	}
	go c.keepAtSize(ctx)
	wire.Serve(ctx, listener, c.operatorCalls(stop))

	c.mu.Lock()
	c.stopping = true
	for _, r := range c.running {
		r.machine.Kill()
	}
	c.mu.Unlock()
	c.exits.Wait()
	return nil
}

// open takes up where an earlier daemon left off. Its instances ended with it.
func open(ctx context.Context, config api.Config) (*cloud, error) {
	c := &cloud{config: config, secret: []byte(rand.Text()), running: map[string]*running{}}
	c.state.Cursors = map[string]netip.Addr{}
	text, err := os.ReadFile(config.Dir.State())
	if err == nil {
		err = json.Unmarshal(text, &c.state)
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("reading %s: %w", config.Dir.State(), err)
	}
	for _, i := range c.state.Instances {
		i.State, i.InGroup, i.Volume, i.PID = fleet.Gone, false, "", 0
	}
	s, err := store.Open(ctx, config.Store)
	if err != nil {
		return nil, err
	}
	c.store = s.Cluster(config.Cluster)
	err = errors.Join(cgroup.RemoveRecorded(config.Dir.Cgroups()), os.RemoveAll(config.Dir.Disk("")), os.MkdirAll(config.Dir.Volumes(), 0o700))
	if err != nil {
		return nil, err
	}
	if c.cgroup, err = cgroup.Claim("prusik-"+config.UID, config.Dir.Cgroups()); err != nil {
		return nil, explainRefusal(err)
	}
	if c.network, err = machine.NewNetwork(); err != nil {
		return nil, explainRefusal(err)
	}
	for _, subnet := range c.state.Subnets {
		if err := c.addSubnet(subnet); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// explainRefusal is for root in a container, which by default may make neither cgroups nor namespaces.
func explainRefusal(err error) error {
	if errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return fmt.Errorf("%w: local clusters need a whole machine or a privileged container", err)
	}
	return err
}

func listenPrivately(socket string) (net.Listener, error) {
	if err := os.RemoveAll(socket); err != nil {
		return nil, err
	}
	syscall.Umask(0o077)
	return net.Listen("unix", socket)
}

func (c *cloud) operatorCalls(stop func()) http.Handler {
	mux := http.NewServeMux()
	api.AddSubnet.Handle(mux, changing(c, c.addSubnet))
	api.Subnets.Handle(mux, func(context.Context, wire.None) ([]api.Subnet, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		return slices.Clone(c.state.Subnets), nil
	})
	api.PutGroup.Handle(mux, changing(c, c.putGroup))
	api.DeleteGroup.Handle(mux, changing(c, c.deleteGroup))
	api.Pin.Handle(mux, changing(c, c.pin))
	api.Admit.Handle(mux, changing(c, c.admit))
	api.Launch.Handle(mux, changing(c, c.launchOnce))
	api.Terminate.Handle(mux, changing(c, c.terminate))
	api.Shrink.Handle(mux, changing(c, c.shrink))
	api.CreateVolume.Handle(mux, changing(c, c.createVolume))
	api.DeleteVolume.Handle(mux, changing(c, c.deleteVolume))
	api.List.Handle(mux, c.list)
	api.Endpoint.Handle(mux, func(context.Context, wire.None) (string, error) {
		return fmt.Sprintf("https://127.0.0.1:%d", c.state.Port), nil
	})
	api.Stop.Handle(mux, func(context.Context, wire.None) (wire.None, error) {
		stop()
		return wire.None{}, nil
	})
	return mux
}

// changing makes a call of a function that changes the state.
func changing[Request any](c *cloud, change func(Request) error) func(context.Context, Request) (wire.None, error) {
	return func(_ context.Context, request Request) (wire.None, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		return wire.None{}, errors.Join(change(request), c.save())
	}
}

func (c *cloud) save() error {
	text, err := json.Marshal(c.state)
	if err != nil {
		return err
	}
	return renameio.WriteFile(c.config.Dir.State(), text, 0o600, renameio.WithTempDir(string(c.config.Dir)))
}

// saveOrLog is for changes that have no caller to tell.
func (c *cloud) saveOrLog() {
	if err := c.save(); err != nil {
		log.Print(err)
	}
}

func (c *cloud) list(context.Context, wire.None) (fleet.Fleet, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := fleet.Fleet{Groups: append([]fleet.Group(nil), c.state.Groups...)}
	for _, i := range c.state.Instances {
		f.Instances = append(f.Instances, *i)
	}
	var err error
	f.Volumes, err = c.volumes()
	return f, err
}
