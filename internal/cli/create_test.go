package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prusik-k8s/prusik/internal/input"
)

func TestCreateClusterFlags(t *testing.T) {
	term := newTerminal(t)
	const create = "create cluster a.example.com --dry-run -o yaml --zones eu-west-1b,eu-west-1a "
	for flags, wanted := range map[string][]string{
		"":                                       {"encryptedVolume: true", "type: None"},
		"--kubernetes-feature-gates +Fast,-Slow": {"kubeScheduler:\n    featureGates:\n      Fast: \"true\"\n      Slow: \"false\""},
		"--discovery-store s3://keys/":           {"discoveryStore: s3://keys/a.example.com"},
		"--node-size m5.large,m5a.large":         {"machineType: m5.large", "instances:\n    - m5.large\n    - m5a.large"},
		"--master-volume-size 70 --control-plane-volume-type io1 --master-tenancy Dedicated": {
			"role: Master\n  rootVolumeSize: 70\n  rootVolumeType: io1", "tenancy: dedicated", "--master-tenancy is now --control-plane-tenancy",
		},
		"--node-volume-size 80 --node-volume-type gp2 --node-tenancy host": {"role: Node\n  rootVolumeSize: 80\n  rootVolumeType: gp2", "tenancy: host"},
		"--master-security-groups sg-1,sg-2 --node-security-groups sg-3":   {"additionalSecurityGroups:\n  - sg-1\n  - sg-2", "additionalSecurityGroups:\n  - sg-3"},
		"--associate-public-ip=false --disable-subnet-tags":                {"associatePublicIp: false", "DisableSubnetTags: true"},
		"--network-cidr 10.1.0.0/16,10.2.0.0/16":                           {"networkCIDR: 10.1.0.0/16", "additionalNetworkCIDRs:\n  - 10.2.0.0/16"},
		"-t private --bastion --bastion-image ami-9 --dns-zone example.com": {
			"image: ami-9", "dnsZone: example.com", "dns:\n      type: Public", "bastionPublicName: bastion.a.example.com",
		},
		"-t private --vpc vpc-1 --subnets subnet-b,subnet-a --utility-subnets subnet-ub,subnet-ua": {
			"id: subnet-a\n    name: eu-west-1a", "id: subnet-ub\n    name: utility-eu-west-1b", "in the order of the zones, eu-west-1b, eu-west-1a",
		},
		"--etcd-storage-type io1 --encrypt-etcd-storage=false --etcd-clusters main,events,leases": {"volumeType: io1", "encryptedVolume: false", "name: leases"},
		"--networking cilium-etcd": {"etcdManaged: true", "name: cilium", "kubeProxy:\n    enabled: false", "update cluster will refuse"},
		"--networking flannel":     {"backend: vxlan"},
		"--channel " + channelFile: {"kubernetesVersion: 1.35.6", "image: " + nobleImage},
		"--channel alpha":          {"channel: alpha", "prusik's own defaults"},
		"--override cluster.spec.api.publicName=k.example.com,spec.networking.networkCIDR=10.9.0.0/16":                                        {"masterPublicName: k.example.com", "networkCIDR: 10.9.0.0/16"},
		"--target direct --out x --container-runtime containerd --instance-manager cloudgroups --api-loadbalancer-class network --ipv6=false": {"--out has no effect"},
	} {
		term.run(0, create+flags, wanted...)
	}
	for flags, want := range map[string]string{
		"--target terraform":                   "--target terraform is not supported",
		"--ipv6":                               "is not supported",
		"--instance-manager karpenter":         "karpenter is not supported",
		"--container-runtime docker":           "docker is not supported",
		"--api-loadbalancer-class classic":     "classic is not supported",
		"--subnets subnet-a,subnet-b":          "needs --network-id",
		"--vpc vpc-1 --subnets subnet-a":       "one ID for each of the zones",
		"--kubernetes-feature-gates Fast=true": "is not NAME, +NAME or -NAME",
		"--node-tenancy alone":                 "--node-tenancy",
		"--ssh-public-key nowhere.pub":         "--ssh-public-key",
		"--master-colour red":                  "unknown flag: --master-colour",
	} {
		term.run(1, create+flags, want)
	}
}

func TestCreateGroupFlags(t *testing.T) {
	term := newTerminal(t)
	t.Setenv("KOPS_CLUSTER_NAME", "a.k8s.local")
	term.run(0, "create cluster --zones eu-west-1a,eu-west-1b --topology private")
	term.lacks(term.run(0, "create ig x --zone eu-west-1b --dry-run", "subnets:\n  - eu-west-1b\n"), "eu-west-1a")
	term.run(0, "create ig x --role bastion --dry-run -o json", `"role": "Bastion"`, "utility-eu-west-1a")
	term.run(1, "create ig x --zone eu-west-1c", "no subnet for this group in eu-west-1c")
	term.run(1, "create ig x --zone eu-west-1a --subnet eu-west-1b", "--zone leaves out")
	term.run(1, "create ig x --role worker", "--role")
	term.run(1, "create ig nodes-eu-west-1a", "already exists")
	term.run(0, "create ig x --subnet eu-west-1a --edit=false", "Created instancegroup/x")
	term.run(0, "edit ig x --set spec.rootVolume.size=50,spec.nodeLabels=tier=web")
	term.run(0, "get ig x -o yaml", "rootVolumeSize: 50", "tier: web")
}

func TestFilesAsUsersGiveThem(t *testing.T) {
	term := newTerminal(t)
	const file = "../manifest/testdata/v1alpha3.yaml"
	term.run(0, "create -f "+file, "Created cluster/shop.example.com", "update cluster will refuse Cluster/shop.example.com: spec.networking.cilium")
	term.run(0, "get -o yaml --name shop.example.com", "apiVersion: kops.k8s.io/v1alpha2", "rootVolumeSize: 40")
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	term.stdin = strings.Replace(string(text), "size: 40", "size: 60.0", 1)
	term.run(0, "replace -f -", "Replaced instancegroup/brain")
	term.run(0, "get ig --name shop.example.com -o yaml", "rootVolumeSize: 60\n")
	term.stdin = strings.Replace(string(text), "size: 40", "sise: 40", 1)
	term.run(1, "check -f -", "stdin:57: spec.rootVolume.sise", "did you mean size?")
	term.run(1, "create -f ../manifest/testdata", "is a folder")
	term.run(1, "create -f s3://team/shop.yaml", "not URLs")
}

func TestEveryFileIsReadTheSameWay(t *testing.T) {
	term := newTerminal(t)
	term.run(0, "create cluster a.k8s.local")
	term.stdin = strings.Repeat(" ", input.MaxFile+1)
	if err := os.WriteFile(filepath.Join(os.Getenv("HOME"), "big"), []byte(term.stdin), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{
		"create -f", "create cluster b.k8s.local --ssh-public-key", "create sshpublickey a.k8s.local -i",
		"create secret dockerconfig a.k8s.local -f", "create keypair kubernetes-ca --name a.k8s.local --cert",
	} {
		term.run(1, command+" ~/big", "/big: it is larger than 4 MiB")
		term.run(1, command+" -", "stdin: it is larger than 4 MiB")
	}
	for _, flag := range []string{"--template", "--values"} {
		term.run(1, "toolbox template "+flag+" ~/big", "/big: it is larger than 4 MiB")
	}
	term.run(1, "upgrade cluster a.k8s.local --channel ~/big", "/big: it is larger than 4 MiB")
}

func TestADockerConfigIsStoredAsTheKubeletReadsIt(t *testing.T) {
	term := newTerminal(t)
	term.run(0, "create cluster a.k8s.local")
	term.stdin = "{\n\"auths\": {},\n}"
	term.run(1, "create secret dockerconfig a.k8s.local -f -", "must be JSON", "line 3")
	term.stdin = "\ufeff{}"
	term.run(0, "create secret dockerconfig a.k8s.local -f -")
	if got := term.run(0, "get secrets --name a.k8s.local -o plaintext"); got != "{}" {
		t.Errorf("got %q", got)
	}
}
