// Package template renders Go templates of manifests, with the values and functions that kops's have.
package template

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/prusik-k8s/prusik/internal/channel"
	"github.com/prusik-k8s/prusik/internal/input"
)

const separator = "---\n"

// Renderer holds what all templates of one run share.
type Renderer struct {
	Values map[string]any
	// Snippets are files or folders. A template includes a snippet by the name of its file.
	Snippets      []string
	FailOnMissing bool
	// FormatYAML rewrites each document with sorted keys and no comments, and drops the empty ones.
	FormatYAML bool
	// Channel is called only by templates that use a channel function.
	Channel func() (*channel.Channel, error)
	// Offline forbids the one function that would use the network.
	Offline bool
}

// Render renders the templates in files or folders, in order, as one stream of YAML documents.
func (r Renderer) Render(paths []string) (string, error) {
	templates, err := readAll(paths)
	if err != nil {
		return "", fmt.Errorf("reading the templates: %w", err)
	}
	if len(templates) == 0 {
		return "", fmt.Errorf("there is no file in %s: name a folder of templates, or one of them", strings.Join(paths, ", "))
	}
	snippets, err := readAll(r.Snippets)
	if err != nil {
		return "", fmt.Errorf("reading the snippets: %w", err)
	}
	return watched(maxTime, maxMemory, func() (string, error) { return r.renderAll(templates, snippets) })
}

func (r Renderer) renderAll(templates, snippets []file) (string, error) {
	var documents []string
	for _, f := range templates {
		text, err := r.render(f, snippets)
		if err != nil {
			return "", err
		}
		if r.FormatYAML {
			if text, err = format(text); err != nil {
				return "", fmt.Errorf("formatting what %s renders to: %w", f.path, err)
			}
		}
		if text != "" {
			documents = append(documents, strings.TrimSuffix(text, "\n")+"\n")
		}
	}
	return strings.Join(documents, separator), nil
}

func (r Renderer) render(f file, snippets []file) (string, error) {
	// A snippet's name has no slash, so this one differs from all of them.
	t := template.New(filepath.Dir(f.path) + "/" + filepath.Base(f.path))
	t.Funcs(r.functions(t))
	if r.FailOnMissing {
		t.Option("missingkey=error")
	}
	if _, err := t.Parse(f.text); err != nil {
		return "", err
	}
	for _, snippet := range snippets {
		if _, err := t.New(filepath.Base(snippet.path)).Parse(snippet.text); err != nil {
			return "", err
		}
	}
	var out output
	err := t.Execute(&out, r.Values)
	if errors.Is(err, errTooLong) {
		err = fmt.Errorf("%s: %w", f.path, errTooLong)
	} else if err != nil && strings.Contains(err.Error(), "map has no entry for key") { // text/template gives this no type
		err = fmt.Errorf("%w; set it with --values or --set", err)
	}
	// missingkey=error does not cover a key that is there with nothing after it.
	if before, _, found := strings.Cut(out.String(), "<no value>"); found && err == nil && r.FailOnMissing {
		err = fmt.Errorf("%s prints a value that is empty, after %q: set it, or give it a default", f.path, before[strings.LastIndex(before, "\n")+1:])
	}
	return out.String(), err
}

func format(text string) (string, error) {
	if err := input.CheckYAML([]byte(text)); err != nil {
		return "", err
	}
	var documents []string
	reader := kubeyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text)))
	for number := 1; ; number++ {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return strings.Join(documents, separator), nil
		}
		var object map[string]any
		if err == nil {
			err = yaml.Unmarshal(document, &object)
		}
		if err == nil {
			document, err = yaml.Marshal(object)
		}
		if err != nil {
			return "", fmt.Errorf("document %d: %w", number, err)
		}
		if len(object) > 0 {
			documents = append(documents, string(document))
		}
	}
}

type file struct{ path, text string }

// readAll reads files, and all the files below folders in the order of their names.
func readAll(paths []string) ([]file, error) {
	var files []file
	size := 0
	for _, root := range paths {
		if info, err := os.Stat(root); err == nil && info.IsDir() {
			root += "/" // or a link to a folder would not be followed
		}
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := input.File(path, input.MaxFile)
			if size += len(data); size > input.MaxFile {
				return fmt.Errorf("with %s they are larger than %d MiB together; keep other files out of their folder", path, input.MaxFile>>20)
			}
			files = append(files, file{path, string(data)})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}
