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
	// AWS, if set, adds the cloud controller and the EBS driver.
	AWS *AWS
}

// AWS is what AWS's own add-ons depend on.
type AWS struct {
	Cluster, Region string
	// CloudController is its version.
	CloudController string
}

// Render returns the add-ons as YAML documents, in the order in which they are to be applied.
func Render(s Settings) (string, error) {
	parsed, err := template.New("").Funcs(template.FuncMap{
		"list":   func(items ...string) []string { return items },
		"before": func(text, separator string) string { return strings.SplitN(text, separator, 2)[0] },
	}).ParseFS(templates, "*.yaml")
	if err != nil {
		return "", err
	}
	var out strings.Builder
	names := []string{"kubelet-api.yaml", "coredns.yaml"}
	if s.AWS != nil {
		names = append(names, "aws-cloud-controller.yaml", "aws-ebs-csi.yaml")
	}
	for _, name := range names {
		if err := parsed.ExecuteTemplate(&out, name, s); err != nil {
			return "", err
		}
	}
	return out.String(), nil
}
