package cluster

import (
	"crypto/x509"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/pki"
)

func vouches(bundle, certificate string) bool {
	_, err := pki.Parse(certificate).Verify(x509.VerifyOptions{Roots: pki.Pool(bundle), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
	return err == nil
}

// Each of the three rolls fails once, and the same call goes on from there.
func TestRotatingAllKeysetsResumesAndKeepsTheOperatorIn(t *testing.T) {
	ctx, c := t.Context(), founded(t)
	must(c.ExportKubeconfig(ctx, Export{Admin: time.Hour}))
	first := must(c.restConfig(ctx, Access{UseKubeconfig: true}))
	old := must(c.Keysets(ctx))
	must(0, c.ChangeKeys(ctx, func(ring *pki.Keyring) error { return ring.BeginRotation(pki.Used) })) // Rotate would first ask a cloud

	running := func() pki.Keys {
		proven, _, err := c.revisions(ctx)
		return must(must(c.Files.Keys().Read(ctx)).Keys(must(proven, err).Keys))
	}
	admitted := func(ca pki.Authority) {
		for _, access := range []Access{{}, {UseKubeconfig: true}} {
			config := must(c.restConfig(ctx, access))
			if !vouches(ca.Bundle, string(config.CertData)) || !strings.Contains(string(config.CAData), ca.Certificate) {
				t.Errorf("with %+v, the operator is shut out", access)
			}
		}
	}
	attempts, interrupted := 0, errors.New("interrupted")
	rollOut := func() error {
		if attempts++; attempts%2 == 1 {
			return interrupted
		}
		next := wanted(ctx, c)
		if err := checkKeys(ctx, c.nodes(), must(c.Files.Revision(c.State.Proven).Read(ctx)), next.Revision); err != nil {
			return err
		}
		admitted(running().Kubernetes)
		admitted(must(must(c.Files.Keys().Read(ctx)).Keys(next.Revision.Keys)).Kubernetes)
		prove(ctx, c, next)
		return nil
	}
	for _, phase := range []pki.Phase{pki.Created, pki.Promoted, pki.Distrusted} {
		err := c.Rotate(ctx, pki.Used, rollOut)
		if open := must(c.Rotation(ctx)); !errors.Is(err, interrupted) || open == nil || open.Phase != phase {
			t.Fatalf("where it is to %s, the rotation is %+v, with error %v", phase, open, err)
		}
	}
	if err := c.Rotate(ctx, pki.Used, rollOut); err != nil || attempts != 6 || must(c.Rotation(ctx)) != nil {
		t.Fatalf("the rotation has not ended after %d attempts, with error %v", attempts, err)
	}

	keys := running()
	for name, authority := range map[string]pki.Authority{
		pki.KubernetesCA: keys.Kubernetes, pki.EtcdCA: keys.Etcd, pki.FrontProxyCA: keys.FrontProxy, pki.ServiceAccount: keys.ServiceAccount,
	} {
		if authority.Key == old[name].Pairs[0].Key || authority.Bundle != authority.Certificate {
			t.Errorf("%s still signs with its old keypair, or trusts it", name)
		}
	}
	if admitted(keys.Kubernetes); vouches(keys.Kubernetes.Bundle, string(first.CertData)) {
		t.Error("a credential from before is still accepted")
	}
}
