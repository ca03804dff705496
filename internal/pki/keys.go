package pki

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"time"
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

// Expiries returns when each authority ends.
func (k Keys) Expiries() map[string]time.Time {
	return map[string]time.Time{
		"kubernetes": Expiry(k.Kubernetes.Certificate), "etcd": Expiry(k.Etcd.Certificate), "front-proxy": Expiry(k.FrontProxy.Certificate),
	}
}

// Expiry returns when a PEM certificate ends, or the zero time if the text holds none.
func Expiry(certificate string) time.Time {
	if block, _ := pem.Decode([]byte(certificate)); block != nil {
		if parsed, err := x509.ParseCertificate(block.Bytes); err == nil {
			return parsed.NotAfter
		}
	}
	return time.Time{}
}

// Secrets returns every private part, in each form that a log might show it in.
func (k Keys) Secrets() []string {
	secrets := []string{k.Kubernetes.Key, k.Etcd.Key, k.FrontProxy.Key, k.ServiceAccount}
	for _, key := range [][]byte{k.Gossip, k.Orders} {
		secrets = append(secrets, base64.StdEncoding.EncodeToString(key), hex.EncodeToString(key))
	}
	return secrets
}

func newTokenKey() (string, error) {
	signer, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return "", err
	}
	key, err := keyOf(signer)
	return key.PEM, err
}
