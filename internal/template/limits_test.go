package template

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestRunawayTemplatesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{{ range 9999999 }}a long line{{ end }}`:                            "more than 4 MiB",
		`{{ repeat 99999999999 "x" | len }}`:                                 "more than 4 MiB",
		`{{ repeat 9999 "x\n" | indent 9999 | len }}`:                        "more than 4 MiB",
		`{{ randBytes 99999999999 | len }}`:                                  "more than 4 MiB",
		`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`:    "without end",
		`{{ range 101 }}[{{ end }}a{{ range 101 }}]{{ end }}`:                "levels deep",
		`a: {{ repeat 2 "x" }}{{ nindent 0 "b: 1" }}{{ randAlpha 0 | trim}}`: "<nil>",
	} {
		if _, err := (Renderer{FormatYAML: true}).Render(templateFile(t, text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestRenderingIsWatched(t *testing.T) {
	holding := func(size int) func() (string, error) {
		return func() (string, error) {
			held := make([]byte, size)
			<-t.Context().Done()
			return string(held[:1]), nil
		}
	}
	if _, err := watched(time.Millisecond, maxMemory, holding(1)); !strings.Contains(fmt.Sprint(err), "more than 1ms") {
		t.Errorf("with no end, got %v", err)
	}
	runtime.GC()
	if _, err := watched(time.Minute, 1<<20, holding(32<<20)); !strings.Contains(fmt.Sprint(err), "1 MiB of memory") {
		t.Errorf("with too much memory, got %v", err)
	}
}
