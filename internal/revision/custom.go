package revision

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/prusik-k8s/prusik/internal/manifest"
)

// Custom is what the manifest adds to an instance.
type Custom struct {
	Files []File `json:"files,omitempty"`
	// Sysctls are key=value. A later one wins.
	Sysctls []string               `json:"sysctls,omitempty"`
	Mounts  []manifest.VolumeMount `json:"mounts,omitempty"`
	Hooks   []manifest.Hook        `json:"hooks,omitempty"`
}

// File is one of the manifest's fileAssets.
type File struct {
	Path string `json:"path"`
	// Mode is in octal.
	Mode    string `json:"mode"`
	Content []byte `json:"content"`
}

// customOf merges the cluster's settings with a group's, which win for the same path or name.
func customOf(cluster manifest.ClusterSpec, group manifest.GroupSpec) (Custom, error) {
	applies := func(roles []manifest.Role) bool { return len(roles) == 0 || slices.Contains(roles, group.Role) }
	custom := Custom{Sysctls: slices.Concat(cluster.SysctlParameters, group.SysctlParameters), Mounts: group.VolumeMounts}
	for _, f := range slices.Concat(cluster.FileAssets, group.FileAssets) {
		if !applies(f.Roles) {
			continue
		}
		file := File{Path: f.Path, Mode: f.Mode, Content: []byte(f.Content)}
		if f.IsBase64 {
			var err error
			if file.Content, err = base64.StdEncoding.DecodeString(strings.Join(strings.Fields(f.Content), "")); err != nil {
				return Custom{}, fmt.Errorf("file asset %s: %w", f.Name, err)
			}
		}
		custom.Files = append(slices.DeleteFunc(custom.Files, func(old File) bool { return old.Path == f.Path }), file)
	}
	for suffix, hooks := range [][]manifest.Hook{cluster.Hooks, group.Hooks} {
		for n, hook := range hooks {
			if !applies(hook.Roles) {
				continue
			}
			hook.Name, hook.Roles = unitName(hook.Name, n, suffix == 1), nil
			custom.Hooks = append(slices.DeleteFunc(custom.Hooks, func(old manifest.Hook) bool { return old.Name == hook.Name }), hook)
		}
	}
	return custom, nil
}

func unitName(name string, index int, ofGroup bool) string {
	if name == "" {
		if name = fmt.Sprint("kops-hook-", index); ofGroup {
			name += "-ig"
		}
	}
	for _, kind := range []string{".service", ".timer", ".socket", ".mount", ".automount", ".path", ".target", ".slice", ".swap"} {
		if strings.HasSuffix(name, kind) {
			return name
		}
	}
	return name + ".service"
}

// facts shows a content by its hash, since it may be long or secret.
func (c Custom) facts() map[string]string {
	facts := map[string]string{"sysctlParameters": strings.Join(c.Sysctls, ",")}
	for _, f := range c.Files {
		facts["file "+f.Path] = hash(f)[:8]
	}
	for _, m := range c.Mounts {
		facts["mount "+m.Path] = hash(m)[:8]
	}
	for _, h := range c.Hooks {
		facts["hook "+h.Name] = hash(h)[:8]
	}
	return facts
}
