package e2e

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/pki"
)

// The user has a token, and a kubeconfig that knows only the old authority.
func TestAuthorityIsRotatedWithNoFailedRequest(t *testing.T) {
	c := create(t, tiny(oldVersion))
	c.startWrites()
	before := c.api

	c.prusik("create keypair kubernetes-ca --primary")
	c.finds(checkNow, finding.Error, finding.KeypairUnsafe, "before it is trusted")
	c.exits(exitFailed, "update cluster --yes")
	pairs := must(c.files.Keys().Read(t.Context())).Sets[pki.KubernetesCA].Pairs
	c.prusik("promote keypair kubernetes-ca", pairs[0].ID)
	c.prusik("distrust keypair kubernetes-ca", pairs[1].ID)

	c.wantText(c.prusik("rotate keypair"), "three rolls", "Must specify --yes")
	rotation := c.start("rotate keypair --yes --soak 0s")
	rotation.untilSaid("Rotation: sign with")
	rotation.untilSaid("has passed its self-test")
	rotation.kill()
	c.wantText(c.prusik("rotate keypair --yes --soak 0s"), "was interrupted", "Rotated kubernetes-ca")

	if _, err := before.Core.Nodes().List(t.Context(), metav1.ListOptions{}); !kube.Rejected(err) {
		t.Errorf("a certificate of the old authority gets %v", err)
	}
	c.admin = must(c.Admin())
	c.api = must(kube.New(c.admin))
	c.wantNoFailure(c.wantWhole(oldVersion, oldVersion))
	if published := c.kubectl("get", "configmap", "kube-root-ca.crt", "-o", "jsonpath={.data.ca\\.crt}"); published != string(c.admin.CAData) || strings.Contains(published, pairs[0].Certificate) {
		t.Errorf("pods are told to trust\n%s", published)
	}
	c.wantText(c.prusik("update cluster"), "No changes need to be applied")

	c.prusik("export kubeconfig --auth-plugin")
	c.wantText(c.kubectl("auth", "whoami"), "kubecfg-", "system:masters")
}
