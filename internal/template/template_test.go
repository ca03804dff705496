package template

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func templateFile(t *testing.T, text string) []string {
	path := filepath.Join(t.TempDir(), "t.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{path}
}

func TestAValueLeftEmptyIsMissing(t *testing.T) {
	r := Renderer{Values: map[string]any{"image": nil}, FailOnMissing: true}
	if _, err := r.Render(templateFile(t, "a: 1\nimage: {{ .image }}")); !strings.Contains(fmt.Sprint(err), `empty, after "image: "`) {
		t.Errorf("got %v", err)
	}
	if _, err := r.Render(templateFile(t, "{{ .size }}")); !strings.Contains(fmt.Sprint(err), `"size"; set it with --values`) {
		t.Errorf("got %v", err)
	}
	if got, err := r.Render(templateFile(t, `{{ .image | default "a" }}`)); got != "a\n" {
		t.Errorf("with a default, got %q and error %v", got, err)
	}
}

func TestAnEmptyFolderIsNoTemplate(t *testing.T) {
	if _, err := (Renderer{}).Render([]string{t.TempDir()}); !strings.Contains(fmt.Sprint(err), "there is no file in") {
		t.Errorf("got %v", err)
	}
}
