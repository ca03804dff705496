package input

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTextHasOneEncoding(t *testing.T) {
	for _, saved := range []string{"é: 1", "\ufeffé: 1", "\xff\xfe\xe9\x00:\x00 \x001\x00", "\xfe\xff\x00\xe9\x00:\x00 \x001"} {
		if got, err := Text(strings.NewReader(saved), MaxFile); string(got) != "é: 1" || err != nil {
			t.Errorf("%q is read as %q, with error %v", saved, got, err)
		}
	}
}

func TestSizeLimit(t *testing.T) {
	if _, err := Bytes(rand.Reader, MaxFile); !strings.Contains(fmt.Sprint(err), "larger than 4 MiB") {
		t.Errorf("endless input gave %v", err)
	}
	path := filepath.Join(t.TempDir(), "five")
	if err := os.WriteFile(path, []byte("12345"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := File(path, 5); string(got) != "12345" || err != nil {
		t.Errorf("a file at the limit gave %q, %v", got, err)
	}
	if _, err := File(path, 4); !strings.HasPrefix(fmt.Sprint(err), path+": it is larger") {
		t.Errorf("a file past the limit gave %v", err)
	}
}

func TestYAMLLimits(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + "x" + strings.Repeat("]", depth) }
	megabyte := strings.Repeat("x", 1<<20)
	bomb := "a0: &a0 [x, x]\n"
	for i := range 80 {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	for name, c := range map[string]struct{ text, want string }{
		"deep":              {nested(maxDepth), ""},
		"too deep":          {"\n" + nested(maxDepth+1), "line 2: " + tooDeep},
		"past the parser's": {nested(20_000), tooDeep},
		"a cycle":           {"a: &a {<<: *a}", tooDeep},
		"aliases":           {bomb, "more than 1000000 values"},
		"aliases of text":   {"- &a " + megabyte + strings.Repeat("\n- *a", 40), tooMuch},
		"documents":         {strings.Repeat("---\n", maxDocuments), ""},
		"too many":          {strings.Repeat("---\n", maxDocuments+1), tooMany},
		"large documents":   {strings.Repeat("--- "+megabyte+"\n", 5), ""},
		"too large":         {strings.Repeat("- "+megabyte+"\n", 5), tooLarge},
		"bad syntax":        {"a: [", ""},
	} {
		if err := CheckYAML([]byte(c.text)); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}
