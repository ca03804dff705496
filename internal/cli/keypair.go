package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/pki"
)

func keysetsNamed(name string) ([]string, error) {
	switch {
	case name == "all":
		return pki.Used, nil
	case slices.Contains(pki.Used, name):
		return []string{name}, nil
	}
	return nil, fmt.Errorf("prusik uses no keyset %q: choose all, %s", name, strings.Join(pki.Used, ", "))
}

// onKeysets makes a command that changes one keyset or all. change returns the lines to print once that is stored.
func (a *app) onKeysets(use, short string, args cobra.PositionalArgs, change func(c *cluster.Cluster, name string, set *pki.Keyset, ids []string) ([]string, error)) *cobra.Command {
	return &cobra.Command{Use: "keypair " + use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		names, err := keysetsNamed(args[0])
		if err != nil {
			return err
		}
		if len(names) > 1 && len(args) > 1 {
			return errors.New("name one keyset in order to give a keypair")
		}
		c, err := a.open(cmd.Context(), nil)
		if err != nil {
			return err
		}
		var lines []string
		err = c.ChangeKeys(cmd.Context(), func(ring *pki.Keyring) error {
			for _, name := range names {
				more, err := change(c, name, ring.Sets[name], args[1:])
				if err != nil {
					return fmt.Errorf("keyset %s: %w", name, err)
				}
				lines = append(lines, more...)
			}
			return nil
		})
		if err == nil && lines == nil {
			a.say("No keypair needs to be changed.")
		} else if err == nil {
			a.sayf("%s\n\nIt reaches instances with: prusik reconcile cluster %s --yes", strings.Join(lines, "\n"), c.Name)
		}
		return err
	}}
}

func (a *app) createKeypairCommand() *cobra.Command {
	var certFile, keyFile string
	var primary bool
	cmd := a.onKeysets("KEYSET|all", "Add a keypair, which is trusted and signs nothing yet", cobra.ExactArgs(1),
		func(c *cluster.Cluster, name string, set *pki.Keyset, _ []string) ([]string, error) {
			pair, err := a.readKeypair(name, certFile, keyFile)
			if err != nil {
				return nil, err
			}
			if primary && !c.Applied() { // nothing has been signed yet, so it need not follow another
				*set = pki.Keyset{Pairs: []pki.Keypair{pair}}
			} else if err = set.Add(pair); err != nil {
				return nil, err
			}
			if primary {
				err = set.Promote(pair.ID)
			}
			return []string{"Created " + name + " " + pair.ID}, err
		})
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if args[0] == "all" && (certFile != "" || keyFile != "" || primary) {
			return errors.New("--cert, --key and --primary are for one keyset")
		}
		return nil
	}
	cmd.Flags().StringVar(&certFile, "cert", "", "file with a certificate of your own")
	cmd.Flags().StringVar(&keyFile, "key", "", "file with its private key")
	cmd.Flags().BoolVar(&primary, "primary", false, "sign with it at once, which only a new cluster can")
	return cmd
}

func (a *app) readKeypair(keyset, certFile, keyFile string) (pki.Keypair, error) {
	if certFile == "" && keyFile == "" {
		return pki.Generate(keyset)
	}
	var pair pki.Pair
	for into, file := range map[*string]string{&pair.Certificate: certFile, &pair.Key: keyFile} {
		text, err := a.readFile(file)
		if *into = string(text); err != nil && file != "" {
			return pki.Keypair{}, err
		}
	}
	return pki.Adopt(keyset, pair)
}

func (a *app) promoteCommand() *cobra.Command {
	return a.onKeysets("KEYSET [ID]|all", "Make a keypair the one that signs; by default the newest", cobra.RangeArgs(1, 2),
		func(_ *cluster.Cluster, name string, set *pki.Keyset, ids []string) ([]string, error) {
			id := append(ids, set.Successor())[0]
			if id == "" {
				return nil, nil
			}
			return []string{"Promoted " + name + " " + id}, set.Promote(id)
		})
}

func (a *app) distrustCommand() *cobra.Command {
	return a.onKeysets("KEYSET [ID...]|all", "Stop trusting keypairs; by default those older than the primary", cobra.MinimumNArgs(1),
		func(_ *cluster.Cluster, name string, set *pki.Keyset, ids []string) ([]string, error) {
			if len(ids) == 0 {
				ids = set.Predecessors()
			}
			return markKeypairs(set, ids, time.Now(), "Distrusted "+name)
		})
}

func (a *app) trustCommand() *cobra.Command {
	return a.onKeysets("KEYSET ID...", "Trust keypairs again", cobra.MinimumNArgs(2),
		func(_ *cluster.Cluster, name string, set *pki.Keyset, ids []string) ([]string, error) {
			return markKeypairs(set, ids, time.Time{}, "Trusted "+name)
		})
}

func markKeypairs(set *pki.Keyset, ids []string, distrusted time.Time, done string) (lines []string, err error) {
	for _, id := range ids {
		lines, err = append(lines, done+" "+id), errors.Join(err, set.Distrust(id, distrusted))
	}
	return lines, err
}
