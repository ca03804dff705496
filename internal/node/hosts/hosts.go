// Package hosts keeps the agent's block of /etc/hosts.
package hosts

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

const (
	begin = "# Begin host entries managed by prusik - do not edit"
	end   = "# End host entries managed by prusik"
)

// Block is the agent's part of a hosts file.
type Block struct {
	Path  string
	last  map[string][]netip.Addr
	wrote bool
	// losses holds the latest times when the block was found missing, oldest first.
	losses [3]time.Time
}

// Contested reports whether another writer keeps removing the block: it did so three times
// within a minute, and has not been quiet for much longer than that took.
func (b *Block) Contested(now time.Time) bool {
	took := b.losses[2].Sub(b.losses[0])
	return took < time.Minute && now.Sub(b.losses[2]) < 2*took
}

// Write makes the block hold these names, and leaves every other line as it is. A name with no
// addresses keeps those it last had: a stale address may still work, and a missing one cannot.
// The file is replaced in one step, and only if it would change.
func (b *Block) Write(entries map[string][]netip.Addr) error {
	text, err := os.ReadFile(b.Path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	others, written := split(string(text))
	if b.wrote && !strings.Contains(string(text), begin) {
		b.losses = [...]time.Time{b.losses[1], b.losses[2], time.Now()}
	}
	current := map[string][]netip.Addr{}
	var block strings.Builder
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		for _, known := range [][]netip.Addr{written[name], b.last[name], entries[name]} {
			if len(known) > 0 {
				current[name] = slices.SortedFunc(slices.Values(known), netip.Addr.Compare)
			}
		}
		for _, address := range current[name] {
			fmt.Fprintf(&block, "%s\t%s\n", address, name)
		}
	}
	b.last = current
	if own := begin + "\n" + block.String() + end + "\n"; !strings.Contains("\n"+string(text), "\n"+own) || len(text) > len(others)+len(own) {
		err = renameio.WriteFile(b.Path, []byte(others+own), 0o644, renameio.WithTempDir(filepath.Dir(b.Path)))
		b.wrote = err == nil
		return err
	}
	b.wrote = true
	return nil
}

// split separates other writers' lines from the entries of the block.
func split(text string) (others string, entries map[string][]netip.Addr) {
	entries = map[string][]netip.Addr{}
	var kept, inside []string
	open := false
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n") + "\n"
		switch marker := strings.TrimSpace(line); {
		case marker == begin:
			kept, inside, open = append(kept, inside...), nil, true
		case marker == end:
			parse(inside, entries)
			inside, open = nil, false
		case open:
			inside = append(inside, line)
		default:
			kept = append(kept, line)
		}
	}
	// Without an end marker there is no telling whose the lines are, so they stay.
	return strings.Join(append(kept, inside...), ""), entries
}

func parse(lines []string, entries map[string][]netip.Addr) {
	for _, line := range lines {
		if fields := strings.Fields(line); len(fields) == 2 {
			if address, err := netip.ParseAddr(fields[0]); err == nil {
				entries[fields[1]] = append(entries[fields[1]], address)
			}
		}
	}
}
