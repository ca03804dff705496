// Package revision resolves a manifest into everything that a cluster's instances need.
// A revision never changes and is named by its content, so whatever once booted from it still can.
package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Revision is one state of a whole cluster.
type Revision struct {
	// Version is the control plane's.
	Version release.Version `json:"version"`
	Groups  []Group         `json:"groups"`
	// Addons names the Addons.
	Addons string `json:"addons"`
	// Keys repeats the control plane's choice of keypairs.
	Keys pki.Choices `json:"keys"`
	// Manifest is the text that a rollback to this revision restores.
	Manifest string `json:"manifest"`
}

// Group is an instance group. What is here, outside Node, changes without replacing instances.
type Group struct {
	Name         string `json:"name"`
	ControlPlane bool   `json:"controlPlane,omitempty"`
	// A bastion runs no Kubernetes, and has no Version.
	Bastion bool `json:"bastion,omitempty"`
	// Node names what the group's instances run, and Version repeats its Kubernetes version.
	Node           string           `json:"node"`
	Version        release.Version  `json:"version"`
	Min            int              `json:"min"`
	Max            int              `json:"max"`
	Subnets        []string         `json:"subnets"`
	MaxSurge       *manifest.Amount `json:"maxSurge,omitempty"`
	MaxUnavailable *manifest.Amount `json:"maxUnavailable,omitempty"`
}

// Addons is what runs inside the cluster, as YAML documents.
type Addons struct {
	Objects string `json:"objects"`
}

// ID names the revision.
func (r Revision) ID() string { return hash(r) }

// ID names the add-ons.
func (a Addons) ID() string { return hash(a) }

// Group returns the group of that name.
func (r Revision) Group(name string) (Group, bool) {
	i := slices.IndexFunc(r.Groups, func(g Group) bool { return g.Name == name })
	if i < 0 {
		return Group{}, false
	}
	return r.Groups[i], true
}

// Holding returns r with the groups that hold selects kept as they run in proven.
// The add-ons, the keys and the cluster's version go with the control plane.
func (r Revision) Holding(proven Revision, hold func(Group) bool) Revision {
	mixed := r
	mixed.Groups = slices.Clone(r.Groups)
	for i, g := range r.Groups {
		old, existed := proven.Group(g.Name)
		if !existed || !hold(g) {
			continue
		}
		mixed.Groups[i].Node, mixed.Groups[i].Version = old.Node, old.Version
		if g.ControlPlane {
			mixed.Version, mixed.Addons, mixed.Keys = proven.Version, proven.Addons, proven.Keys
		}
	}
	if mixed.ID() != r.ID() {
		mixed.Manifest = proven.Manifest // the edited one has not been proven yet
	}
	return mixed
}

func hash[T any](content T) string {
	text, err := json.Marshal(content)
	if err != nil {
		panic(err) // these types hold only plain data
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
