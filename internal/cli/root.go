// Package cli is prusik's command line: flags in, tables and lines out. The work is done in package cluster.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/store"
)

// The exit statuses beyond 0, for success, and 1, for anything that was refused or failed.
const (
	exitRolledBack = 4
	exitPaused     = 5
)

// exitError is an error with an exit status of its own.
type exitError struct {
	error
	status int
	// why is the cause, without the advice that follows it.
	why string
}

// app is what all commands share.
type app struct {
	in          io.Reader
	out, errOut io.Writer
	state, name string
	waive       []finding.Code
	// shown holds the findings that have been printed.
	shown map[string]bool
}

// Run runs a command line and returns its exit status.
func Run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	klog.SetLogger(logr.Discard()) // client-go logs every retry, of errors that it also returns
	a := &app{in: in, out: out, errOut: errOut, shown: map[string]bool{}}
	root := &cobra.Command{
		Use:           "prusik",
		Short:         "Create, upgrade and repair Kubernetes clusters. An upgrade finishes, or undoes itself and says why.",
		SilenceErrors: true, SilenceUsage: true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.state, "state", "", "state store, file://DIR or s3://BUCKET (default $PRUSIK_STATE_STORE, $KOPS_STATE_STORE, or your state folder)")
	flags.StringVar(&a.name, "name", os.Getenv("KOPS_CLUSTER_NAME"), "name of the cluster (default $KOPS_CLUSTER_NAME, or that of kubectl's context)")
	flags.IntP("v", "v", 0, "accepted for kops's sake")
	_ = flags.MarkHidden("v")
	root.AddCommand(
		a.createCommand(), a.getCommand(), a.editCommand(), a.replaceCommand(), a.deleteCommand(),
		verb("update", "Apply the manifest to the cloud, and stage what would change instances", a.updateCommand()),
		verb("upgrade", "Raise the manifest's Kubernetes version", a.upgradeCommand()),
		verb("rolling-update", "Replace the instances that are out of date", a.rollCommand()),
		verb("reconcile", "Update, then roll", a.reconcileCommand()),
		verb("rollback", "Undo a roll, or what is staged", a.rollbackCommand()),
		verb("restore", "Restore etcd from a backup", a.restoreCommand()),
		verb("validate", "Check that a cluster is healthy", a.validateCommand()),
		verb("doctor", "Find why a cluster is not healthy", a.doctorCommand()),
		a.toolboxCommand(), a.checkCommand(), a.rehearseCommand(), a.logsCommand(),
		verb("export", "Export a kubeconfig", a.exportCommand()),
		a.versionCommand(),
	)
	root.SetArgs(args)
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(errOut)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(errOut, "Error:", err)
	exit, _ := errors.AsType[exitError](err)
	return cmp.Or(exit.status, 1)
}

// verb groups commands. Without a known noun it fails, so that a typo in a script is not taken for success.
func verb(name, short string, nouns ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		return fmt.Errorf("a noun must follow %s, as in `prusik %[1]s %s`", name, nouns[0].Name())
	}}
	cmd.AddCommand(nouns...)
	return cmd
}

// onCluster makes a command that takes the cluster's name as its one optional argument.
func (a *app) onCluster(use, short string, run func(context.Context, *cluster.Cluster) error) *cobra.Command {
	return &cobra.Command{Use: use + " [CLUSTER]", Short: short, Args: cobra.MaximumNArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
		c, err := a.open(cmd.Context(), args)
		if err != nil {
			return err
		}
		return run(cmd.Context(), c)
	}}
}

func (a *app) store(ctx context.Context) (*store.Store, error) {
	url := cmp.Or(a.state, os.Getenv("PRUSIK_STATE_STORE"), os.Getenv("KOPS_STATE_STORE"))
	if url == "" {
		dir := os.Getenv("XDG_STATE_HOME")
		if dir == "" {
			home, err := os.UserHomeDir()
			if err != nil {
				return nil, fmt.Errorf("set --state or PRUSIK_STATE_STORE: %w", err)
			}
			dir = filepath.Join(home, ".local", "state")
		}
		url = "file://" + dir
	}
	return store.Open(ctx, url)
}

// givenName returns the cluster that the command line names, which may be none.
func (a *app) givenName(args []string) (string, error) {
	if len(args) == 0 {
		return a.name, nil
	}
	if a.name != "" && a.name != args[0] {
		return "", fmt.Errorf("the argument names cluster %s, but --name or KOPS_CLUSTER_NAME names %s", args[0], a.name)
	}
	return args[0], nil
}

// requiredName is for the commands that must never guess.
func (a *app) requiredName(args []string) (string, error) {
	name, err := a.givenName(args)
	if err == nil && name == "" {
		return "", errNoName
	}
	return name, err
}

var errNoName = errors.New("--name is required")

// open opens the cluster that the command line names, or else the one that kubectl points at.
func (a *app) open(ctx context.Context, args []string) (*cluster.Cluster, error) {
	name, err := a.givenName(args)
	if err != nil {
		return nil, err
	}
	if name == "" {
		if name = cluster.CurrentContext(); name == "" {
			return nil, errNoName
		}
		fmt.Fprintf(a.errOut, "Using cluster from kubectl context: %s\n\n", name)
	}
	s, err := a.store(ctx)
	if err != nil {
		return nil, err
	}
	return a.openIn(ctx, s, name)
}

func (a *app) openIn(ctx context.Context, s *store.Store, name string) (*cluster.Cluster, error) {
	warn := func(line string) { fmt.Fprintln(a.errOut, line) }
	return cluster.Open(ctx, s, name, cluster.Operator{Say: a.say, Warn: warn, Show: a.show, Waive: a.waive})
}

func (a *app) say(line string) { fmt.Fprintln(a.out, line) }

func (a *app) sayf(format string, args ...any) { a.say(fmt.Sprintf(format, args...)) }

func (a *app) notef(format string, args ...any) { fmt.Fprintf(a.errOut, "Note: "+format+"\n", args...) }
