// Package hooks turns the manifest's hooks into systemd units.
package hooks

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/node/process"
)

// done is on a tmpfs, so hooks run once a boot however often the agent starts.
const done = "/run/prusik-hooks-done"

// supervised are units under kops, and the agent's own processes here.
var supervised = []string{"kubelet.service", "containerd.service", "docker.service", "protokube.service", "kops-configuration.service"}

// Start installs and starts the hooks. It waits for those that are to come before the kubelet.
// ctr is the path of containerd's client.
func Start(ctx context.Context, hooks []manifest.Hook, ctr string) error {
	if _, err := os.Stat(done); err == nil || len(hooks) == 0 {
		return nil
	}
	for _, hook := range hooks {
		if !hook.Disabled {
			if err := os.WriteFile("/etc/systemd/system/"+hook.Name, []byte(unit(hook, ctr)), 0o644); err != nil {
				return err
			}
		}
	}
	if err := process.Tool(ctx, "systemctl", "daemon-reload"); err != nil {
		return err
	}
	for _, hook := range hooks {
		args := []string{"start", "--no-block"}
		switch {
		case hook.Disabled:
			_ = process.Tool(ctx, "systemctl", "disable", "--now", hook.Name) // the image may not have it
			continue
		case slices.ContainsFunc(hook.Before, isSupervised):
			args = args[:1]
		}
		if err := process.Tool(ctx, "systemctl", append(args, hook.Name)...); err != nil {
			return fmt.Errorf("hook %s: %w", hook.Name, err)
		}
	}
	return os.WriteFile(done, nil, 0o600)
}

func isSupervised(unit string) bool { return slices.Contains(supervised, unit) }

func unit(hook manifest.Hook, ctr string) string {
	if hook.UseRawManifest {
		return hook.Manifest
	}
	lines := []string{"[Unit]", "Description=Hook " + hook.Name}
	for _, other := range slices.DeleteFunc(slices.Clone(hook.Requires), isSupervised) {
		lines = append(lines, "Requires="+other)
	}
	for _, other := range slices.DeleteFunc(slices.Clone(hook.Before), isSupervised) {
		lines = append(lines, "Before="+other)
	}
	lines = append(lines, "", "[Service]")
	if c := hook.ExecContainer; c != nil {
		run := []string{ctr, "-n", "k8s.io", "run", "--rm", "--privileged", "--net-host", "--mount", "type=bind,src=/,dst=/rootfs,options=rbind:rw"}
		for _, key := range slices.Sorted(maps.Keys(c.Environment)) {
			run = append(run, "--env", key+"="+c.Environment[key])
		}
		image := qualified(c.Image)
		lines = append(lines, "Type=oneshot",
			"ExecStartPre="+command(ctr, "-n", "k8s.io", "image", "pull", image),
			"ExecStart="+command(slices.Concat(run, []string{image, hook.Name}, c.Command)...))
	}
	return strings.Join(append(lines, hook.Manifest), "\n") + "\n"
}

// qualified spells an image out, as ctr wants it.
func qualified(image string) string {
	if ref, err := name.ParseReference(image); err == nil {
		return strings.Replace(ref.Name(), name.DefaultRegistry+"/", "docker.io/", 1)
	}
	return image
}

// command keeps each word one word, with nothing in it that systemd would expand.
func command(words ...string) string {
	quoted := make([]string, len(words))
	for n, word := range words {
		quoted[n] = quote(strings.ReplaceAll(word, "$", "$$"))
	}
	return strings.Join(quoted, " ")
}

func quote(word string) string { return strconv.Quote(strings.ReplaceAll(word, "%", "%%")) }
