package manifest

import (
	"cmp"
	"fmt"
	"testing"
)

func generated(t *testing.T, o Options) *Set {
	t.Helper()
	o.Name, o.KubernetesVersion = cmp.Or(o.Name, shopName), "1.34.3"
	set := must(Merge(nil, must(Generate(o)), Create, noon))[o.Name]
	wantErrors(t, set.ValidateComplete())
	return set
}

func groupSizes(set *Set) (sizes []string) {
	for _, g := range set.Groups {
		sizes = append(sizes, fmt.Sprint(g.Name(), " ", g.Spec.MinSize))
	}
	return sizes
}

func TestGenerateLocal(t *testing.T) {
	set := generated(t, Options{})
	equal(t, set.Unhonoured(), []Notice(nil))
	equal(t, groupSizes(set), []string{"control-plane-local-a 1", "nodes-local-a 1"})
	equal(t, set.Cluster.Spec.Subnets[0].Type, SubnetPrivate)
	equal(t, set.Cluster.Spec.API.LoadBalancer, &LoadBalancer{Type: "Public", Class: "Network", ClassWritten: true})
	equal(t, set.Cluster.Gossip(), true)
}

func TestGenerateAWS(t *testing.T) {
	set := generated(t, Options{
		Name: "shop.example.com", Zones: []string{"eu-west-1a", "eu-west-1b"}, ControlPlaneCount: 3, NodeCount: 5,
		Topology: "private", Bastion: true, Networking: "cilium", Authorization: "AlwaysAllow", SSHPublicKey: "ssh-ed25519 AAAA\n",
	})
	equal(t, groupSizes(set), []string{
		"bastions 1", "control-plane-eu-west-1a-1 1", "control-plane-eu-west-1a-2 1", "control-plane-eu-west-1b-1 1",
		"nodes-eu-west-1a 3", "nodes-eu-west-1b 2",
	})
	spec := set.Cluster.Spec
	equal(t, []string{spec.CloudProvider, spec.Topology.DNS.Type, spec.EtcdClusters[0].EtcdMembers[1].Name}, []string{"aws", "None", "b-1"})
	equal(t, set.Credentials[0].Spec.PublicKey, "ssh-ed25519 AAAA")

	set = generated(t, Options{Name: "shop.example.com", Zones: []string{"us-east-1a"}, DNS: "public"})
	equal(t, set.Cluster.Spec.API, API{DNS: &struct{}{}})
}

func TestGenerateMistakes(t *testing.T) {
	for want, o := range map[string]Options{
		"--name is required":    {},
		"not a DNS name":        {Name: "A/b"},
		"--zones is required":   {Name: "a", Cloud: "aws"},
		"cannot tell the cloud": {Name: "a", Zones: []string{"us-east4-c"}},
		"odd number":            {Name: "a", ControlPlaneCount: 2},
		"did you mean calico?":  {Name: "a", Networking: "calcio"},
		"--bastion needs":       {Name: "a", Bastion: true, Topology: "public"},
		"not an address range":  {Name: "a", NetworkCIDRs: []string{"10.0.0.0"}},
	} {
		_, err := Generate(o)
		wantErrors(t, err, want)
	}
}
