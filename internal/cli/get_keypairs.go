package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/pki"
)

type keypairRow struct {
	Name          string    `json:"name"`
	ID            string    `json:"id"`
	Distrusted    time.Time `json:"distrustTimestamp,omitzero"`
	IsPrimary     bool      `json:"isPrimary,omitempty"`
	Subject       string    `json:"subject"`
	Issuer        string    `json:"issuer"`
	IsCA          bool      `json:"isCA,omitempty"`
	NotBefore     time.Time `json:"notBefore"`
	NotAfter      time.Time `json:"notAfter"`
	HasPrivateKey bool      `json:"hasPrivateKey,omitempty"`
}

func (a *app) getKeypairsCommand(output *format) *cobra.Command {
	var distrusted bool
	cmd := a.onNamed("keypairs [KEYSET...]", "Show keypairs", func(ctx context.Context, c *cluster.Cluster, names []string) error {
		sets, err := c.Keysets(ctx)
		if err != nil {
			return err
		}
		if names, err = chosen(names, sets, "keyset"); err != nil {
			return err
		}
		var rows []keypairRow
		for _, name := range names {
			for _, pair := range sets[name].Pairs {
				if cert := pki.Parse(pair.Certificate); distrusted || pair.Trusted() {
					rows = append(rows, keypairRow{
						Name: name, ID: pair.ID, Distrusted: pair.Distrusted, IsPrimary: pair.ID == sets[name].Primary, HasPrivateKey: pair.Key != "",
						Subject: cert.Subject.String(), Issuer: cert.Issuer.String(), IsCA: cert.IsCA, NotBefore: cert.NotBefore, NotAfter: cert.NotAfter,
					})
				}
			}
		}
		header := "NAME ID ISSUED EXPIRES PRIMARY HASPRIVATE"
		if distrusted {
			header = "NAME ID ISSUED EXPIRES DISTRUSTED PRIMARY HASPRIVATE"
		}
		return list(a, *output, rows, header, func(r keypairRow) []string { return r.columns(distrusted) })
	})
	cmd.Aliases = []string{"keypair"}
	cmd.Flags().BoolVar(&distrusted, "distrusted", false, "also show those that are distrusted")
	return cmd
}

func (r keypairRow) columns(withDistrust bool) []string {
	star := map[bool]string{true: "*"}
	columns := []string{r.Name, r.ID, r.NotBefore.Format(time.DateOnly), r.NotAfter.Format(time.DateOnly)}
	if withDistrust {
		columns = append(columns, map[bool]string{false: r.Distrusted.Format(time.DateOnly)}[r.Distrusted.IsZero()])
	}
	return append(columns, star[r.IsPrimary], star[r.HasPrivateKey])
}

// chosen returns the names that were asked for, which must all exist, or else all that there are.
func chosen[T any](asked []string, all map[string]T, kind string) ([]string, error) {
	for _, name := range asked {
		if _, exists := all[name]; !exists {
			return nil, fmt.Errorf("there is no %s %q: leave the name out to list those that exist", kind, name)
		}
	}
	if len(asked) == 0 {
		return slices.Sorted(maps.Keys(all)), nil
	}
	return asked, nil
}
