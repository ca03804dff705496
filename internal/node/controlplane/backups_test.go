package controlplane

import (
	"slices"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
)

func TestBackupsThinOutWithAge(t *testing.T) {
	const day = 24 * time.Hour
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	beforeRoll := start.Add(20*day+time.Minute).Format(control.BackupTimeLayout) + "-roll"
	ids, now := []string{beforeRoll}, start
	for ; now.Before(start.Add(100 * day)); now = now.Add(backupEvery) {
		ids = append(ids, now.Format(control.BackupTimeLayout))
	}
	slices.Sort(ids)
	old := expired(ids, now, backupDays)
	kept := slices.DeleteFunc(ids, func(id string) bool { _, found := slices.BinarySearch(old, id); return found })

	if want := 96 + 6*24 + 83 + 1; len(kept) < want-2 || len(kept) > want+2 || !slices.Contains(kept, beforeRoll) {
		t.Errorf("kept %d backups, want about %d, with the one before the roll", len(kept), want)
	}
	if again := expired(kept, now, backupDays); len(again) > 0 {
		t.Errorf("a second pass removes %v", again)
	}
	if left := len(kept) - len(expired(kept, now.Add(1000*day), backupDays)); left != 10 {
		t.Errorf("after a long stop %d backups are left, want 10", left)
	}
}
