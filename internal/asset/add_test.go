package asset

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAddProgram(t *testing.T) {
	c, file := &Cache{Dir: t.TempDir(), Offline: true}, filepath.Join(t.TempDir(), "binary")
	add := func(content string, modified int64, want string) Asset {
		t.Helper()
		must(t, os.WriteFile(file, []byte(content), 0o755))
		must(t, os.Chtimes(file, time.Time{}, time.Unix(modified, 0)))
		a, err := c.AddProgram("prusik-node", file)
		must(t, err)
		if a != (Asset{Name: "prusik-node", SHA256: sum(want)}) {
			t.Errorf("got %#v, want the hash of %q", a, want)
		}
		wantPrograms(t, c.Path(a), files{"prusik-node": want})
		return a
	}
	add("one", 1, "one")
	add("two", 1, "one") // The same size and time: the file is not read.
	add("two", 2, "two")
	add("two", 3, "two")
	last := add("three", 3, "three")
	must(t, os.RemoveAll(c.Path(last)))
	add("three", 3, "three")
}
