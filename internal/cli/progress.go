package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/progress"
)

// streaming is the value of -o on a command that does long work.
type streaming struct{ *app }

func (streaming) String() string { return "" }
func (streaming) Type() string   { return "format" }

// Set gives standard output to the stream. What is meant for people goes on to standard error.
func (s streaming) Set(value string) error {
	if format(value) != asJSON {
		return errors.New("use json, or leave the flag out for text")
	}
	if s.stream == nil {
		s.stream, s.out = progress.NewStream(s.out), s.errOut
	}
	return nil
}

func (a *app) streamFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(streaming{a}, "output", "o", "json, for one event a line, ending with the outcome")
}

func (a *app) tell(e progress.Event) {
	if a.out.Hang(e.Label(), e.Text); a.stream != nil {
		a.stream.Event(e)
	}
}

func (a *app) watch(ctx context.Context, s progress.Status) {
	switch {
	case a.stream != nil:
		a.stream.Status(s)
	case ctx.Err() != nil: // the next interrupt ends the process, which would leave the panel on the screen
		a.out.Unpin()
	default:
		s.Show(a.out)
	}
}

// outcomeOf names how a command has ended.
func outcomeOf(cmd *cobra.Command, status int) string {
	yes := cmd.Flags().Lookup("yes")
	switch {
	case status == exitRolledBack:
		return "rolled back"
	case status == exitPaused:
		return "paused"
	case status != 0:
		return "failed"
	case yes != nil && yes.Value.String() == "false":
		return "previewed"
	}
	return "finished"
}
