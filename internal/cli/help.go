package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/screen"
)

const firstSteps = `  prusik create cluster dev.k8s.local --node-count 2 --yes   # local, as root
  prusik validate cluster --wait 5m
  prusik upgrade cluster --yes
  prusik reconcile cluster --yes
  prusik delete cluster dev.k8s.local --yes`

// addGroup adds commands under a heading of the help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
	}
	root.AddCommand(commands...)
}

// help is cobra's, folded to the terminal.
func (a *app) help(cmd *cobra.Command, _ []string) {
	section := func(title, body string) {
		if a.say("\n" + a.out.Paint(screen.Bold, title+":")); body != "" {
			a.say(strings.TrimRight(body, "\n"))
		}
	}
	a.out.Hang("", strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short)))
	section("Usage", "  "+strings.Join(usages(cmd), "\n  "))
	if len(cmd.Aliases) > 0 {
		section("Aliases", "  "+cmd.NameAndAliases())
	}
	if cmd.HasExample() {
		section("Examples", cmd.Example)
	}
	rest := "Commands"
	if len(cmd.Groups()) > 0 {
		rest = "Other"
	}
	for _, group := range append(slices.Clone(cmd.Groups()), &cobra.Group{Title: rest}) {
		listed := slices.DeleteFunc(slices.Clone(cmd.Commands()), func(c *cobra.Command) bool { return c.GroupID != group.ID || !c.IsAvailableCommand() })
		if len(listed) > 0 {
			section(group.Title, "")
		}
		for _, c := range listed {
			a.out.Hang(fmt.Sprintf("  %-*s  ", c.NamePadding(), c.Name()), c.Short)
		}
	}
	if cmd.HasAvailableLocalFlags() {
		section("Flags", cmd.LocalFlags().FlagUsagesWrapped(a.out.Width()))
	}
	if cmd.HasAvailableInheritedFlags() {
		section("Global Flags", cmd.InheritedFlags().FlagUsagesWrapped(a.out.Width()))
	}
	if cmd.HasAvailableSubCommands() {
		a.sayf("\n`%s COMMAND --help` says more.", cmd.CommandPath())
	}
}

// usages returns the ways to call a command.
func usages(cmd *cobra.Command) []string {
	withNoun := cmd.CommandPath() + " COMMAND [flags]"
	switch {
	case !cmd.HasAvailableSubCommands():
		return []string{cmd.UseLine()}
	case cmd.Use == cmd.Name():
		return []string{withNoun}
	}
	return []string{cmd.UseLine(), withNoun}
}
