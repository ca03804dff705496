package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var (
	// A script is a line of a code block, with those that continue it. A mention is in backquotes, and may be a fragment.
	scriptLine = regexp.MustCompile(`(?m)^ {4,}(?:.*[|\\]\n)*.*`)
	fenced     = regexp.MustCompile("(?ms)^```(?:sh|bash|shell|console)?\n(.*?)^```$|^```\\w+\n.*?^```$")
	mention    = regexp.MustCompile("`(?:sudo -E )?(?:bin/)?prusik ([^`]+)`")
	invocation = regexp.MustCompile(`^(?:\$ )?(?:(?:\w+=\S*|sudo|-E) +)*(?:\S*bin/)?prusik ([^>]+)`)
	decoration = regexp.MustCompile(`\s#.*|\[[^]]*]|\\\n|['"]`)
	separator  = regexp.MustCompile(`&&|;|\|`)
)

// needNoCluster are run for real. `create cluster` is run without --yes, so it only stores the manifest.
var needNoCluster = []string{
	"check", "completion bash", "completion fish", "completion zsh", "create", "create cluster", "get clusters", "get instancegroups",
	"replace", "toolbox schema", "toolbox template", "upgrade cluster", "version",
}

func TestTheCommandsInTheManual(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	top, _ := filepath.Glob("../../*.md")
	var parsed, ran int
	for _, page := range append(top, pages...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			term := newReader(t)
			for _, c := range commandsOf(string(text)) {
				cmd, err := parseCommand(c.args, c.fragment)
				if parsed++; err != nil {
					t.Errorf("prusik %s: %v", strings.Join(c.args, " "), err)
					continue
				}
				name := strings.TrimPrefix(cmd.CommandPath(), "prusik ")
				if c.fragment || !slices.Contains(needNoCluster, name) {
					continue
				}
				if ran++; name == "create cluster" {
					c.args = slices.DeleteFunc(c.args, func(arg string) bool { return arg == "--yes" })
				}
				term.stdin = term.run(0, strings.Join(c.args, " ")) // for the next of a pipeline
			}
		})
	}
	if parsed < 50 || ran < 5 {
		t.Errorf("only %d commands were found, and %d run", parsed, ran)
	}
}

func TestAStaleCommandIsNoticed(t *testing.T) {
	const page = "Run `prusik update clusters`, `prusik upgrade cluster\n--to 1.34.3` or `prusik get pods all`.\n\n" +
		"    sudo -E prusik restore cluster --yes  # no backup\n    cat x |\n      bin/prusik logs > y\n\n```sh\nprusik rollback cluster --soak long\n```\n"
	commands := commandsOf(page)
	if len(commands) != 6 {
		t.Errorf("found %v", commands)
	}
	for _, c := range commands {
		if _, err := parseCommand(c.args, c.fragment); err == nil {
			t.Errorf("%q was accepted", c.args)
		}
	}
}

func TestTheFirstStepsInTheHelp(t *testing.T) {
	for line := range strings.Lines(decoration.ReplaceAllString(firstSteps, "")) {
		if _, err := parseCommand(strings.Fields(line)[1:], false); err != nil {
			t.Errorf("%q: %v", line, err)
		}
	}
}

// newReader returns a terminal that has the files which the manual speaks of, and a cluster in kubectl's context.
func newReader(t *testing.T) *terminal {
	term := newTerminal(t)
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"cluster.yaml": shop, "cluster.tmpl": strings.ReplaceAll(shop, "shop.k8s.local", "{{ .clusterName }}"), "prod.yaml": "tier: prod", "parts/none": "",
		os.Getenv("KUBECONFIG"): "{current-context: shop, contexts: [{name: shop, context: {cluster: shop.k8s.local}}]}",
	} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	term.run(0, "create -f cluster.yaml")
	return term
}

type shownCommand struct {
	args     []string
	fragment bool
}

func commandsOf(page string) (commands []shownCommand) {
	page = fenced.ReplaceAllStringFunc(page, func(block string) string {
		return "    " + strings.ReplaceAll(fenced.FindStringSubmatch(block)[1], "\n", "\n    ")
	})
	for _, script := range scriptLine.FindAllString(page, -1) {
		for _, command := range separator.Split(decoration.ReplaceAllString(script, ""), -1) {
			if m := invocation.FindStringSubmatch(strings.TrimSpace(command)); m != nil {
				commands = append(commands, shownCommand{args: strings.Fields(m[1])})
			}
		}
	}
	for _, m := range mention.FindAllStringSubmatch(page, -1) {
		if args := strings.Fields(decoration.ReplaceAllString(m[1], "")); args[0] != "COMMAND" {
			commands = append(commands, shownCommand{args, true})
		}
	}
	return commands
}

// parseCommand does what cobra does before it runs a command. A fragment may lack arguments, flags and a last value.
func parseCommand(args []string, fragment bool) (*cobra.Command, error) {
	root := Commands()
	root.InitDefaultVersionFlag()
	cmd, rest, err := root.Find(args)
	if err != nil {
		return nil, err
	}
	cmd.InitDefaultHelpFlag()
	err = cmd.ParseFlags(rest)
	if _, valueless := errors.AsType[*pflag.ValueRequiredError](err); err != nil && (!fragment || !valueless) {
		return nil, err
	}
	rest = cmd.Flags().Args()
	switch {
	case len(rest) > 0 && cmd.HasAvailableSubCommands() && !cmd.Flags().Changed("filename") && !strings.Contains(rest[0], "."):
		return nil, fmt.Errorf("%s has no command %q", cmd.CommandPath(), rest[0])
	case !fragment:
		return cmd, errors.Join(cmd.ValidateArgs(rest), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
	case len(rest) > 0:
		return cmd, cmd.ValidateArgs(rest)
	}
	return cmd, nil
}
