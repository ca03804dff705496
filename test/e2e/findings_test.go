package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/harness"
)

// run runs a subtest on the same cluster. Each leaves the cluster as it found it, so after a failure the rest do not run.
func (c *cluster) run(name string, test func(c *cluster)) {
	c.Helper()
	if !c.Run(name, func(t *testing.T) {
		sub := *c
		sub.T = t
		test(&sub)
	}) {
		c.FailNow()
	}
}

// findings runs check or doctor, and sees that its exit status follows from what it has found.
func (c *cluster) findings(command string) finding.List {
	c.Helper()
	output, err := c.Command(c.Context(), append(strings.Fields(command), "-o", "json")...).Output()
	var report struct{ Findings finding.List }
	if json.Unmarshal(output, &report) != nil {
		c.Fatalf("prusik %s: %#v\n%s", command, err, output)
	}
	if want := min(len(report.Findings.Errors()), 1); harness.ExitStatus(err) != want {
		c.Fatalf("prusik %s exited with %v, want %d:\n%s", command, err, want, output)
	}
	return report.Findings
}

// finds wants a finding with these texts among those of a command.
func (c *cluster) finds(command string, severity finding.Severity, code finding.Code, texts ...string) {
	c.Helper()
	found := c.findings(command)
	if !slices.ContainsFunc(found, func(f finding.Finding) bool { return f.Code == code && f.Severity == severity && says(f, texts) }) {
		c.Fatalf("prusik %s has no %s %s with %q:\n%+v", command, severity, code, texts, found)
	}
}

func says(f finding.Finding, texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(fmt.Sprint(f), text) })
}

// diagnosed waits for the doctor's first finding to be this one, and wants no other error beside it.
func (c *cluster) diagnosed(code finding.Code, texts ...string) {
	c.Helper()
	var found finding.List
	for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(200 * time.Millisecond) {
		if found = c.findings("doctor cluster"); len(found.Errors()) == 1 && found[0].Code == code && says(found[0], texts) {
			c.Logf("diagnosed after %.1f s: %+v", time.Since(began).Seconds(), found[0])
			return
		}
	}
	c.Fatalf("want one error, %s with %q:\n%+v", code, texts, found)
}

// TestEveryFailureClassNamesATest keeps the manual's table true.
func TestEveryFailureClassNamesATest(t *testing.T) {
	var sources string
	for _, path := range must(filepath.Glob("../*/*_test.go")) {
		sources += string(must(os.ReadFile(path)))
	}
	rows := regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|.*\\| `(Test\\w+)/?([\\w-]*)` \\|$").FindAllStringSubmatch(string(must(os.ReadFile("../../docs/failures.md"))), -1)
	if len(rows) != 30 {
		t.Errorf("the table has %d classes", len(rows))
	}
	for _, row := range rows {
		if !strings.Contains(sources, "func "+row[2]+"(") || row[3] != "" && !strings.Contains(sources, `run("`+row[3]+`"`) {
			t.Errorf("%s: there is no test %s/%s", row[1], row[2], row[3])
		}
	}
}
