package rollout

import "github.com/prusik-k8s/prusik/internal/fleet"

// Step is one action on the world. Next asks for it until its effect is observed,
// so taking a step twice must be the same as taking it once.
type Step interface {
	String() string
}

// Start launches an instance outside its group.
type Start struct{ fleet.Launch }

// Admit puts New into its group in the place of Old, which keeps running outside it.
// Without Old, New takes a place that is empty.
type Admit struct{ New, Old string }

// Terminate ends an instance. If it is in a group, the group replaces it.
type Terminate struct{ Instance string }

// Pin sets the revision that a group launches by itself.
type Pin struct{ Group, Revision string }

// DeleteVolume destroys the volume of a member that has gone.
type DeleteVolume struct{ Volume string }

// Mark sets a node's marks.
type Mark struct {
	Node  string
	Marks Marks
}

// Evict makes one pass over a cordoned node's pods, and evicts those that may go now.
type Evict struct{ Node string }

func (s Start) String() string        { return "launching an instance for " + s.Group }
func (s Admit) String() string        { return "admitting " + s.New + " to its group" }
func (s Terminate) String() string    { return "terminating " + s.Instance }
func (s Pin) String() string          { return "pinning " + s.Group + " to revision " + s.Revision }
func (s DeleteVolume) String() string { return "deleting volume " + s.Volume }
func (s Mark) String() string         { return "marking node " + s.Node }
func (s Evict) String() string        { return "draining node " + s.Node }
