package bundle

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

// shortest keeps words such as "true" or "/bin/sh", which scripts are full of, from being struck out everywhere.
const shortest = 8

// patterns match the secrets that nobody has told us of. The first group stays.
var patterns = []*regexp.Regexp{
	regexp.MustCompile(`(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|$)`),
	regexp.MustCompile(`()eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`),
	regexp.MustCompile(`(://)[^/\s@]+@`),
	regexp.MustCompile(`(Bearer |Basic |X-Amz-Signature=|X-Amz-Security-Token=|X-Amz-Credential=)[\w+/=%.~-]{8,}`),
	regexp.MustCompile(`((?:password|PASSWORD|Password|secret|SECRET|Secret|token|TOKEN|Token|_KEY)=\\?"?)[^\s"\\&]+`),
	// As in a dockerconfig or an encryptionconfig, of which a program may print one value.
	regexp.MustCompile(`("(?:auth|password|identitytoken|secret|token)\\?": ?\\?")[^"\\]+`),
}

// Redactor returns a function that strikes out these secrets, each line by itself, and whatever looks like one.
func Redactor(secrets []string) func(text string) string {
	var lines []string
	for _, secret := range secrets {
		for line := range strings.Lines(secret) {
			// The marks around a key stay, so that the patterns find the keys that are not known.
			if line = strings.TrimSpace(line); len(line) >= shortest && !strings.HasPrefix(line, "-----") {
				quoted, _ := json.Marshal(line)
				lines = append(lines, line, string(quoted[1:len(quoted)-1]))
			}
		}
	}
	slices.SortFunc(lines, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	var pairs []string
	for _, line := range slices.Compact(lines) {
		pairs = append(pairs, line, manifest.Redacted)
	}
	known := strings.NewReplacer(pairs...)
	return func(text string) string {
		text = known.Replace(text)
		for _, pattern := range patterns {
			text = pattern.ReplaceAllString(text, "${1}"+manifest.Redacted)
		}
		return text
	}
}
