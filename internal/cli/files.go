package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/input"
	"github.com/prusik-k8s/prusik/internal/manifest"
)

// fromFiles makes a command that takes manifests with -f. Arguments after it are more files,
// which is what a shell makes of -f *.yaml.
func fromFiles(use, short string, run func(ctx context.Context, files []string) error) *cobra.Command {
	var files []string
	cmd := &cobra.Command{Use: use + " -f FILE...", Short: short, Args: cobra.ArbitraryArgs, RunE: func(cmd *cobra.Command, args []string) error {
		switch {
		case len(files) > 0:
			return run(cmd.Context(), append(files, args...))
		case len(args) > 0:
			return fmt.Errorf("%w\nFiles are given with -f, and `%s --help` lists the commands", noUnknownNoun(cmd, args), cmd.CommandPath())
		}
		return fmt.Errorf("give a manifest with -f FILE, or see `%s --help`", cmd.CommandPath())
	}}
	cmd.Flags().StringSliceVarP(&files, "filename", "f", nil, "manifest file, or - for standard input")
	return cmd
}

// readFile is how every command reads a user's file, or with - standard input.
func (a *app) readFile(file string) ([]byte, error) {
	path := strings.TrimPrefix(file, "file://")
	switch {
	case file == "-":
		text, err := input.Text(a.in, input.MaxFile)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", stdinName, err)
		}
		return text, nil
	case strings.Contains(path, "://"):
		return nil, errors.New("give files, not URLs; download it, and pipe it in with - for the file's name")
	}
	return input.File(fromHome(path), input.MaxFile)
}

const stdinName = "stdin"

// decodeFiles returns whatever could be decoded, with the errors of all the files.
func (a *app) decodeFiles(files []string) (*manifest.Objects, error) {
	all := &manifest.Objects{}
	var errs []error
	for _, file := range files {
		data, err := a.readFile(file)
		if errors.Is(err, syscall.EISDIR) {
			err = fmt.Errorf("%s is a folder; give its files, as in -f %s", file, filepath.Join(file, "*.yaml"))
		}
		if file == "-" {
			file = stdinName
		}
		if err == nil {
			var objects *manifest.Objects
			objects, err = manifest.Decode(file, data)
			all.Append(objects)
		}
		errs = append(errs, err)
	}
	return all, errors.Join(errs...)
}

// storeObjects stores all of the objects or none, and lists them.
func (a *app) storeObjects(ctx context.Context, objects *manifest.Objects, decodeErr error, mode manifest.Mode) error {
	s, err := a.store(ctx)
	if err != nil {
		return err
	}
	if err := cluster.Store(ctx, s, objects, decodeErr, mode); err != nil {
		return fmt.Errorf("nothing was stored:\n%w", err)
	}
	done := "Replaced"
	if mode == manifest.Create {
		done = "Created"
	}
	for _, object := range objects.All() {
		a.sayf("%s %s/%s", done, strings.ToLower(object.Kind()), object.Name())
	}
	for _, name := range objects.ClusterNames() {
		set, _, err := s.Manifest(ctx, name)
		if err != nil {
			return fmt.Errorf("reading back what was stored: %w", err)
		}
		a.noteRefusals(set, objects)
	}
	return nil
}

// noteRefusals names the fields of objects that can be stored, but not applied.
func (a *app) noteRefusals(set *manifest.Set, objects *manifest.Objects) {
	for _, notice := range set.Unhonoured() {
		isAbout := func(object manifest.Object) bool { return notice.Object == object.Kind()+"/"+object.Name() }
		if notice.Refuse && slices.ContainsFunc(objects.All(), isAbout) {
			a.notef("update cluster will refuse %s", notice)
		}
	}
}

func (a *app) suggestUpdate(objects *manifest.Objects) {
	for _, name := range objects.ClusterNames() {
		a.sayf("\nTo deploy these resources, run: prusik update cluster --name %s --yes", name)
	}
}
