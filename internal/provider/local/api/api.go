// Package api holds the calls that the local provider's daemon answers, and where it keeps things.
package api

import (
	"net/netip"
	"path/filepath"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/wire"
)

// Config is a daemon's command line.
type Config struct {
	Cluster string `json:"cluster"`
	UID     string `json:"uid"`
	Dir     Dir    `json:"dir"`
	Store   string `json:"store"`
	Cache   string `json:"cache"`
	// Offline keeps pulls of images to registries on loopback.
	Offline bool `json:"offline"`
}

// Socket is where the daemon listens. It is not in Dir, whose path may be too long for a socket.
func (c Config) Socket() string { return "/run/prusik-" + c.UID + ".sock" }

// Dir is a cluster's folder.
type Dir string

func (d Dir) join(parts ...string) string { return filepath.Join(string(d), filepath.Join(parts...)) }

// Lock is locked for as long as the daemon lives.
func (d Dir) Lock() string { return d.join("daemon.lock") }

// Log is the daemon's own.
func (d Dir) Log() string { return d.join("daemon.log") }

// State holds the groups, so that they come back after a reboot.
func (d Dir) State() string { return d.join("cloud.json") }

// Cgroups lists the cgroups that the daemon made, so that they can be removed without it.
func (d Dir) Cgroups() string { return d.join("cgroups.json") }

// Volumes has a folder for each etcd volume.
func (d Dir) Volumes() string { return d.join("volumes") }

// Images is an OCI layout of the images that were loaded.
func (d Dir) Images() string { return d.join("images") }

// Disk is an instance's root file system. With no instance, it is the folder of all disks.
func (d Dir) Disk(instance string) string { return d.join("disks", instance) }

// Logs holds an instance's console and logs, which outlive it.
func (d Dir) Logs(instance string) string { return d.join("logs", instance) }

// Console is what an instance has printed.
func (d Dir) Console(instance string) string { return d.join("logs", instance, "console.log") }

// Subnet is a range of addresses in one zone.
type Subnet struct {
	Name string       `json:"name"`
	Zone string       `json:"zone"`
	CIDR netip.Prefix `json:"cidr"`
}

// Swap is the request of Admit.
type Swap struct{ New, Old string }

// Pinning is the request of Pin.
type Pinning struct{ Group, Revision string }

// The operator's calls, as provider.Provider describes them.
const (
	Subnets      wire.Method[wire.None, []Subnet]     = "/subnets"
	AddSubnet    wire.Method[Subnet, wire.None]       = "/add-subnet"
	Endpoint     wire.Method[wire.None, string]       = "/endpoint"
	PutGroup     wire.Method[fleet.Group, wire.None]  = "/put-group"
	DeleteGroup  wire.Method[string, wire.None]       = "/delete-group"
	CreateVolume wire.Method[string, wire.None]       = "/create-volume"
	DeleteVolume wire.Method[string, wire.None]       = "/delete-volume"
	List         wire.Method[wire.None, fleet.Fleet]  = "/list"
	Launch       wire.Method[fleet.Launch, wire.None] = "/launch"
	Admit        wire.Method[Swap, wire.None]         = "/admit"
	Terminate    wire.Method[string, wire.None]       = "/terminate"
	Shrink       wire.Method[string, wire.None]       = "/shrink"
	Pin          wire.Method[Pinning, wire.None]      = "/pin"
	Stop         wire.Method[wire.None, wire.None]    = "/stop"
)

// What an instance sees of its cloud.
const (
	// GuestSocket is abstract, so it exists once in each instance's network namespace and in no pod's.
	// The daemon knows who calls by the socket that was called.
	GuestSocket = "@prusik-cloud"
	StorePath   = "/store"
	CacheMount  = "/var/cache/prusik"
	LogMount    = "/var/log/prusik"
	VolumeMount = "/mnt/volumes"
	// Path is the PATH of an instance, whose system folders are the host's.
	Path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// RegistryPort is on the load balancer's address.
	RegistryPort = 5000
)

// Identity is the reply of Self.
type Identity struct {
	fleet.Instance
	// Assigned is the volume that the instance was launched for.
	Assigned string
	Balancer netip.Addr
}

// Routing is the request of Route.
type Routing struct {
	Instance string
	Pods     netip.Prefix
}

// Claim is the request of Verify.
type Claim struct {
	Proof  string
	Digest []byte
}

// An instance's calls, as instance.Cloud describes them. It may also call List.
const (
	Self   wire.Method[wire.None, Identity]   = "/self"
	Attach wire.Method[string, wire.None]     = "/attach"
	Route  wire.Method[Routing, wire.None]    = "/route"
	Prove  wire.Method[[]byte, string]        = "/prove"
	Verify wire.Method[Claim, fleet.Instance] = "/verify"
)
