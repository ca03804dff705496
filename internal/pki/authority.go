// Package pki holds a cluster's authorities and issues its certificates.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"time"
)

const (
	authorityLifetime = 10 * 365 * 24 * time.Hour
	// clockSkew lets a certificate work at once on a machine whose clock is behind.
	clockSkew = time.Hour
)

// Pair is a certificate and its private key, in PEM.
type Pair struct {
	Certificate string `json:"certificate"`
	Key         string `json:"key"`
}

// PEM returns both in one piece, so that one atomic write replaces them together.
func (p Pair) PEM() []byte { return []byte(p.Certificate + p.Key) }

// TLS parses the pair.
func (p Pair) TLS() (tls.Certificate, error) {
	return tls.X509KeyPair([]byte(p.Certificate), []byte(p.Key))
}

// Authority signs certificates.
type Authority struct {
	Pair
	// Bundle holds the certificates of all its generations that are trusted, and Cross is that of Keypair.
	Bundle, Cross string
}

// Subject says whom a certificate is for, and how it may be used.
type Subject struct {
	Name   string
	Groups []string
	// Hosts are the names and addresses to serve under. Without any, the certificate cannot serve.
	Hosts []string
	// Client lets the certificate authenticate to a server.
	Client   bool
	Lifetime time.Duration
}

// Admin is the subject of an operator's credential.
func Admin(name string, lifetime time.Duration) Subject {
	return Subject{Name: name, Groups: []string{"system:masters"}, Client: true, Lifetime: lifetime}
}

// Issue makes a new key and its certificate.
func (a Authority) Issue(s Subject) (Pair, error) {
	key, err := NewKey()
	if err != nil {
		return Pair{}, err
	}
	certificate, err := a.Sign(s, key.Public)
	return Pair{Certificate: certificate, Key: key.PEM}, err
}

// Sign certifies somebody else's public key, given in PKIX form. A server's certificate comes with its chain.
func (a Authority) Sign(s Subject, publicKey []byte) (string, error) {
	public, err := x509.ParsePKIXPublicKey(publicKey)
	if err != nil {
		return "", fmt.Errorf("reading the public key of %s: %w", s.Name, err)
	}
	signer, err := a.TLS()
	if err != nil {
		return "", fmt.Errorf("reading the authority: %w", err)
	}
	der, err := x509.CreateCertificate(rand.Reader, newTemplate(s), signer.Leaf, public, signer.PrivateKey)
	if err != nil {
		return "", fmt.Errorf("signing the certificate of %s: %w", s.Name, err)
	}
	if len(s.Hosts) > 0 && !s.Client {
		return encode("CERTIFICATE", der) + a.Cross, nil
	}
	return encode("CERTIFICATE", der), nil
}

func newTemplate(s Subject) *x509.Certificate {
	now := time.Now()
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: s.Name, Organization: s.Groups},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(s.Lifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		BasicConstraintsValid: true,
	}
	if s.Client {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageClientAuth)
	}
	if len(s.Hosts) > 0 {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	for _, host := range s.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// Key is a private key that has no certificate yet.
type Key struct {
	PEM string
	// Public is in PKIX form.
	Public []byte
	signer crypto.Signer
}

// NewKey makes a P-256 key, which takes microseconds where RSA takes a tenth of a second.
func NewKey() (Key, error) {
	signer, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Key{}, err
	}
	return keyOf(signer)
}

func keyOf(signer crypto.Signer) (Key, error) {
	private, err := x509.MarshalPKCS8PrivateKey(signer)
	if err != nil {
		return Key{}, err
	}
	public, err := x509.MarshalPKIXPublicKey(signer.Public())
	return Key{PEM: encode("PRIVATE KEY", private), Public: public, signer: signer}, err
}

// Pool returns a pool that trusts the certificates in a PEM bundle.
func Pool(bundle string) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(bundle))
	return pool
}

func encode(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}
