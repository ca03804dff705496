package e2e

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// TestEverySecurityClaimNamesATest keeps the threat model's table true.
func TestEverySecurityClaimNamesATest(t *testing.T) {
	var sources strings.Builder
	for _, tree := range []fs.FS{os.DirFS(".."), os.DirFS("../../internal")} {
		check(fs.WalkDir(tree, ".", func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, "_test.go") {
				sources.Write(must(fs.ReadFile(tree, path)))
			}
			return err
		}))
	}
	named := regexp.MustCompile("`((?:Test|Fuzz)\\w+)`").FindAllStringSubmatch(string(must(os.ReadFile("../../docs/security.md"))), -1)
	if len(named) == 0 {
		t.Error("the page names no test")
	}
	for _, name := range named {
		if !strings.Contains(sources.String(), "func "+name[1]+"(") {
			t.Errorf("there is no %s", name[1])
		}
	}
}
