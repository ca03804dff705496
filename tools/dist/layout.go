package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/prusik-k8s/prusik/internal/cli"
)

const module = "github.com/prusik-k8s/prusik"

// agents are the programs that instances run.
var agents = []string{"prusik-node", "prusik-probe"}

// layOut writes an installation below prefix. Archives, packages and `make install` all hold this tree.
// It must be called in the checkout's root.
func (r release) layOut(target platform, prefix string) error {
	t := &tree{root: prefix}
	// prusik looks for the agents beside itself, or in linux-ARCH if they are not of its own platform.
	t.copy("lib/prusik/prusik", filepath.Join(r.programs(target), "prusik"), 0o755)
	for _, p := range r.platforms("linux") {
		dir := "lib/prusik/"
		if p != target {
			dir += p.String() + "/"
		}
		for _, agent := range agents {
			t.copy(dir+agent, filepath.Join(r.programs(p), agent), 0o755)
		}
	}
	t.link("bin/prusik", "../lib/prusik/prusik")

	manual, _ := filepath.Glob("docs/*")
	for _, name := range append(manual, "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "LICENSE") {
		if info, err := os.Stat(name); err != nil || !info.IsDir() {
			t.copy("share/doc/prusik/"+name, name, 0o644)
		}
	}
	root := cli.Commands()
	t.write("share/bash-completion/completions/prusik", 0o644, func(w io.Writer) error { return root.GenBashCompletionV2(w, true) })
	t.write("share/zsh/site-functions/_prusik", 0o644, root.GenZshCompletion)
	t.write("share/fish/vendor_completions.d/prusik.fish", 0o644, func(w io.Writer) error { return root.GenFishCompletion(w, true) })
	r.manPages(t, root)
	return t.err
}

func (r release) manPages(t *tree, cmd *cobra.Command) {
	cmd.DisableAutoGenTag = true
	name := strings.ReplaceAll(cmd.CommandPath(), " ", "-")
	t.write("share/man/man1/"+name+".1.gz", 0o644, func(w io.Writer) error {
		packed := gzip.NewWriter(w)
		return errors.Join(doc.GenMan(cmd, &doc.GenManHeader{Source: "prusik " + r.version, Manual: "prusik"}, packed), packed.Close())
	})
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			r.manPages(t, sub)
		}
	}
}

// tree writes files below a root, until one fails. Each appears by a rename, so a prusik that runs is not disturbed.
type tree struct {
	root string
	err  error
}

func (t *tree) put(name string, create func(path string) error) {
	path := filepath.Join(t.root, name)
	if t.err == nil {
		t.err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if t.err == nil {
		t.err = create(path)
	}
}

func (t *tree) write(name string, mode fs.FileMode, fill func(io.Writer) error) {
	t.put(name, func(path string) error {
		var content bytes.Buffer
		if err := fill(&content); err != nil {
			return err
		}
		return renameio.WriteFile(path, content.Bytes(), mode, renameio.WithTempDir(filepath.Dir(path)))
	})
}

func (t *tree) copy(name, from string, mode fs.FileMode) {
	t.write(name, mode, func(w io.Writer) error {
		content, err := os.ReadFile(from)
		if err == nil {
			_, err = w.Write(content)
		}
		return err
	})
}

func (t *tree) link(name, target string) {
	t.put(name, func(path string) error { return renameio.Symlink(target, path) })
}
