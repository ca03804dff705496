// Package cli is prusik's command line: flags in, tables and lines out. The work is done in package cluster.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/progress"
	"github.com/prusik-k8s/prusik/internal/screen"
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
	in                  interruptible
	out, errOut         *screen.Output
	state, name, config string
	waive               []finding.Code
	// shown holds the findings that have been printed.
	shown map[string]bool
	// understood says that the command line has been parsed and accepted.
	understood bool
	// stream is set by -o json on long work.
	stream *progress.Stream
}

// Run runs a command line and returns its exit status.
func Run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	klog.SetLogger(logr.Discard()) // client-go logs every retry, of errors that it also returns
	a := newApp(ctx, in, out, errOut)
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(asset.WithNotice(ctx, a.noteDownload))
	a.out.Unpin()
	status, failure := 0, ""
	if err != nil {
		exit, _ := errors.AsType[exitError](err)
		status, failure = cmp.Or(exit.status, 1), a.explain(cmd, err)
		a.errOut.Hang("", a.errOut.Paint(screen.Red, "Error:")+" "+failure)
	}
	if a.stream != nil {
		a.stream.End(outcomeOf(cmd, status), status, failure)
	}
	return status
}

// Commands returns the command tree, from which the manual pages and completions are made.
func Commands() *cobra.Command {
	return newApp(context.Background(), os.Stdin, os.Stdout, os.Stderr).rootCommand()
}

func newApp(ctx context.Context, in io.Reader, out, errOut io.Writer) *app {
	a := &app{in: interruptible{ctx, in}, shown: map[string]bool{}}
	a.out, a.errOut = screen.Open(out, errOut)
	return a
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "prusik",
		Short:         "Create, upgrade and repair Kubernetes clusters. An upgrade finishes, or undoes itself and says why.",
		Example:       firstSteps,
		Version:       ownVersion(),
		SilenceErrors: true, SilenceUsage: true,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.state, "state", "", "state store, file://DIR or s3://BUCKET (default $PRUSIK_STATE_STORE, $KOPS_STATE_STORE, or your state folder)")
	flags.StringVar(&a.name, "name", os.Getenv("KOPS_CLUSTER_NAME"), "name of the cluster (default $KOPS_CLUSTER_NAME, or that of kubectl's context)")
	a.kopsGlobals(root)
	create, toolbox := a.createCommand(), a.toolboxCommand()
	create.AddCommand(a.createKeypairCommand(), a.createSecretCommand(), a.createSSHKeyCommand())
	toolbox.AddCommand(
		unsupported("instance-selector", "list the machine types in mixedInstancesPolicy"), unsupported("addons", "list the channel in spec.addons"),
		unsupported("enroll", "every node is an instance of a group"), unsupported("clusterapi", "prusik has no use for Cluster API"),
	)
	asTyped := verb("rolling", "", verb("update", "Replace the instances that are out of date", a.rollCommand()))
	helpers := verb("helpers", "", a.kubectlAuthCommand())
	asTyped.Hidden, helpers.Hidden = true, true
	addGroup(root, "Define and run", create, a.getCommand(), a.editCommand(), a.replaceCommand(), a.deleteCommand(),
		verb("update", "Apply the manifest to the cloud, and stage what would change instances", a.updateCommand()),
		verb("export", "Export a kubeconfig", a.exportCommand()),
	)
	addGroup(root, "Upgrade and undo", a.checkCommand(), a.rehearseCommand(),
		verb("upgrade", "Raise the manifest's Kubernetes version", a.upgradeCommand()),
		verb("rolling-update", "Replace the instances that are out of date", a.rollCommand()),
		verb("reconcile", "Update, then roll", a.reconcileCommand()),
		verb("rollback", "Undo a roll, or what is staged", a.rollbackCommand()),
		verb("restore", "Restore etcd from a backup", a.restoreCommand()),
	)
	addGroup(root, "Diagnose", a.logsCommand(),
		verb("validate", "Check that a cluster is healthy", a.validateCommand()),
		verb("doctor", "Find why a cluster is not healthy", a.doctorCommand()),
	)
	addGroup(root, "Keys",
		verb("rotate", "Replace an authority, through guarded rolls", a.rotateCommand()),
		verb("promote", "Make a keypair the one that signs", a.promoteCommand()),
		verb("distrust", "Stop trusting keypairs", a.distrustCommand()),
		verb("trust", "Trust keypairs again", a.trustCommand()),
	)
	addGroup(root, "Coming from kops",
		verb("import", "Copy a cluster from kops's state store", a.importCommand()),
		verb("cutover", "Start the workloads of a cluster that was restored from kops", a.cutoverCommand()),
	)
	root.AddCommand(asTyped, helpers, toolbox, a.versionCommand())
	root.SetHelpFunc(a.help)
	root.SetIn(a.in)
	root.SetOut(a.out)
	root.SetErr(a.errOut)
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error {
		_, _, err := root.Find(topic)
		return err
	}
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	requireNoun(completion, "bash")
	return root
}

// verb groups commands.
func verb(name, short string, nouns ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short}
	cmd.AddCommand(nouns...)
	requireNoun(cmd, nouns[0].Name())
	return cmd
}

// requireNoun makes a command fail without a known noun, so that a typo in a script is not taken for success.
func requireNoun(cmd *cobra.Command, example string) {
	cmd.Args, cmd.RunE = noUnknownNoun, func(*cobra.Command, []string) error {
		return fmt.Errorf("a noun must follow %s, as in `prusik %[1]s %s`", cmd.Name(), example)
	}
}

func (a *app) say(line string) { fmt.Fprintln(a.out, line) }

func (a *app) sayf(format string, args ...any) { a.say(fmt.Sprintf(format, args...)) }

// prose is sayf for sentences, which a terminal gets folded.
func (a *app) prose(format string, args ...any) { a.out.Hang("", fmt.Sprintf(format, args...)) }

func (a *app) warn(line string) { a.errOut.Hang("", line) }

func (a *app) notef(format string, args ...any) {
	a.errOut.Hang("", "Note: "+fmt.Sprintf(format, args...))
}

func (a *app) noteDownload(download asset.Asset) {
	a.notef("downloading %s into the asset cache", download)
}
