package cluster

import (
	"testing"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/revision"
)

func TestWaves(t *testing.T) {
	count := func(n int) *manifest.Amount { return &manifest.Amount{Value: n} }
	percent := func(n int) *manifest.Amount { return &manifest.Amount{Value: n, Percent: true} }
	for name, c := range map[string]struct {
		group                    revision.Group
		size, surge, unavailable int
		overlap                  bool
	}{
		"at least two":            {revision.Group{}, 1, 2, 0, true},
		"a third":                 {revision.Group{}, 10, 4, 0, true},
		"every zone":              {revision.Group{Subnets: []string{"a", "b", "c"}}, 3, 3, 0, true},
		"surge rounds up":         {revision.Group{MaxSurge: percent(25)}, 10, 3, 0, false},
		"unavailable rounds down": {revision.Group{MaxSurge: count(1), MaxUnavailable: percent(25)}, 10, 1, 2, false},
		"but not to nothing":      {revision.Group{MaxSurge: count(1), MaxUnavailable: percent(1)}, 10, 1, 1, false},
		"no surge":                {revision.Group{MaxSurge: count(0)}, 10, 0, 1, false},
	} {
		if surge, unavailable, overlap := waves(c.group, c.size, false); surge != c.surge || unavailable != c.unavailable || overlap != c.overlap {
			t.Errorf("%s: got %d, %d, %v", name, surge, unavailable, overlap)
		}
	}
}
