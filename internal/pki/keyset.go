package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// Keyset is the pairs that one authority has had, oldest first.
type Keyset struct {
	Primary string    `json:"primary"`
	Pairs   []Keypair `json:"keypairs"`
}

// Keypair is one generation of an authority. One that is only trusted may lack its key.
type Keypair struct {
	ID string `json:"id"`
	Pair
	// Cross is the same authority, certified by the one that was primary when it was added.
	Cross      string    `json:"cross,omitempty"`
	Distrusted time.Time `json:"distrusted,omitzero"`
}

// Trusted reports whether what the pair has signed is to be accepted.
func (p Keypair) Trusted() bool { return p.Distrusted.IsZero() }

// Generate makes a keypair for a keyset. Tokens get RSA, which every consumer of OIDC accepts.
func Generate(keyset string) (Keypair, error) {
	var signer crypto.Signer
	var err error
	if keyset == ServiceAccount {
		signer, err = rsa.GenerateKey(rand.Reader, 2048)
	} else {
		signer, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	if err != nil {
		return Keypair{}, err
	}
	key, err := keyOf(signer)
	if err != nil {
		return Keypair{}, err
	}
	return Adopt(keyset, Pair{Key: key.PEM})
}

// Adopt checks a user's certificate, key or both. A key alone gets a certificate that it signs itself.
func Adopt(keyset string, pair Pair) (Keypair, error) {
	if pair.Certificate == "" {
		parsed, err := ssh.ParseRawPrivateKey([]byte(pair.Key)) // it reads PKCS #1, PKCS #8 and SEC 1
		signer, signs := parsed.(crypto.Signer)
		if !signs {
			return Keypair{}, errors.Join(errors.New("the key is not an RSA or ECDSA private key in PEM"), err)
		}
		template := newTemplate(Subject{Name: keyset, Lifetime: authorityLifetime})
		template.IsCA, template.KeyUsage = true, template.KeyUsage|x509.KeyUsageCertSign
		der, err := x509.CreateCertificate(rand.Reader, template, template, signer.Public(), signer)
		if err != nil {
			return Keypair{}, err
		}
		pair.Certificate = encode("CERTIFICATE", der)
	}
	certificate := Parse(pair.Certificate)
	switch {
	case certificate == nil:
		return Keypair{}, errors.New("the certificate is not X.509 in PEM")
	case !certificate.IsCA && keyset != ServiceAccount && slices.Contains(Used, keyset):
		return Keypair{}, fmt.Errorf("%s needs the certificate of an authority, and %q is none", keyset, certificate.Subject)
	case keyset == ServiceAccount && certificate.PublicKeyAlgorithm != x509.RSA && certificate.PublicKeyAlgorithm != x509.ECDSA:
		return Keypair{}, fmt.Errorf("%s needs an RSA or ECDSA key: Kubernetes signs no tokens with %s", keyset, certificate.PublicKeyAlgorithm)
	}
	// Certificates are joined into bundles, and a signer's file must hold exactly one.
	pair.Certificate = encode("CERTIFICATE", certificate.Raw)
	if pair.Key != "" {
		pair.Key = strings.TrimSpace(pair.Key) + "\n"
		if _, err := pair.TLS(); err != nil {
			return Keypair{}, fmt.Errorf("pairing the key with the certificate: %w", err)
		}
	}
	return Keypair{ID: strconv.FormatInt(time.Now().UnixNano(), 10), Pair: pair}, nil
}

func (s *Keyset) choice() Choice {
	choice := Choice{Primary: s.Primary}
	for _, pair := range s.Pairs {
		if pair.Trusted() {
			choice.Trusted = append(choice.Trusted, pair.ID)
		}
	}
	return choice
}

func (s *Keyset) find(id string) (*Keypair, error) {
	at := slices.IndexFunc(s.Pairs, func(p Keypair) bool { return p.ID == id })
	if at < 0 {
		return nil, fmt.Errorf("there is no keypair %s: `prusik get keypairs --distrusted` lists them", id)
	}
	return &s.Pairs[at], nil
}

// Add makes a pair trusted. The primary vouches for it, so that a client which knows only that one
// still accepts the API server once the new pair signs.
func (s *Keyset) Add(pair Keypair) error {
	primary, err := s.find(s.Primary)
	if err != nil {
		return err
	}
	if signer, err := primary.TLS(); err == nil && signer.Leaf.IsCA {
		template := Parse(pair.Certificate)
		template.SerialNumber, template.SignatureAlgorithm, template.AuthorityKeyId = nil, x509.UnknownSignatureAlgorithm, signer.Leaf.SubjectKeyId
		der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, template.PublicKey, signer.PrivateKey)
		if err != nil {
			return err
		}
		pair.Cross = encode("CERTIFICATE", der)
	}
	s.Pairs = append(s.Pairs, pair)
	return nil
}

// Successor returns the newest pair that is younger than the primary and could take its place, or "".
func (s *Keyset) Successor() string {
	for _, pair := range slices.Backward(s.Pairs) {
		if pair.ID == s.Primary {
			break
		}
		if pair.Trusted() && pair.Key != "" {
			return pair.ID
		}
	}
	return ""
}

// Predecessors returns the trusted pairs that are older than the primary.
func (s *Keyset) Predecessors() []string {
	var ids []string
	for _, pair := range s.Pairs {
		if pair.ID == s.Primary {
			break
		}
		if pair.Trusted() {
			ids = append(ids, pair.ID)
		}
	}
	return ids
}

// Promote makes a pair the one that signs.
func (s *Keyset) Promote(id string) error {
	pair, err := s.find(id)
	switch {
	case err != nil:
		return err
	case pair.Key == "":
		return fmt.Errorf("keypair %s has no private key", id)
	case !pair.Trusted():
		return fmt.Errorf("keypair %s is distrusted: trust it first", id)
	}
	s.Primary = id
	return nil
}

// Distrust stops trusting a pair at a time, or with the zero time trusts it again.
func (s *Keyset) Distrust(id string, at time.Time) error {
	pair, err := s.find(id)
	switch {
	case err != nil:
		return err
	case id == s.Primary && !at.IsZero():
		return fmt.Errorf("keypair %s is the primary: promote another first", id)
	}
	pair.Distrusted = at
	return nil
}
