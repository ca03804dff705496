package pki

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"time"
)

// Keys are what one revision uses of a Keyring.
type Keys struct {
	Kubernetes Authority
	// Etcd is an authority of its own, so that no Kubernetes credential opens etcd.
	Etcd       Authority
	FrontProxy Authority
	// ServiceAccount signs tokens. Its certificates only carry the public keys.
	ServiceAccount Authority
	Gossip         []byte
}

// Trust is what an instance starts with. It holds no secret.
type Trust struct {
	// CA holds every certificate of the cluster's authority that is trusted.
	CA     string            `json:"ca"`
	Orders ed25519.PublicKey `json:"orders"`
	Keys   Choices           `json:"keys"`
}

// ForWorkers leaves out what need not replace a worker. A new signer does: the node's
// certificates and its pods' tokens must be the new one's before the old one is distrusted.
func (t Trust) ForWorkers() Trust {
	t.Keys = Choices{KubernetesCA: t.Keys[KubernetesCA], ServiceAccount: {Primary: t.Keys[ServiceAccount].Primary}}
	return t
}

// Expiries returns when each authority ends.
func (k Keys) Expiries() map[string]time.Time {
	return map[string]time.Time{
		KubernetesCA: Expiry(k.Kubernetes.Certificate), EtcdCA: Expiry(k.Etcd.Certificate), FrontProxyCA: Expiry(k.FrontProxy.Certificate),
	}
}

// Expiry returns when a PEM certificate ends, or the zero time if the text holds none.
func Expiry(certificate string) time.Time {
	if parsed := Parse(certificate); parsed != nil {
		return parsed.NotAfter
	}
	return time.Time{}
}

// Parse returns the first certificate of a PEM text, or nil.
func Parse(certificate string) *x509.Certificate {
	block, _ := pem.Decode([]byte(certificate))
	if block == nil {
		return nil
	}
	parsed, _ := x509.ParseCertificate(block.Bytes)
	return parsed
}
