package manifest

import (
	"fmt"
	"testing"
)

func TestDefaults(t *testing.T) {
	set := setOf(shop("1.33.4", "v1.30"))
	spec := set.Cluster.Spec
	equal(t, spec.KubernetesVersion, "1.30")
	equal(t, fmt.Sprint(spec.NetworkCIDR, spec.PodCIDR, spec.ServiceClusterIPRange), "172.20.0.0/16 100.96.0.0/11 100.64.0.0/13")
	equal(t, spec.API, API{LoadBalancer: &LoadBalancer{Type: "Public", Class: "Classic"}})
	equal(t, spec.Authorization, Authorization{RBAC: &struct{}{}})
	equal(t, spec.Networking, "kubenet")
	equal(t, spec.MasterInternalName, "api.internal.shop.k8s.local")
	equal(t, set.Cluster.Gossip(), true)
	equal(t, set.Zone("east"), "local-a")
	equal(t, set.Group("brain").Spec, GroupSpec{
		Role: RoleControlPlane, MachineType: "t3.medium", MinSize: 1, MaxSize: 1, Subnets: []string{"east"},
		RootVolumeSize: 64, RootVolumeType: "gp3", RootVolumeIOPS: 3000, RootVolumeThroughput: 125, RootVolumeEncryption: true,
		AssociatePublicIP: true, InstanceMetadata: InstanceMetadata{"required", 1},
	})
}

func TestSizeLeftOutGivesWay(t *testing.T) {
	for sizes, want := range map[string]string{"": "2 2", "minSize: 7": "7 7", "minSize: 0": "0 2", "maxSize: 1": "1 1"} {
		spec := setOf(shop("maxSize: 5\n  minSize: 3", sizes)).Group("web").Spec
		equal(t, fmt.Sprint(spec.MinSize, spec.MaxSize), want)
	}
}

func TestGroupView(t *testing.T) {
	spec := setOf(inWeb("rollingUpdate: {maxSurge: 25%, maxUnavailable: 1}")).Group("web").Spec
	equal(t, spec.RollingUpdate, RollingUpdate{MaxSurge: &Amount{25, true}, MaxUnavailable: &Amount{1, false}})
	equal(t, spec.Taints, []Taint{{"tier", "web", "NoSchedule"}})
	equal(t, spec.Taints[0].String(), "tier=web:NoSchedule")
}

func TestRegion(t *testing.T) {
	for zone, want := range map[string]string{
		"eu-west-1a": "eu-west-1", "us-gov-west-1b": "us-gov-west-1", "us-west-2-lax-1a": "us-west-2", "local-a": "",
	} {
		equal(t, setOf(shop("local-a", zone)).Cluster.Region(), want)
	}
}

func TestClusterViewOnAWS(t *testing.T) {
	spec := setOf(inCluster(`api: {loadBalancer: {sslCertificate: cert}}
  topology: {bastion: {}}
  externalPolicies: {control-plane: [policy]}
  fileAssets: [{name: motd, content: hi, roles: [ControlPlane]}]`)).Cluster.Spec
	equal(t, *spec.API.LoadBalancer, LoadBalancer{
		Type: "Public", Class: "Classic", SSLCertificate: "cert", SSLPolicy: "ELBSecurityPolicy-2016-08",
	})
	equal(t, spec.Topology.Bastion.LoadBalancer.Type, BalancerPublic)
	equal(t, spec.ExternalPolicies[RoleControlPlane.PolicyKey()], []string{"policy"})
	equal(t, spec.FileAssets, []FileAsset{
		{Name: "motd", Path: "/srv/kubernetes/assets/motd", Content: "hi", Mode: "0440", Roles: []Role{RoleControlPlane}},
	})
	equal(t, spec.EtcdClusters[0].EtcdMembers[0], EtcdMember{
		Name: "one", InstanceGroup: "brain", VolumeSize: 20, VolumeType: "gp3", VolumeIOPS: 3000, VolumeThroughput: 125,
	})
}

func TestNoKeyDiffersFromNoKeyName(t *testing.T) {
	equal(t, setOf(shop()).Cluster.Spec.SSHKeyName, (*string)(nil))
	equal(t, setOf(inCluster(`sshKeyName: ""`)).Cluster.Spec.SSHKeyName, new(""))
}

func TestGroupViewOnAWS(t *testing.T) {
	spec := setOf(inWeb(`associatePublicIp: false
  mixedInstancesPolicy: {onDemandAboveBase: 0}
  volumes:
  - {device: /dev/xvdd, size: 9, type: io2}
  - {device: /dev/xvde, size: 9, type: gp2, iops: 500, encrypted: false, deleteOnTermination: false}`)).Group("web").Spec
	equal(t, spec.AssociatePublicIP, false)
	equal(t, spec.MixedInstancesPolicy, &MixedInstancesPolicy{OnDemandAboveBase: new(0)})
	equal(t, spec.Volumes, []Volume{
		{Device: "/dev/xvdd", Size: 9, Type: "io2", IOPS: 100, Encrypted: true, DeleteOnTermination: true},
		{Device: "/dev/xvde", Size: 9, Type: "gp2"},
	})
}

func TestFlags(t *testing.T) {
	spec := setOf(inCluster(`kubeScheduler: {leaderElection: {leaderElectRenewDeadlineDuration: 9s}, cpuRequest: 1}
  kubeAPIServer:
    oidcIssuerURL: https://login.example.com
    logLevel: 4
    featureGates: {B: true, A: "false"}
    oidcRequiredClaim: [a=b, c=d]
    tlsCipherSuites: []
    appendAdmissionPlugins: [Extra]
    enableAdmissionPlugins: [One, Two]`)).Cluster.Spec
	equal(t, spec.KubeScheduler, Flags{"leader-elect-renew-deadline": {"9s"}})
	equal(t, spec.KubeAPIServer, Flags{
		"oidc-issuer-url":          {"https://login.example.com"},
		"v":                        {"4"},
		"feature-gates":            {"A=false,B=true"},
		"oidc-required-claim":      {"a=b", "c=d"},
		"enable-admission-plugins": {"Extra,One,Two"},
	})
}
