package pki

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKeyring(t *testing.T) *Keyring {
	var k Keyring
	if err := k.Complete(); err != nil {
		t.Fatal(err)
	}
	return &k
}

// accepts reports whether a client with a bundle accepts a server of an authority.
func accepts(bundle string, server Authority) bool {
	chain := must(must(server.Issue(Subject{Name: "api", Hosts: []string{"api"}, Lifetime: time.Hour})).TLS()).Certificate
	options := x509.VerifyOptions{Roots: Pool(bundle), Intermediates: x509.NewCertPool()}
	for _, der := range chain[1:] {
		options.Intermediates.AddCert(must(x509.ParseCertificate(der)))
	}
	_, err := must(x509.ParseCertificate(chain[0])).Verify(options)
	return err == nil
}

func TestEachPhaseOfARotationWorksBesideTheOneBefore(t *testing.T) {
	k := newKeyring(t)
	phases := []Choices{k.Wanted()}
	for err := k.BeginRotation(Used); k.Rotation != nil; err = k.AdvanceRotation(time.Now()) {
		if phases = append(phases, k.Wanted()); err != nil {
			t.Fatal(err)
		}
	}
	if len(phases) != 4 {
		t.Fatalf("there are %d phases", len(phases))
	}
	for from := range phases {
		for to := range phases {
			if err := phases[from].CheckStep(phases[to]); (err == nil) != (to-from <= 1 && from-to <= 1) {
				t.Errorf("from phase %d to %d: %v", from, to, err)
			}
		}
	}
	first, last := must(k.Keys(phases[0])).Kubernetes, must(k.Keys(phases[3])).Kubernetes
	if !accepts(first.Bundle, last) || !accepts(last.Bundle, last) {
		t.Error("a kubeconfig from before or after the rotation does not accept the new server")
	}
	if accepts(last.Bundle, first) || strings.Contains(last.Bundle, first.Certificate) {
		t.Error("the old authority is still trusted")
	}
}

func TestAdoptRefusesWhatCouldNotSign(t *testing.T) {
	keys := func() Keys { k := newKeyring(t); return must(k.Keys(k.Wanted())) }
	one, other := keys().Kubernetes, keys().Kubernetes
	for want, pair := range map[string]Pair{
		"does not match":     {Certificate: one.Certificate, Key: other.Key},
		"is none":            must(one.Issue(Admin("leaf", time.Hour))),
		"not X.509":          {Certificate: one.Key},
		"not an RSA or ECDS": {Key: one.Certificate},
	} {
		if _, err := Adopt(KubernetesCA, pair); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	saved := Pair{Certificate: "a comment\r\n" + strings.ReplaceAll(strings.TrimSpace(one.Certificate), "\n", "\r\n"), Key: one.Key}
	if got := must(Adopt(KubernetesCA, saved)); got.Pair != one.Pair {
		t.Errorf("got %q", got.Certificate)
	}
}

func TestAdoptRefusesAKeyThatSignsNoTokens(t *testing.T) {
	key := must(keyOf(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	if _, err := Adopt(ServiceAccount, Pair{Key: key.PEM}); err == nil || !strings.Contains(err.Error(), "Ed25519") {
		t.Errorf("got %v", err)
	}
}

func TestAKeyringThatLacksAPartIsNotRead(t *testing.T) {
	for want, harm := range map[string]func(*Keyring){
		"no keyset " + EtcdCA: func(k *Keyring) { delete(k.Sets, EtcdCA) },
		"lacks a certificate": func(k *Keyring) { k.Sets[EtcdCA].Pairs[0].Certificate = "" },
		"no key for orders":   func(k *Keyring) { k.Orders = nil },
	} {
		k := newKeyring(t)
		harm(k)
		if err := json.Unmarshal(must(json.Marshal(k)), new(Keyring)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
