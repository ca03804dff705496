package cli

import (
	"bufio"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/manifest"
)

// rollFlags are shared by the commands that replace instances.
type rollFlags struct {
	cmd *cobra.Command
	cluster.RollOptions
	yes, interactive bool
	roles            []string
}

// addPace adds the flags that any roll takes.
func (f *rollFlags) addPace(cmd *cobra.Command) {
	f.cmd = cmd
	flags := cmd.Flags()
	flags.SetNormalizeFunc(oldSpellings)
	yesFlag(cmd, &f.yes)
	accessFlags(cmd, &f.Access)
	flags.BoolVar(&f.CloudOnly, "cloudonly", false, "do without the Kubernetes API: nodes are not drained")
	flags.StringArrayVar(&f.Probes, "probe", nil, "URL that must keep answering below 400, or the roll is undone")
	flags.Duration("soak", 0, "how long a new control plane, and then the canaries, must stay healthy (default 5s on local)")
	flags.Duration("validation-timeout", 0, "longest wait for an instance to boot or join (default 2m on local)")
	flags.Duration("drain-timeout", 0, "longest wait for a node to drain, after which the roll pauses (default 15m)")
	idleFlags(cmd, noEffect, "a roll waits for conditions, not for time; see --soak", "control-plane-interval= node-interval= bastion-interval= post-drain-delay= validate-count=")
	idleFlags(cmd, noEffect, "a roll never goes on past a failure", "fail-on-drain-error fail-on-validate-error")
	idleFlags(cmd, noEffect, "a roll's own credential outlasts it", "admin")
}

// addSelection adds the flags that say what to replace.
func (f *rollFlags) addSelection(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.Force, "force", false, "replace instances even if they are up to date")
	flags.StringSliceVar(&f.Groups, "instance-group", nil, "only these groups")
	flags.StringSliceVar(&f.roles, "instance-group-roles", nil, "only groups with these roles")
	flags.BoolVarP(&f.interactive, "interactive", "i", false, "replace one instance of a group at a time, and ask after each")
}

func (a *app) rollOptions(f *rollFlags) (cluster.RollOptions, error) {
	o, flags := f.RollOptions, f.cmd.Flags()
	var errs []error
	for name, into := range map[string]**time.Duration{"soak": &o.Soak, "validation-timeout": &o.Timeout, "drain-timeout": &o.Drain} {
		if d, _ := flags.GetDuration(name); flags.Changed(name) {
			if *into = &d; d == 0 && name != "soak" {
				errs = append(errs, fmt.Errorf("--%s cannot be %s", name, d))
			}
		}
	}
	for _, text := range f.roles {
		role, err := manifest.ParseRole(text)
		o.Roles, errs = append(o.Roles, role), append(errs, err)
	}
	for _, probe := range o.Probes {
		if u, err := url.Parse(probe); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
			errs = append(errs, fmt.Errorf("--probe %q is not an http or https URL", probe))
		} else if u.User != nil {
			errs = append(errs, fmt.Errorf("--probe %s has a login, which the roll's journal would keep: give a URL that needs none", u.Host))
		}
	}
	if f.interactive {
		o.Confirm = a.asker()
	}
	return o, errors.Join(errs...)
}

func (a *app) asker() func(instance string) bool {
	answers, always := bufio.NewScanner(a.in), false
	return func(instance string) bool {
		if always {
			return true
		}
		a.out.Unpin() // until the roll goes on
		a.sayf("%s is replaced. Continue? (Y)es, (N)o, (A)lways yes: [Y]", instance)
		if !answers.Scan() {
			return false
		}
		answer := strings.ToLower(strings.TrimSpace(answers.Text()))
		always = strings.HasPrefix(answer, "a")
		return always || answer == "" || strings.HasPrefix(answer, "y")
	}
}
