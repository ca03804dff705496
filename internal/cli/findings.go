package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/screen"
)

// waivers is the value of --waive.
type waivers struct {
	codes    *[]finding.Code
	applying bool
}

func (waivers) String() string { return "" }
func (waivers) Type() string   { return "codes" }

func (w waivers) Set(value string) error {
	for text := range strings.SplitSeq(value, ",") {
		code, err := finding.ParseWaivable(text, w.applying)
		if err != nil {
			return err
		}
		*w.codes = append(*w.codes, code)
	}
	return nil
}

func (a *app) waiveFlag(cmd *cobra.Command) {
	cmd.Flags().Var(waivers{codes: &a.waive, applying: true}, "waive", "go ahead in spite of the findings with these codes; the waiver is recorded")
}

// conclude prints the findings of check or doctor, and fails if any is an error.
func (a *app) conclude(f format, found finding.List, clean string) error {
	if f != asTable {
		report := struct {
			Findings finding.List `json:"findings"`
		}{append(finding.List{}, found...)}
		if err := printData(a, f, report); err != nil {
			return err
		}
	} else if printFindings(a.out, found); len(found.Errors()) == 0 {
		a.say(clean)
	}
	switch errs := found.Errors(); len(errs) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("found %s: its fix is above", errs[0].Code)
	default:
		return fmt.Errorf("found %d errors, of which the first is %s: their fixes are above", len(errs), errs[0].Code)
	}
}

// show prints the findings of a check that is part of another command, each once.
func (a *app) show(found finding.List) {
	printFindings(a.errOut, found.Where(func(f finding.Finding) bool {
		key := fmt.Sprint(f.Severity, f.Code, f.Subject)
		fresh := !a.shown[key]
		if a.shown[key] = true; fresh && a.stream != nil {
			a.stream.Finding(f)
		}
		return fresh
	}))
}

// refuse makes a preview fail as the command itself would.
func (a *app) refuse(found finding.List) error {
	a.show(found)
	return cluster.Refusal(found)
}

func printFindings(out *screen.Output, found finding.List) {
	for _, f := range found {
		label := string(f.Severity)
		if f.Waived {
			label = "waived"
		}
		style := map[string]screen.Style{string(finding.Error): screen.Red, string(finding.Warning): screen.Yellow}[label]
		out.Hang("", fmt.Sprintf("%s %s: %s", out.Paint(style, strings.ToUpper(label)), out.Paint(screen.Bold, string(f.Code)), f.Subject))
		out.Hang("  ", f.Message)
		for _, part := range [][2]string{{"Evidence", f.Evidence}, {"Explains", strings.Join(f.Consequences, "\n")}, {"Fix", f.Fix}} {
			if part[1] != "" {
				out.Hang(fmt.Sprintf("  %-9s ", part[0]+":"), part[1])
			}
		}
		fmt.Fprintln(out)
	}
}
