package hosts

import (
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

const ours = begin + "\n10.0.0.1\tapi\n" + end + "\n"

func api(addresses ...string) map[string][]netip.Addr {
	entries := map[string][]netip.Addr{"api": nil}
	for _, address := range addresses {
		entries["api"] = append(entries["api"], netip.MustParseAddr(address))
	}
	return entries
}

func write(t *testing.T, b *Block, before string, entries map[string][]netip.Addr) string {
	t.Helper()
	if err := os.WriteFile(b.Path, []byte(before), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := b.Write(entries); err != nil {
		t.Fatal(err)
	}
	after, err := os.ReadFile(b.Path)
	if err != nil {
		t.Fatal(err)
	}
	return string(after)
}

func TestWrite(t *testing.T) {
	const theirs = "127.0.0.1 localhost\n"
	stale := strings.ReplaceAll(ours, "10.0.0.1", "10.0.0.9")
	for name, c := range map[string]struct {
		before  string
		entries map[string][]netip.Addr
		want    string
	}{
		"a first block":           {theirs, api("10.0.0.1"), theirs + ours},
		"no final newline":        {"127.0.0.1 localhost", api("10.0.0.1"), theirs + ours},
		"lines on both sides":     {theirs + stale + "# mine\n", api("10.0.0.1"), theirs + "# mine\n" + ours},
		"nothing to change":       {ours + theirs, api("10.0.0.1"), ours + theirs},
		"two blocks":              {stale + theirs + ours, api("10.0.0.1"), theirs + ours},
		"a lost end marker":       {begin + "\n" + theirs, api("10.0.0.1"), theirs + ours},
		"no address, on restart":  {theirs + ours, api(), theirs + ours},
		"a name that is not ours": {theirs + ours, nil, theirs + begin + "\n" + end + "\n"},
	} {
		b := &Block{Path: filepath.Join(t.TempDir(), "hosts")}
		if got := write(t, b, c.before, c.entries); got != c.want {
			t.Errorf("%s: got\n%swant\n%s", name, got, c.want)
		}
	}
}

func TestLastGoodEntrySurvivesAnOverwrite(t *testing.T) {
	b := &Block{Path: filepath.Join(t.TempDir(), "hosts")}
	write(t, b, "", api("10.0.0.1"))
	if got := write(t, b, "# replaced\n", api()); got != "# replaced\n"+ours {
		t.Errorf("got\n%s", got)
	}
}

func TestOnlyRepeatedOverwritesAreContested(t *testing.T) {
	b := &Block{Path: filepath.Join(t.TempDir(), "hosts")}
	for losses, want := range []bool{false, false, false, true} {
		write(t, b, "# replaced\n", api("10.0.0.1"))
		if got := b.Contested(b.losses[2]); got != want {
			t.Errorf("after %d losses, contested is %t", losses, got)
		}
	}
	if b.Contested(time.Now().Add(3 * time.Minute)) {
		t.Error("the file is still contested long after the other writer has stopped")
	}
}

// Whatever the file holds, one write settles it: the block is ours, and the other writers' lines are as they were.
func FuzzWrite(f *testing.F) {
	for _, seed := range []string{"", "a\n" + ours + "b", "#" + ours, ours + ours, begin + "\r\nx\n", end + "\n" + begin} {
		f.Add(seed)
	}
	random := rand.New(rand.NewPCG(1, 0))
	pieces := []string{begin, end, ours, "\n", "\n", "\r\n", " ", "#", "10.0.0.9\tapi\n", "127.0.0.1 localhost\n"}
	for range 100 {
		var seed strings.Builder
		for range random.IntN(10) {
			seed.WriteString(pieces[random.IntN(len(pieces))])
		}
		f.Add(seed.String())
	}
	path := filepath.Join(f.TempDir(), "hosts")
	f.Fuzz(func(t *testing.T, before string) {
		after := write(t, &Block{Path: path}, before, api("10.0.0.1"))
		theirs, _ := split(before)
		if kept, entries := split(after); kept != theirs || !reflect.DeepEqual(entries, api("10.0.0.1")) {
			t.Errorf("%q became %q", before, after)
		}
		if again := write(t, &Block{Path: path}, after, api("10.0.0.1")); again != after {
			t.Errorf("%q became %q, and then %q", before, after, again)
		}
	})
}
