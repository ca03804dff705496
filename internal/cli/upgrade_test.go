package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const (
	channelFile = "../channel/testdata/channel.yaml"
	nobleImage  = "099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20300101"
)

// lacks checks that an output has none of the texts.
func (t *terminal) lacks(output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(output, text) {
			t.Errorf("the output has %q:\n%s", text, output)
		}
	}
}

func TestUpgradeFollowsAChannel(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, channelFile) }))
	defer server.Close()
	term := newTerminal(t)
	t.Setenv("KOPS_CLUSTER_NAME", "a.k8s.local")
	term.run(0, "create cluster --zones eu-west-1a --kubernetes-version 1.33.4 --control-plane-image ami-0123")

	out := term.run(0, "upgrade cluster --channel "+server.URL, "1.34.8", "InstanceGroup/nodes-eu-west-1a", nobleImage, "Must specify --yes")
	term.lacks(out, "ami-0123")
	term.lacks(term.run(0, "get -o yaml", "kubernetesVersion: 1.33.4", "channel: stable"), nobleImage)
	term.run(0, "upgrade cluster --yes --channel "+server.URL, "Updates applied")
	term.run(0, "get -o yaml", "kubernetesVersion: 1.34.8", "channel: "+server.URL, "image: "+nobleImage, "image: ami-0123")

	server.Close()
	term.run(0, "upgrade cluster --yes", "using the cache's copy", "1.34.8\t1.35.6")
	if out := term.run(0, "upgrade cluster", "No upgrade required"); out != "" {
		t.Errorf("printed %q with nothing to do", out)
	}
	term.run(0, "upgrade cluster --kubernetes-version 1.33.9", "1.35.6", "ubuntu-jammy-22.04")
}

func TestUpgradeWithoutAChannel(t *testing.T) {
	term := newTerminal(t)
	t.Setenv("KOPS_CLUSTER_NAME", "a.k8s.local")
	term.run(0, "create cluster --zones eu-west-1a --kubernetes-version 1.33.4")
	term.run(0, "upgrade cluster", "channel stable is not at hand: PRUSIK_OFFLINE=1 forbids", "those in the asset cache", "No upgrade required")
	term.run(0, "upgrade cluster --kubernetes-version 1.34.3 --channel stabel --yes", "Images stay as they are", "1.33.4\t1.34.3")
	term.run(0, "get cluster -o yaml", "channel: stable")
	term.run(0, "upgrade cluster --channel s3://team/channel", "not s3")
	term.run(1, "upgrade cluster --channel missing.yaml", "missing.yaml: no such file")
	term.run(1, "upgrade cluster --channel upgrade_test.go", "is not a channel")

	term.run(0, "edit cluster --set spec.channel=gone.yaml")
	term.run(0, "upgrade cluster --kubernetes-version 1.34.5", "gone.yaml", "1.34.3\t1.34.5")
	term.run(0, "upgrade cluster --channel none --yes")
	term.run(0, "get cluster -o yaml", "channel: none")
}

func TestUpgradeLeavesLocalImages(t *testing.T) {
	term := newTerminal(t)
	t.Setenv("KOPS_CLUSTER_NAME", "a.k8s.local")
	term.run(0, "create cluster --unset spec.kubernetesVersion")
	term.lacks(term.run(0, "upgrade cluster --yes --channel "+channelFile, "1.35.6"), "Image")
	term.lacks(term.run(0, "get -o yaml", "kubernetesVersion: 1.35.6", "channel: file:///"), "image:")
}
