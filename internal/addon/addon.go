// Package addon renders what prusik runs inside the cluster.
package addon

import (
	"embed"
	"net/netip"
	"strings"
	"text/template"
)

// Label is on every add-on object, so that those of an earlier revision can be found and removed.
const Label = "prusik.io/addon"

//go:embed *.yaml
var templates embed.FS

// Settings is all that the add-ons depend on.
type Settings struct {
	DNSDomain  string
	DNSAddress netip.Addr
	DNSImage   string
	// The resources of a DNS pod.
	CPURequest, MemoryRequest, MemoryLimit string
	// PolicyV1 says that the API server has disruption budgets in policy/v1.
	PolicyV1 bool
}

// Render returns the add-ons as YAML documents, in the order in which they are to be applied.
func Render(s Settings) (string, error) {
	parsed, err := template.ParseFS(templates, "*.yaml")
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, name := range []string{"kubelet-api.yaml", "coredns.yaml"} {
		if err := parsed.ExecuteTemplate(&out, name, s); err != nil {
			return "", err
		}
	}
	return out.String(), nil
}
