package aws_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
	"github.com/prusik-k8s/prusik/internal/revision"
)

const (
	controlPlane = manifest.RoleControlPlane
	worker       = manifest.RoleNode
	bastion      = manifest.RoleBastion
)

var clusterEffects = map[string]effect{
	"cloudProvider": func(c *applied, _ field) { c.is(len(c.Groups), len(c.set.Groups)) },
	"channel":       keptAsWritten,
	"configBase":    keptAsWritten,
	"cloudLabels.*": func(c *applied, f field) { c.is(tags.Value(c.vpc().Tags, f.key), f.value) },

	"networkID":              func(c *applied, f field) { c.is(str(c.vpc().VpcId), f.value) },
	"networkCIDR":            func(c *applied, f field) { c.is(str(c.vpc().CidrBlock), f.value) },
	"additionalNetworkCIDRs": additionalRange,
	"subnets.name":           func(c *applied, f field) { c.is(str(c.subnet(f.value).VpcId), str(c.vpc().VpcId)) },
	"subnets.id":             func(c *applied, f field) { c.is(str(c.subnet(f.beside("name")).SubnetId), f.value) },
	"subnets.cidr":           func(c *applied, f field) { c.is(str(c.subnet(f.beside("name")).CidrBlock), f.value) },
	"subnets.zone":           func(c *applied, f field) { c.is(str(c.subnet(f.beside("name")).AvailabilityZone), f.value) },
	"subnets.egress":         func(c *applied, f field) { c.is(c.defaultRoute(f.beside("name")), f.value); c.is(len(c.NATs), 1) },
	"subnets.type":           subnetType,
	"topology.masters":       addressesOf(controlPlane),
	"topology.nodes":         addressesOf(worker),
	"topology.dns.type":      discovery,
	"topology.bastion.bastionPublicName": func(c *applied, f field) {
		c.pointsAt(f.value, "bastion")
		c.forwards(c.listener("bastion", 22), "TCP", bastion)
	},

	"api.dns":                         apiByDNS,
	"api.loadBalancer.class":          func(c *applied, f field) { c.is(c.balancer("api").Type, strings.ToLower(f.value)) },
	"api.loadBalancer.type":           balancerType,
	"api.loadBalancer.sslCertificate": certificate,
	"masterPublicName":                publicName,
	"masterInternalName": func(c *applied, f field) {
		onNodes(func(c *applied, f field, n revision.Node) { c.is(n.Cluster.APIName, f.value) })(c, f)
		inCertificate(c, f)
	},

	"kubernetesApiAccess": apiAccess,
	"sshAccess":           sshAccess,
	"nodePortAccess":      func(c *applied, f field) { c.has(c.sources("nodes", 30000), f.value) },

	"additionalPolicies.*":       additionalPolicy,
	"externalPolicies.*":         func(c *applied, f field) { c.has(c.role(f.key).Attached, f.value) },
	"iam.allowContainerRegistry": registryAccess,
	"iam.legacy":                 leastPrivilege,

	"etcdClusters.name":                      hasEtcd,
	"etcdClusters.cpuRequest":                reserves("cpu"),
	"etcdClusters.memoryRequest":             reserves("memory"),
	"etcdClusters.etcdMembers.name":          etcdMemberName,
	"etcdClusters.etcdMembers.instanceGroup": etcdMember,
	"etcdClusters.etcdMembers.encryptedVolume": func(c *applied, f field) {
		c.is(aws.ToBool(c.etcdVolume(f.beside("instanceGroup")).Encrypted), f.value)
	},
	"etcdClusters.manager.backupRetentionDays": func(c *applied, f field) {
		c.is(c.nodesIn(controlPlane)[0].ControlPlane.BackupDays, f.value)
	},

	"kubernetesVersion":     onNodes(func(c *applied, f field, n revision.Node) { c.is(n.Kubernetes.Kubelet.Asset.Version, f.value) }),
	"nonMasqueradeCIDR":     onNodes(func(c *applied, f field, n revision.Node) { c.is(n.Cluster.NonMasquerade, f.value) }),
	"assets.fileRepository": onNodes(func(c *applied, f field, n revision.Node) { c.is(n.Cluster.Mirror, f.value) }),
	"sysctlParameters":      onNodes(func(c *applied, f field, n revision.Node) { c.has(n.Custom.Sysctls, f.value) }),
	"networking.kubenet":    podRoutes,
	"kubeDNS.provider": func(c *applied, f field) {
		addons := must(c.files().Addons(c.state().Orders.Addons).Read(c.Context()))
		c.contains(addons.Objects, "name: "+strings.ToLower(f.value))
	},
	"authorization.rbac":                 authorizer("Node,RBAC"),
	"authorization.alwaysAllow":          authorizer("AlwaysAllow"),
	"kubelet.anonymousAuth":              kubeletFlag("anonymous-auth"),
	"kubelet.authenticationTokenWebhook": kubeletFlag("authentication-token-webhook"),
	"kubelet.authorizationMode":          kubeletFlag("authorization-mode"),
}

var credentialEffects = map[string]effect{
	"publicKey": func(c *applied, _ field) {
		key := first(c.KeyPairs, func(k ec2types.KeyPairInfo) bool { return strings.HasPrefix(*k.KeyName, "kubernetes."+c.Cluster+"-") })
		c.contains(str(key.KeyName), c.Cluster)
		for _, launch := range c.launches {
			c.is(str(launch.KeyName), str(key.KeyName))
		}
	},
}

func keptAsWritten(c *applied, f field) {
	c.contains(c.run("get", "cluster", "-o", "yaml"), f.key+": "+f.value)
}

// onNodes checks the revision of each group that runs Kubernetes.
func onNodes(check func(c *applied, f field, n revision.Node)) effect {
	return func(c *applied, f field) {
		for _, n := range c.nodesIn(controlPlane, worker) {
			check(c, f, n)
		}
	}
}

func kubeletFlag(flag string) effect {
	return onNodes(func(c *applied, f field, n revision.Node) { c.has(n.Kubernetes.Kubelet.Flags[flag], f.value) })
}

func authorizer(mode string) effect {
	return func(c *applied, _ field) {
		for _, n := range c.nodesIn(controlPlane) {
			c.has(n.ControlPlane.APIServer.Flags["authorization-mode"], mode)
		}
	}
}

func additionalRange(c *applied, f field) {
	var ranges []string
	for _, association := range c.vpc().CidrBlockAssociationSet {
		ranges = append(ranges, *association.CidrBlock)
	}
	c.has(ranges, f.value)
}

func subnetType(c *applied, f field) {
	gateway, _, _ := strings.Cut(c.defaultRoute(f.beside("name")), "-")
	c.is(gateway, map[string]string{"Private": "nat", "Public": "igw", "Utility": "igw"}[f.value])
}

func addressesOf(role manifest.Role) effect {
	return func(c *applied, f field) {
		for _, name := range c.groupsIn(role) {
			c.is(aws.ToBool(c.launches[name].NetworkInterfaces[0].AssociatePublicIpAddress), f.value == "public")
		}
	}
}

func discovery(c *applied, f field) {
	want := map[string]revision.Discovery{"Public": revision.ByDNS, "None": revision.ByBalancer}[f.value]
	if strings.HasSuffix(c.Cluster, ".k8s.local") {
		want = revision.ByGossip
	}
	for _, n := range c.nodesIn(controlPlane, worker) {
		c.is(n.Cluster.Discovery, want)
	}
	c.is(c.boot(c.groupsIn(controlPlane)[0]).Zone != "", want == revision.ByDNS)
}

func apiByDNS(c *applied, _ field) {
	c.is(len(c.Balancers), 0)
	c.is(c.server(), "https://"+c.boot(c.groupsIn(controlPlane)[0]).PublicName)
}

// balancerType also checks that the class which a manifest implies, Classic, gives a Network load balancer.
func balancerType(c *applied, f field) {
	c.is(c.balancer("api").Scheme, map[string]string{"Public": "internet-facing", "Internal": "internal"}[f.value])
	c.is(c.balancer("api").Type, "network")
	c.contains(c.server(), str(c.balancer("api").DNSName))
	inCertificate(c, field{value: must(c.Admin()).ServerName})
	if f.beside("sslCertificate") == "" {
		c.forwards(c.listener("api", 443), "TCP", controlPlane)
	}
}

// certificate checks that TLS ends at port 443, and that the admin's credential goes round it.
func certificate(c *applied, f field) {
	ending := c.listener("api", 443)
	c.forwards(ending, "TLS", controlPlane)
	var arns []string
	for _, certificate := range ending.Certificates {
		arns = append(arns, *certificate.CertificateArn)
	}
	c.has(arns, f.value)
	c.forwards(c.listener("api", 8443), "TCP", controlPlane)
	c.contains(c.server(), ":8443")
}

func publicName(c *applied, f field) {
	inCertificate(c, f)
	switch {
	case len(c.Balancers) == 0:
		c.is(c.server(), "https://"+f.value)
	case !strings.HasSuffix(f.value, ".k8s.local"):
		c.pointsAt(f.value, "api")
	}
}

func inCertificate(c *applied, f field) {
	for _, n := range c.nodesIn(controlPlane) {
		c.has(n.ControlPlane.Hosts, f.value)
	}
}

func apiAccess(c *applied, f field) {
	balancer := c.set.Cluster.Spec.API.LoadBalancer
	if balancer == nil {
		c.has(c.sources("masters", 443), f.value)
		return
	}
	c.has(c.sources("api-elb", 443), f.value)
	c.is(slices.Contains(c.sources("api-elb", 8443), f.value), balancer.SSLCertificate != "")
	c.is(slices.Contains(c.sources("masters", 443), f.value), false)
}

func sshAccess(c *applied, f field) {
	direct := c.groupsIn(bastion) == nil
	for group, open := range map[string]bool{"masters": direct, "nodes": direct, "bastion-elb": !direct} {
		c.equal(c.subject+" reaches "+group, slices.Contains(c.sources(group, 22), f.value), open)
	}
}

func additionalPolicy(c *applied, f field) {
	role := c.role(f.key)
	var want any
	var got struct{ Statement any }
	c.is(json.Unmarshal([]byte(f.value), &want), nil)
	c.is(json.Unmarshal([]byte(role.Inline["additional."+role.Name]), &got), nil)
	c.is(got.Statement, want)
}

func (c *applied) policy(key string) string {
	role := c.role(key)
	c.has(slices.Collect(maps.Keys(role.Inline)), role.Name)
	return role.Inline[role.Name]
}

func registryAccess(c *applied, f field) {
	for _, key := range []string{"master", "node"} {
		c.is(strings.Contains(c.policy(key), "ecr:BatchGetImage"), f.value)
	}
}

// leastPrivilege checks that no role has a whole service, nor a registry that was not asked for.
func leastPrivilege(c *applied, f field) {
	for _, key := range []string{"master", "node"} {
		c.is(strings.Contains(c.policy(key), `:*"`), f.value)
		c.is(strings.Contains(c.policy(key), "ecr:BatchGetImage"), f.around["allowContainerRegistry"] == true)
	}
}

func podRoutes(c *applied, f field) {
	c.contains(c.policy("master"), "ec2:CreateRoute")
	onNodes(func(c *applied, _ field, n revision.Node) { c.is(n.Runtime.CNI.Name, "cni-plugins") })(c, f)
}

func hasEtcd(c *applied, f field) {
	flag := map[string]string{"main": "etcd-servers", "events": "etcd-servers-overrides"}[f.value]
	for _, n := range c.nodesIn(controlPlane) {
		c.is(len(n.ControlPlane.APIServer.Flags[flag]), 1)
	}
}

func etcdMemberName(c *applied, f field) {
	etcd := map[bool]string{true: "main", false: "events"}[strings.HasPrefix(f.path, "spec.etcdClusters[0]")]
	name, _, _ := strings.Cut(tags.Value(c.etcdVolume(f.beside("instanceGroup")).Tags, "k8s.io/etcd/"+etcd), "/")
	c.is(name, f.value)
}

func etcdMember(c *applied, f field) {
	group := f.beside("instanceGroup")
	volume := c.etcdVolume(group)
	c.is(str(volume.AvailabilityZone), c.set.Zone(c.set.Group(group).Spec.Subnets[0]))
	c.is(aws.ToBool(volume.Encrypted), true)
}

// reserves checks that control-plane kubelets, and only they, keep the sum of etcd's requests free of pods.
func reserves(what string) effect {
	return onNodes(func(c *applied, _ field, n revision.Node) {
		reserved := n.Kubernetes.Kubelet.Flags["kube-reserved"]
		if n.ControlPlane == nil {
			c.is(len(reserved), 0)
			return
		}
		var sum resource.Quantity
		for _, etcd := range c.set.Cluster.Spec.EtcdClusters {
			sum.Add(resource.MustParse(map[string]string{"cpu": etcd.CPURequest, "memory": etcd.MemoryRequest}[what]))
		}
		c.has(strings.Split(strings.Join(reserved, ","), ","), what+"="+sum.String())
	})
}
