package pki

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"errors"
)

// Keys are a cluster's secrets. Only operators and control-plane instances can read them.
type Keys struct {
	Kubernetes Authority `json:"kubernetes"`
	// Etcd is an authority of its own, so that no Kubernetes credential opens etcd.
	Etcd       Authority `json:"etcd"`
	FrontProxy Authority `json:"frontProxy"`
	// ServiceAccount signs tokens. It is RSA, which every consumer of OIDC accepts.
	ServiceAccount string             `json:"serviceAccount"`
	Gossip         []byte             `json:"gossip"`
	Orders         ed25519.PrivateKey `json:"orders"`
}

// Trust is the public part of Keys, which every instance starts with.
type Trust struct {
	CA     string            `json:"ca"`
	Orders ed25519.PublicKey `json:"orders"`
}

// NewKeys makes the keys of a new cluster.
func NewKeys() (Keys, error) {
	var k Keys
	var errs [5]error
	k.Kubernetes, errs[0] = newAuthority("kubernetes-ca")
	k.Etcd, errs[1] = newAuthority("etcd-ca")
	k.FrontProxy, errs[2] = newAuthority("apiserver-aggregator-ca")
	k.ServiceAccount, errs[3] = newTokenKey()
	_, k.Orders, errs[4] = ed25519.GenerateKey(rand.Reader)
	k.Gossip = make([]byte, 32)
	rand.Read(k.Gossip)
	return k, errors.Join(errs[:]...)
}

// Trust returns the public part.
func (k Keys) Trust() Trust {
	return Trust{CA: k.Kubernetes.Certificate, Orders: k.Orders.Public().(ed25519.PublicKey)}
}

func newTokenKey() (string, error) {
	signer, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return "", err
	}
	key, err := keyOf(signer)
	return key.PEM, err
}
