// Package release knows the Kubernetes versions that prusik runs and how they differ.
package release

import (
	"cmp"
	"fmt"
	"strings"
)

// The minors that prusik runs.
const (
	Oldest = 17
	Newest = 37
)

// Version is a Kubernetes release, 1.Minor.Patch.
type Version struct{ Minor, Patch int }

// Parse reads "1.34.3" or "v1.34.3".
func Parse(text string) (Version, error) {
	var v Version
	bare := strings.TrimPrefix(text, "v")
	if _, err := fmt.Sscanf(bare, "1.%d.%d", &v.Minor, &v.Patch); err != nil || v.String() != bare || min(v.Minor, v.Patch) < 0 {
		return Version{}, fmt.Errorf("%q is not a Kubernetes release such as 1.34.3", text)
	}
	return v, nil
}

// MinorOf reads the minor of a version as any distribution writes it, such as v1.31.2-eks-1.
func MinorOf(text string) (v Version, ok bool) {
	_, err := fmt.Sscanf(strings.TrimPrefix(text, "v"), "1.%d", &v.Minor)
	return v, err == nil
}

// Supported returns an error if prusik cannot run the version.
func (v Version) Supported() error {
	if v.Minor < Oldest || v.Minor > Newest {
		return fmt.Errorf("prusik runs Kubernetes 1.%d to 1.%d, not %s: choose one of those", Oldest, Newest, v)
	}
	return nil
}

// Compare orders versions.
func (v Version) Compare(other Version) int {
	return cmp.Or(cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch))
}

func (v Version) String() string { return fmt.Sprintf("1.%d.%d", v.Minor, v.Patch) }

// MarshalText stores a version as people write it.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v, err = Parse(string(text))
	return err
}

// Recommended returns a patch of a supported minor, for when the user has named none.
func Recommended(minor int) Version {
	patches := [Newest - Oldest + 1]int{
		17, 20, 16, 15, 14, 17, 17, 17, 16, 15, 16, // 1.17 to 1.27
		15, 15, 14, 14, 3, 4, 3, 9, 3, 4, // 1.28 to 1.37
	}
	return Version{Minor: minor, Patch: patches[minor-Oldest]}
}

// Default is the version of a new cluster whose user has named none.
func Default() Version { return Recommended(34) }
