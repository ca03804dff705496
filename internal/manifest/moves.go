package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A move takes a field of v1alpha3 to its place in v1alpha2. In a path, [] stands for each item of a list.
type move struct {
	from, to string
	convert  func(*yaml.Node) (*yaml.Node, error) // nil if the value stays as it is
}

// moves holds, by kind, every difference between the versions but those of letter case and of a role's name, which
// decoding takes in any version. A field comes before the block around it.
var moves = map[string][]move{
	KindCluster: slices.Concat(
		[]move{
			{"spec.networking.topology.dns", "spec.topology.dns.type", nil},
			{"spec.networking.topology.bastion.publicName", "spec.topology.bastion.bastionPublicName", nil},
			{"spec.networking.tagSubnets", "spec.DisableSubnetTags", opposite},
			{"spec.networking.canal.flanneldIptablesForwardRules", "spec.networking.canal.disableFlannelForwardRules", opposite},
			{"spec.networking.cilium.masquerade", "spec.networking.cilium.disableMasquerade", opposite},
			{"spec.networking.cilium.installIptablesRules", "spec.networking.cilium.IPTablesRulesNoinstall", opposite},
			{"spec.authentication.oidc.groupsClaims", "spec.kubeAPIServer.oidcGroupsClaim", withCommas},
			{"spec.authentication.oidc.requiredClaims", "spec.kubeAPIServer.oidcRequiredClaim", asPairs},
			hookSwitch,
		},
		renames("spec.", "spec.", "controlPlaneKubelet:masterKubelet",
			"additionalPolicies.control-plane:additionalPolicies.master", "externalPolicies.control-plane:externalPolicies.master"),
		renames("spec.api.", "spec.", "access:kubernetesApiAccess", "additionalSANs:additionalSans", "publicName:masterPublicName"),
		renames("spec.configStore.", "spec.", "base:configBase", "keypairs:keyStore", "secrets:secretStore"),
		renames("spec.networking.", "spec.", "additionalNetworkCIDRs", "egressProxy", "isolateControlPlane:isolateMasters",
			"networkCIDR", "networkID", "nonMasqueradeCIDR", "podCIDR", "serviceClusterIPRange", "subnets", "topology"),
		renames("spec.networking.", "spec.networking.", "gcp:gce",
			"amazonVPC.image:amazonvpc.imageName", "amazonVPC.initImage:amazonvpc.initImageName"),
		renames("spec.authentication.oidc.", "spec.kubeAPIServer.oidc", "clientID:ClientID", "groupsPrefix:GroupsPrefix",
			"issuerURL:IssuerURL", "usernameClaim:UsernameClaim", "usernamePrefix:UsernamePrefix"),
		renames("spec.cloudProvider.aws.", "spec.", "loadBalancerController:awsLoadBalancerController",
			"nodeTerminationHandler", "podIdentityWebhook", "warmPool"),
		renames("spec.cloudProvider.aws.", "spec.cloudConfig.", "disableSecurityGroupIngress", "ebsCSIDriver:awsEBSCSIDriver",
			"elbSecurityGroup", "nlbSecurityGroupMode", "nodeIPFamilies", "spotinstOrientation", "spotinstProduct", "useIPBasedNodeNames"),
		renames("spec.cloudProvider.gce.", "spec.", "project"),
		renames("spec.cloudProvider.gce.", "spec.cloudConfig.", "multizone", "nodeInstancePrefix", "nodeTags",
			"pdCSIDriver:gcpPDCSIDriver", "serviceAccount:gceServiceAccount", "useStartupScript:gceUseStartupScript"),
		renames("spec.cloudProvider.", "spec.cloudConfig.", "azure", "openstack"),
	),
	KindInstanceGroup: append(
		renames("spec.rootVolume.", "spec.rootVolume", "encryption:Encryption", "encryptionKey:EncryptionKey", "iops:Iops",
			"optimization:Optimization", "size:Size", "throughput:Throughput", "type:Type"),
		hookSwitch,
	),
}

// emptied lists the blocks that the moves may leave with nothing in them, inner ones first.
var emptied = map[string][]string{
	KindCluster:       {"spec.api", "spec.authentication.oidc", "spec.authentication", "spec.configStore", "spec.networking"},
	KindInstanceGroup: {"spec.rootVolume"},
}

var hookSwitch = move{"spec.hooks[].enabled", "spec.hooks[].disabled", opposite}

// renames makes moves between two prefixes. A name is OLD:NEW, or one that stays.
func renames(from, to string, names ...string) []move {
	var all []move
	for _, name := range names {
		old, next, changes := strings.Cut(name, ":")
		if !changes {
			next = old
		}
		all = append(all, move{from: from + old, to: to + next})
	}
	return all
}

// match returns where a path at or below the move's field goes. The path may pick list items, as in hooks[0].
func (m move) match(path string) (to string, below, ok bool) {
	from, to := m.from, m.to
	if open, end := strings.Index(path, "["), strings.Index(path, "]"); 0 <= open && open < end {
		from, to = strings.Replace(from, "[]", path[open:end+1], 1), strings.Replace(to, "[]", path[open:end+1], 1)
	}
	if len(path) < len(from) || !within(strings.ToLower(path), strings.ToLower(from)) {
		return "", false, false
	}
	return to + path[len(from):], len(path) > len(from), true
}

// movedFrom lists the moves of the fields of a v1alpha3 block.
func movedFrom(kind, parent string) []move {
	return slices.DeleteFunc(slices.Clone(moves[kind]), func(m move) bool {
		outer, _ := splitPath(m.from)
		return !strings.EqualFold(outer, parent)
	})
}

func splitPath(path string) (parent, key string) {
	dot := strings.LastIndex(path, ".")
	return path[:max(dot, 0)], path[dot+1:]
}

func opposite(n *yaml.Node) (*yaml.Node, error) {
	if n.Kind != yaml.ScalarNode {
		return nil, fmt.Errorf("want true or false, not %s", describe(n))
	}
	truth, err := parseBool(n.Value)
	return plainNode(strconv.FormatBool(!truth)), err
}

func withCommas(n *yaml.Node) (*yaml.Node, error) {
	if n.Kind == yaml.ScalarNode { // as the command line gives a list
		return n, nil
	}
	var words []string
	for _, word := range n.Content {
		if n.Kind != yaml.SequenceNode || word.Kind != yaml.ScalarNode {
			return nil, errors.New("want a list of names")
		}
		words = append(words, word.Value)
	}
	return textNode(strings.Join(words, ",")), nil
}

func asPairs(n *yaml.Node) (*yaml.Node, error) {
	if n.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("want a mapping such as {claim: value}, not %s", describe(n))
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for pair := range slices.Chunk(n.Content, 2) {
		if pair[1].Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("want a single value for %s, not %s", pair[0].Value, describe(pair[1]))
		}
		list.Content = append(list.Content, textNode(pair[0].Value+"="+pair[1].Value))
	}
	slices.SortFunc(list.Content, func(a, b *yaml.Node) int { return strings.Compare(a.Value, b.Value) })
	return list, nil
}
