package release

import (
	"regexp"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Version{"1.34.3": {34, 3}, "v1.8.10": {8, 10}} {
		if got, err := Parse(text); got != want || err != nil {
			t.Errorf("Parse(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "1.34", "2.0.0", "1.34.3-rc.1", "1.34.03", "1.34.-1", "1.34.3/../x"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) = %v, want an error", text, got)
		}
	}
}

func TestSkew(t *testing.T) {
	for _, c := range []struct {
		kubelet, api int
		allowed      bool
	}{{34, 34, true}, {34, 33, false}, {31, 34, true}, {30, 34, false}, {25, 28, true}, {24, 27, false}, {25, 27, true}} {
		if got := (Version{Minor: c.kubelet}).MayLag(c.api); got != c.allowed {
			t.Errorf("kubelet 1.%d against 1.%d: got %v", c.kubelet, c.api, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"v1.34.3", "1.-0.3", "1.-3.3", "1.34.3/../x"} {
		f.Add(seed)
	}
	plain := regexp.MustCompile(`^v?1\.\d+\.\d+$`)
	f.Fuzz(func(t *testing.T, text string) {
		v, err := Parse(text)
		if minor, _ := MinorOf(text); err == nil && (!plain.MatchString(text) || v.String() != strings.TrimPrefix(text, "v") || minor.Minor != v.Minor) {
			t.Errorf("%q is read as %v", text, v)
		}
	})
}
