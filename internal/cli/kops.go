package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"github.com/prusik-k8s/prusik/internal/input"
)

// traceFrom is the verbosity from which kops and kubectl, too, log their calls.
const traceFrom = 6

// kopsGlobals adds the flags that every command of kops takes.
func (a *app) kopsGlobals(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.config, "config", "", "YAML file with kops_state_store (default ~/.kops.yaml, or ~/.kops/config)")
	verbosity := flags.IntP("v", "v", 0, "from 6, log every cloud and API call, without secrets")
	for _, name := range strings.Fields("log_dir log_file log_file_max_size log_backtrace_at stderrthreshold vmodule") {
		flags.String(name, "", "")
		_ = flags.MarkHidden(name)
	}
	for _, name := range strings.Fields("logtostderr alsologtostderr add_dir_header one_output skip_headers skip_log_headers") {
		flags.Bool(name, false, "")
		_ = flags.MarkHidden(name)
	}
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		// cobra would check these only later, when a mistake in them could not be told from a failure.
		if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), noNegativeTimes(cmd.Flags())); err != nil {
			return err
		}
		a.understood = true
		level := slog.LevelWarn
		if *verbosity >= traceFrom {
			level = slog.LevelDebug
		}
		slog.SetDefault(slog.New(slog.NewTextHandler(a.errOut, &slog.HandlerOptions{Level: level})))
		return a.answerIdleFlags(cmd.Flags())
	}
	if filepath.Base(os.Args[0]) == "kops" { // help and completion follow the name that was typed
		root.Use = "kops"
	}
}

// configuredStore returns the state store that kops's configuration file names, or "".
func (a *app) configuredStore() string {
	home, _ := os.UserHomeDir()
	files := []string{filepath.Join(home, ".kops.yaml"), filepath.Join(home, ".kops", "config")}
	if a.config != "" {
		files = []string{a.config}
	}
	for _, file := range files {
		text, err := a.readFile(file)
		if errors.Is(err, os.ErrNotExist) && a.config == "" {
			continue
		}
		var config struct {
			Store string `json:"kops_state_store"` // in any letter case
		}
		if err = cmp.Or(err, input.CheckYAML(text)); err == nil {
			err = yaml.Unmarshal(text, &config)
		}
		if err != nil {
			a.notef("%s is not used: %v", file, err)
		}
		return config.Store
	}
	return ""
}

// The annotations of a flag that prusik has no use for. Their value is the reason.
const (
	noEffect = "prusik.io/no-effect"
	refused  = "prusik.io/refused"
)

// idleFlags adds flags of kops's that have no effect, or that are refused since ignoring them would do more than
// was asked. A name that ends with = takes a value.
func idleFlags(cmd *cobra.Command, verdict, reason, names string) {
	for name := range strings.FieldsSeq(names) {
		name, valued := strings.CutSuffix(name, "=")
		cmd.Flags().String(name, "", "")
		flag := cmd.Flags().Lookup(name)
		if flag.Hidden, flag.Annotations = true, map[string][]string{verdict: {reason}}; !valued {
			flag.NoOptDefVal = "true"
		}
	}
}

func (a *app) answerIdleFlags(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		for _, reason := range flag.Annotations[noEffect] {
			a.notef("--%s has no effect: %s", flag.Name, reason)
		}
		for _, reason := range flag.Annotations[refused] {
			err = errors.Join(err, fmt.Errorf("--%s is not supported: %s", flag.Name, reason))
		}
	})
	return err
}

// unsupported is a command of kops's that prusik lacks.
func unsupported(name, instead string) *cobra.Command {
	return &cobra.Command{Use: name, Hidden: true, DisableFlagParsing: true, RunE: func(cmd *cobra.Command, _ []string) error {
		return fmt.Errorf("`%s` is not supported: %s", cmd.CommandPath(), instead)
	}}
}
