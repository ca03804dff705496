package manifest

import (
	"fmt"
	"slices"
	"strings"
)

// Notice reports a field that is set and not honoured.
type Notice struct {
	Object string // such as InstanceGroup/nodes
	Path   string
	Reason string
	// Refuse is true if the field is unsupported: the cluster would not be what the manifest asks for.
	// Otherwise the field just has no effect.
	Refuse bool
}

// String returns the notice as one line.
func (n Notice) String() string {
	if n.Refuse {
		return fmt.Sprintf("%s: %s: %s", n.Object, n.Path, n.Reason)
	}
	return fmt.Sprintf("%s: %s has no effect: %s", n.Object, n.Path, n.Reason)
}

// Unhonoured lists the fields that are set and that the cluster's provider does not honour.
// A cluster on a provider that prusik lacks gets a single notice, which refuses its cloudProvider.
func (s *Set) Unhonoured() []Notice {
	provider := s.Cluster.Spec.CloudProvider
	if provider != CloudAWS && provider != CloudLocal {
		return []Notice{{s.Cluster.id(), "spec.cloudProvider", "the only providers so far are aws and local", true}}
	}
	var notices []Notice
	for _, object := range s.All() {
		d := object.written()
		judge(d.root, schema()[d.Kind()], "", provider, func(path string, v verdict) {
			notices = append(notices, Notice{d.id(), path, v.reason, v.refuse})
		})
	}
	if provider == CloudAWS {
		notices = append(notices, s.Cluster.unsupportedEncryption()...)
		topology := s.Cluster.Spec.Topology
		notices = append(notices, s.contradiction("spec.topology.masters", topology.Masters, RoleControlPlane)...)
		notices = append(notices, s.contradiction("spec.topology.nodes", topology.Nodes, RoleNode)...)
	}
	return notices
}

// contradiction reports a retired field of topology that says other than the subnets of the role's groups.
func (s *Set) contradiction(path, said string, role Role) []Notice {
	for _, g := range s.Groups {
		if said == "" || g.Spec.Role != role {
			continue
		}
		for _, name := range g.Spec.Subnets {
			subnet := findSubnet(s.Cluster.Spec.Subnets, name)
			if subnet != nil && (subnet.Type == SubnetPrivate) != strings.EqualFold(said, SubnetPrivate) {
				reason := fmt.Sprintf("subnets decide, and %s is in the %s subnet %s", g.Name(), subnet.Type, name)
				return []Notice{{Object: s.Cluster.id(), Path: path, Reason: reason}}
			}
		}
	}
	return nil
}

// judge reports the outermost fields in value that have a verdict against them on the provider.
func judge(value any, t *valueType, path, provider string, report func(path string, v verdict)) {
	switch t.shape {
	case listShape:
		for i, v := range value.([]any) {
			judge(v, t.elem, item(path, i), provider, report)
		}
	case blockShape:
		values := value.(block)
		if values["enabled"] == false && t.field("enabled").verdicts == nil {
			return // what is turned off asks for nothing
		}
		for _, key := range sortedKeys(values) {
			f := t.field(key)
			if v, judged := f.verdicts[provider]; !judged {
				judge(values[key], f.typ, child(path, key), provider, report)
			} else if v.appliesTo(values[key], f.typ) {
				report(child(path, key), v)
			}
		}
	}
}

// appliesTo reports whether the verdict holds for a value of type t. An empty list or map asks for nothing.
func (v verdict) appliesTo(value any, t *valueType) bool {
	values, isBlock := value.(block)
	switch {
	case !isBlock:
		return !isEmpty(value) && !slices.Contains(v.unless, fmt.Sprint(value))
	case t.shape == mapShape:
		return len(values) > 0
	case len(values) == 0:
		return !slices.Contains(v.unless, "{}")
	}
	return !slices.Contains(v.unless, fmt.Sprint(values["enabled"]))
}
