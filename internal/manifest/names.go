package manifest

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// matcher compiles pattern on first use, to keep the work out of start-up.
func matcher(pattern string) func(string) bool {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	return func(text string) bool { return compiled().MatchString(text) }
}

var (
	isDNSLabel    = matcher(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)
	isLabelWord   = matcher(`^[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$`)
	isVersion     = matcher(`^v?\d+\.\d+(\.\d+(-[\w.]+)?)?$|^https?://`)
	isFullVersion = matcher(`^\d+\.\d+\.\d+`)
	// What templates leave behind: VPC_ID, <name>, $NAME, ${name} and {{ .name }}.
	isPlaceholder = matcher(`^[A-Z]+(_[A-Z0-9]+)+(/|$)|^<.+>$|\$[A-Z{]|\{\{`)
)

var regionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+`) })

// regionOf returns the start of a zone's name up to its first number, which suits us-gov-west-1a and the local zone
// us-west-2-lax-1a alike, or "" if there is none.
func regionOf(zone string) string {
	return regionPattern().FindString(zone)
}

// The limits of RFC 1035, which Kubernetes also applies to labels.
const (
	maxName  = 253
	maxLabel = 63
)

// checkName accepts only names that are safe in host names and file paths.
func checkName(name string) error {
	for label := range strings.SplitSeq(name, ".") {
		if !isDNSLabel(label) {
			return fmt.Errorf("%q is not a DNS name: use lower-case letters and digits, with - or . between them", name)
		}
		if len(label) > maxLabel || len(name) > maxName {
			return fmt.Errorf("%q is too long: use at most %d characters, and %d between dots", name, maxName, maxLabel)
		}
	}
	return nil
}

// checkLabel applies Kubernetes's rules for a label or a taint. A kubelet that is given a bad one does not start.
func checkLabel(key, value string) error {
	const rule = "use at most 63 letters and digits, with - _ or . between them"
	valid := func(word string) bool { return isLabelWord(word) && len(word) <= maxLabel }
	word := key
	if prefix, rest, ok := strings.Cut(key, "/"); ok && checkName(prefix) == nil {
		word = rest
	}
	if !valid(word) {
		return fmt.Errorf("%q is not a valid key: after an optional DNS name and /, %s", key, rule)
	}
	if value != "" && !valid(value) {
		return fmt.Errorf("%q is not a valid value: %s", value, rule)
	}
	return nil
}

func checkVersion(text string) error {
	if !isVersion(text) {
		return fmt.Errorf("%q is not a version such as 1.34.3", text)
	}
	return nil
}
