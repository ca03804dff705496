package cli

import (
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/prusik-k8s/prusik/internal/cluster"
)

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestDataThatCannotBeWrittenIsAFailure(t *testing.T) {
	newTerminal(t).run(0, "create cluster a.k8s.local")
	for _, format := range []string{"json", "yaml"} {
		if Run(t.Context(), []string{"get", "a.k8s.local", "-o", format}, nil, fullDisk{}, io.Discard) == 0 {
			t.Errorf("the %s was lost without a word", format)
		}
	}
}

func TestARowIsOneLine(t *testing.T) {
	var out strings.Builder
	newApp(t.Context(), nil, &out, io.Discard).table("ID CAUSE", [][]string{{"1", "first\n\tsecond"}})
	if want := "ID\tCAUSE\n1\tfirst  second\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}

func TestAnInstanceMayHaveNoAddressYet(t *testing.T) {
	if got := describeInstance(cluster.Instance{}).InternalIP; got != "" {
		t.Errorf("got %q", got)
	}
}
