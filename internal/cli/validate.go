package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/cluster"
)

type validateFlags struct {
	access         cluster.Access
	wait, interval time.Duration
	count          int
	output         format
}

func (a *app) validateCommand() *cobra.Command {
	var f validateFlags
	var output *format
	cmd := a.onCluster("cluster", "Check instances, nodes, critical pods, etcd, the API's name, DNS and certificates", func(ctx context.Context, c *cluster.Cluster) error {
		if f.count > 1 && f.wait == 0 {
			return errors.New("--count needs --wait")
		}
		f.output = *output
		f.access.UseKubeconfig = f.access.UseKubeconfig || f.access.Kubeconfig != ""
		return a.validate(ctx, c, f)
	})
	output = formatFlag(cmd.Flags(), asTable)
	accessFlags(cmd, &f.access)
	cmd.Flags().StringVar(&f.access.Kubeconfig, "kubeconfig", "", "use the credential in this file")
	cmd.Flags().DurationVar(&f.wait, "wait", 0, "keep trying for this long")
	cmd.Flags().DurationVar(&f.interval, "interval", 0, "least time between attempts")
	cmd.Flags().IntVar(&f.count, "count", 0, "passes in a row that are needed")
	return cmd
}

// validate prints only the last attempt, and meanwhile says now and then what it waits for.
func (a *app) validate(ctx context.Context, c *cluster.Cluster, f validateFlags) error {
	validator, err := c.Validator(ctx, f.access)
	if err != nil {
		return err
	}
	deadline, spoke := time.Now().Add(f.wait), time.Now()
	for passes := 0; ; {
		began := time.Now()
		result, err := validator.Validate(ctx)
		problem := err
		if passes++; err == nil && len(result.Failures) > 0 {
			problem = errors.New(result.Failures[0].Message)
		}
		if problem != nil {
			passes = 0
		}
		if passed := passes >= max(f.count, 1); passed || time.Now().Add(f.interval).After(deadline) {
			if err == nil && !passed {
				validator.Explain(ctx, result)
			}
			return a.concludeValidation(c, f, result, err, passed)
		}
		if problem != nil && time.Since(spoke) > 10*time.Second {
			spoke = time.Now()
			fmt.Fprintln(a.errOut, "Not ready yet:", problem)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("validation was stopped: %w", context.Cause(ctx))
		case <-time.After(max(f.interval, 2*c.Tick(), min(time.Since(began), 10*time.Second))): // a large cluster is not kept busy with our lists
		}
	}
}

func (a *app) concludeValidation(c *cluster.Cluster, f validateFlags, result *cluster.Validation, err error, passed bool) error {
	if err != nil {
		return fmt.Errorf("validation failed: unexpected error during validation: %w", err)
	}
	if f.output == asTable {
		a.printValidation(c, result)
	} else if err := printData(a, f.output, result); err != nil {
		return err
	}
	askDoctor := fmt.Sprintf("`prusik doctor cluster %s` looks for the cause.", c.Name)
	switch {
	case passed:
		return nil
	case result.APIError != nil:
		return fmt.Errorf("validation failed: unexpected error during validation: %w\n%s", result.APIError, askDoctor)
	case f.wait > 0:
		return errors.New("validation failed: wait time exceeded during validation\n" + askDoctor)
	}
	return errors.New("validation failed: cluster not yet healthy\nWait for it with --wait 10m. " + askDoctor)
}

func (a *app) printValidation(c *cluster.Cluster, result *cluster.Validation) {
	var groups, nodes, failures [][]string
	for _, g := range c.Set.Groups {
		groups = append(groups, append(groupColumns(g), strings.Join(g.Spec.Subnets, ",")))
	}
	for _, node := range result.Nodes {
		nodes = append(nodes, []string{node.Name, node.Role, node.Status})
	}
	for _, failure := range result.Failures {
		failures = append(failures, []string{failure.Kind, failure.Name, failure.Message})
	}
	a.sayf("Validating cluster %s\n\nINSTANCE GROUPS", c.Name)
	a.table("NAME ROLE MACHINETYPE MIN MAX SUBNETS", groups)
	a.say("\nNODE STATUS")
	a.table("NAME ROLE READY", nodes)
	if failures == nil {
		a.show(result.Findings)
		a.sayf("\nYour cluster %s is ready", c.Name)
		return
	}
	a.say("\nVALIDATION ERRORS")
	a.table("KIND NAME MESSAGE", failures)
	if a.say(""); len(result.Findings) > 0 {
		a.say("DIAGNOSIS")
		printFindings(a.out, result.Findings)
	}
	a.say("Validation Failed")
}
