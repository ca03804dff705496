package manifest

import (
	"cmp"
	"slices"
	"strings"
)

// otherWords maps what other tools, and v1alpha3, call a field to its name here.
var otherWords = map[string]string{
	"ami": "image", "controlplanekubelet": "masterKubelet", "instancelifecycle": "mixedInstancesPolicy",
	"instancetype": "machineType", "labels": "nodeLabels", "rootvolume": "rootVolumeSize", "spotprice": "maxPrice",
	"tags": "cloudLabels", "vpc": "networkID", "vpcid": "networkID",
}

// unknownField words the error for a key that block t, in an object of the given kind, does not have.
func unknownField(kind string, t *valueType, key string) string {
	if meant := otherWords[strings.ToLower(key)]; t.field(meant) != nil {
		return "unknown field" + didYouMean(meant)
	}
	if t.name == "ClusterSpec" && strings.EqualFold(key, "region") {
		return "unknown field; the region is that of the subnets' zones"
	}
	guesses := append([]string{nearestField(t, key)}, homes(kind, key)...)
	if hint := didYouMean(guesses...); hint != "" {
		return "unknown field" + hint
	}
	for _, other := range []string{KindCluster, KindInstanceGroup} {
		if paths := homes(other, key); len(paths) > 0 {
			return "unknown field; the kind " + other + " has " + paths[0]
		}
	}
	return "unknown field"
}

// nearestField returns the field of t that key misspells, or has with a word more or less in front.
func nearestField(t *valueType, key string) string {
	names := t.fieldNames()
	if name := nearest(key, names); name != "" {
		return name
	}
	endsIn := func(long, short string) bool {
		return len(short) > 2 && strings.HasSuffix(strings.ToLower(long), strings.ToLower(short))
	}
	for _, name := range names {
		if endsIn(name, key) || endsIn(key, name) {
			return name
		}
	}
	return ""
}

// homes lists the shallowest paths at which a kind has a field of this name. A name with many homes suggests none.
func homes(kind, name string) []string {
	const few = 2
	var paths []string
	schema()[kind].walk("", func(path string, f *field) {
		if strings.EqualFold(f.name, name) {
			paths = append(paths, path)
		}
	})
	depth := func(path string) int { return strings.Count(path, ".") }
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(depth(a), depth(b)) })
	if deeper := slices.IndexFunc(paths, func(path string) bool { return depth(path) > depth(paths[0]) }); deeper >= 0 {
		paths = paths[:deeper]
	}
	if len(paths) > few {
		return nil
	}
	return paths
}

// Suggest returns the end of a message that offers what word is most likely a slip for, or "".
func Suggest(word string, candidates []string) string { return didYouMean(nearest(word, candidates)) }

// nearest returns the candidate that word is most likely a slip for, or "".
func nearest(word string, candidates []string) string {
	best, limit := "", min(2, len(word)/3)
	for _, candidate := range candidates {
		if len(word) > len(candidate)+limit {
			continue
		}
		if d := distance(strings.ToLower(word), strings.ToLower(candidate)); d <= limit {
			best, limit = candidate, d-1
		}
	}
	return best
}

// distance counts the insertions, deletions, substitutions and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	var older, old []int
	for i := range len(a) + 1 {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = old[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(older[j-2], old[j], row[j-1])
			default:
				row[j] = 1 + min(old[j-1], old[j], row[j-1])
			}
		}
		older, old = old, row
	}
	return old[len(b)]
}

// didYouMean returns the end of a message that offers the guesses that are not empty.
func didYouMean(guesses ...string) string {
	guesses = slices.DeleteFunc(guesses, func(guess string) bool { return guess == "" })
	if len(guesses) == 0 {
		return ""
	}
	return "; did you mean " + strings.Join(guesses, " or ") + "?"
}
