package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/pki"
)

func (a *app) rotateCommand() *cobra.Command {
	var f rollFlags
	cmd := &cobra.Command{Use: "keypair [KEYSET|all]", Short: "Replace an authority, by default " + pki.KubernetesCA + ", in three rolls", Args: cobra.MaximumNArgs(1)}
	cmd.Long = cmd.Short + ".\n\n" + exitStatuses
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		names, err := keysetsNamed(append(args, pki.KubernetesCA)[0])
		if err != nil {
			return err
		}
		o, err := a.rollOptions(&f)
		if err != nil {
			return err
		}
		c, err := a.open(ctx, nil)
		if err != nil {
			return err
		}
		return lockedIf(ctx, f.yes, c, "rotate keypair", func() error {
			open, err := c.Rotation(ctx)
			if err != nil {
				return err
			}
			if open != nil {
				names = slices.Sorted(maps.Keys(open.Pairs))
				a.prose("The rotation of %s was interrupted, and resumes where it is to %s.", strings.Join(names, ", "), open.Phase)
			}
			if a.describeRotation(names); !f.yes {
				a.say("\nMust specify --yes to rotate.")
				return nil
			}
			err = c.Rotate(ctx, names, func() error {
				if c.State.Rolling() == nil {
					if _, err := c.Update(ctx, o.Access, func(*cluster.Update) {}); err != nil {
						return err
					}
				}
				return a.roll(ctx, c, o)
			})
			if err != nil {
				return fmt.Errorf("%w\nThe same command resumes the rotation", err)
			}
			a.sayf("\nRotated %s.", strings.Join(names, ", "))
			return nil
		})
	}
	f.addPace(cmd)
	a.streamFlag(cmd)
	a.waiveFlag(cmd)
	return cmd
}

func (a *app) describeRotation(names []string) {
	a.sayf("Rotate %s in three rolls: %s, %s, %s.", strings.Join(names, ", "), pki.Created, pki.Promoted, pki.Distrusted)
	if slices.Contains(names, pki.KubernetesCA) {
		a.prose("Client certificates from before stop working in the third. Your own kubeconfig is renewed; others must be exported again.")
	}
	if slices.Contains(names, pki.ServiceAccount) {
		a.prose("Tokens from before stop working in the third. Pods have new ones by then; those in Secrets or outside the cluster must be made again.")
	}
}
