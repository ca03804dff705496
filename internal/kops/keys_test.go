package kops

import (
	"encoding/base64"
	"fmt"
	"slices"
	"testing"

	"github.com/prusik-k8s/prusik/internal/pki"
)

// A keyset is refused, or its primary is a trusted pair that can sign.
func FuzzKeyset(f *testing.F) {
	ca, _ := pki.Generate(pki.KubernetesCA)
	key := fmt.Sprintf("publicMaterial: %s, privateMaterial: %s", encode(ca.Certificate), encode(ca.Key))
	f.Add(`spec: {primaryId: "1", keys: [{id: "1", `+key+`}]}`, "1.key", ca.Key)
	f.Add(`spec: {primaryId: "2", keys: [{id: "2", distrustTimestamp: "2021-06-01T00:00:00Z", `+key+`}, {id: "10", `+key+`}]}`, "", "")
	f.Add(`spec: {keys: [{id: "1"}]}`, "1.crt", ca.Certificate)
	f.Fuzz(func(t *testing.T, bundle, looseName, loose string) {
		p := pieces{pairs: map[string]pki.Keypair{}}
		if p.add("keyset.yaml", []byte(bundle)) != nil || p.add(looseName, []byte(loose)) != nil {
			return
		}
		set, err := p.keyset(pki.KubernetesCA)
		if err != nil {
			return
		}
		primary := set.Pairs[slices.IndexFunc(set.Pairs, func(pair pki.Keypair) bool { return pair.ID == set.Primary })]
		if _, err := primary.TLS(); err != nil || !primary.Trusted() {
			t.Errorf("the primary, %s, is distrusted or cannot sign: %v", primary.ID, err)
		}
	})
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
