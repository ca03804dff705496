package finding

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	// fatal matches the line with which a kernel, a Go program or a Kubernetes component gives up.
	fatal = regexp.MustCompile(`^(Error|panic): |^F\d{4} |unknown flag|(?i:kernel panic)|"command failed"`)
	// logHeader is klog's severity, time, thread and source line, which differ at every attempt.
	logHeader = regexp.MustCompile(`^[IWEF]\d{4} [\d:.]+ +\d+ \S+\] `)
)

// LastWords picks the line of a console or a program's output that most likely says why it ended.
func LastWords(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	last := lines[len(lines)-1]
	for _, line := range lines {
		if fatal.MatchString(line) {
			last = line
		}
	}
	return fmt.Sprintf("%.600s", logHeader.ReplaceAllString(strings.TrimSpace(last), ""))
}
