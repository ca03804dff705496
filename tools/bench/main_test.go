package main

import (
	"strings"
	"testing"
)

func TestAPatternThatMatchesNoSectionIsRefused(t *testing.T) {
	if err := run(t.Context(), "absent", "nothing"); err == nil || !strings.Contains(err.Error(), "upgrade, undo") {
		t.Errorf("got %v", err)
	}
}
