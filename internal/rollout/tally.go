package rollout

import (
	"time"

	"github.com/prusik-k8s/prusik/internal/fleet"
)

// Tally is how far a roll has come with one group.
type Tally struct {
	Name string `json:"name"`
	// Done counts the members that are what the group is to end with, out of Size.
	Done int `json:"done"`
	Size int `json:"size"`
	// Booting and Staged count the replacements that are not members yet, before and after their self-test.
	Booting  int `json:"booting"`
	Staged   int `json:"staged"`
	Draining int `json:"draining"`
}

// Tallies counts the instances of each of the goal's groups.
func (j Journal) Tallies(f fleet.Fleet) []Tally {
	r := newRound(Record{Journal: j}, Observed{Fleet: f}, time.Time{})
	tallies := make([]Tally, len(j.Goal.Groups))
	for n, g := range j.Goal.Groups {
		listed, _ := f.Group(g.Name)
		t, members := Tally{Name: g.Name}, 0
		for _, i := range r.group(g.Name).instances {
			switch l := r.launch(i); {
			case i.InGroup:
				members++
			case l == nil || l.Dropped || l.Purpose == ForScout:
			case l.Phase == Booting:
				t.Booting++
			default:
				t.Staged++
			}
			if r.drainBegun(i.ID) {
				t.Draining++
			}
		}
		t.Done, t.Size = members-len(r.outdated(g)), max(members, listed.Size)
		tallies[n] = t
	}
	return tallies
}
