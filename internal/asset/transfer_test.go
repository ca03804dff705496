package asset

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestImportTakesOnlyWhatWasExported(t *testing.T) {
	from, to := &Cache{Dir: t.TempDir()}, &Cache{Dir: t.TempDir()}
	a, err := from.Add("images", "1", "amd64", func(dir string) error {
		_ = os.Mkdir(filepath.Join(dir, "blobs"), 0o755)
		return os.WriteFile(filepath.Join(dir, "blobs", "layer"), []byte("genuine"), 0o644)
	})
	var archive bytes.Buffer
	if err != nil || from.Export(a, &archive) != nil {
		t.Fatal("exporting failed", err)
	}
	tampered := bytes.Replace(archive.Bytes(), []byte("genuine"), []byte("spoiled"), 1)
	if err := to.Import(t.Context(), a, bytes.NewReader(tampered)); err == nil || to.has(a) {
		t.Errorf("a tampered archive gave %v", err)
	}
	if err := to.Import(t.Context(), a, &archive); err != nil || !to.has(a) {
		t.Errorf("the archive gave %v", err)
	}
}
