package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/channel"
	"github.com/prusik-k8s/prusik/internal/cluster"
	"github.com/prusik-k8s/prusik/internal/safefile"
	"github.com/prusik-k8s/prusik/internal/template"
)

type templateFlags struct {
	template.Renderer
	templates, values, set, setString []string
	channel, configValue, out         string
}

func (a *app) templateCommand() *cobra.Command {
	var f templateFlags
	cmd := &cobra.Command{Use: "template [CLUSTER]", Short: "Render manifests from Go templates", Args: cobra.MaximumNArgs(1)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.renderTemplates(cmd.Context(), args, f) }
	flags := cmd.Flags()
	flags.SetNormalizeFunc(a.renamed(func(name string) string { return map[string]string{"output": "out"}[name] }))
	flags.StringSliceVar(&f.templates, "template", nil, "template, or folder of templates")
	flags.StringSliceVar(&f.values, "values", nil, "YAML file of values, or folder of such files")
	flags.StringArrayVar(&f.set, "set", nil, "set values, as in a.b=1,c={x,y}")
	flags.StringArrayVar(&f.setString, "set-string", nil, "set values as text")
	flags.StringSliceVar(&f.Snippets, "snippets", nil, "folder of snippets to include")
	flags.StringVar(&f.channel, "channel", "stable", "name, URL or file of the channel for the Channel functions")
	flags.StringVar(&f.configValue, "config-value", "", "print this value and render nothing")
	flags.StringVar(&f.out, "out", "", "file to write (default: standard output)")
	flags.BoolVar(&f.FailOnMissing, "fail-on-missing", true, "fail if a template uses a value that is not set")
	flags.BoolVar(&f.FormatYAML, "format-yaml", false, "rewrite the result with sorted keys and no comments")
	return cmd
}

func (a *app) renderTemplates(ctx context.Context, args []string, f templateFlags) (err error) {
	if f.Values, err = a.templateValues(args, f); err != nil {
		return err
	}
	if f.configValue != "" {
		if value := f.Values[f.configValue]; value != nil {
			a.say(fmt.Sprint(value))
		} else {
			a.say("null")
		}
		return nil
	}
	if len(f.templates) == 0 {
		return errors.New("--template is required")
	}
	cache, err := asset.DefaultCache()
	if err != nil {
		return err
	}
	f.Offline, f.Snippets = cache.Offline, allFromHome(f.Snippets)
	f.Channel = sync.OnceValues(func() (*channel.Channel, error) { return channel.Load(ctx, cache, fromHome(f.channel), a.warn) })
	text, err := f.Render(allFromHome(f.templates))
	if err != nil {
		return err
	}
	if f.out != "" {
		path := fromHome(f.out)
		return safefile.Rewrite([]string{path}, func() error { return os.WriteFile(path, []byte(text), 0o660) })
	}
	_, err = io.WriteString(a.out, text)
	return err
}

// templateValues adds the cluster's name as clusterName, unless the values have their own.
func (a *app) templateValues(args []string, f templateFlags) (map[string]any, error) {
	values, err := template.Values(allFromHome(f.values), f.set, f.setString)
	if err != nil || values["clusterName"] != nil {
		return values, err
	}
	name, err := a.givenName(args)
	if err == nil && name == "" {
		if name = cluster.CurrentContext(); name != "" {
			a.warn("Using cluster from kubectl context: " + name + "\n")
		}
	}
	if name != "" {
		values["clusterName"] = name
	}
	return values, err
}
