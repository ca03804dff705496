package aws

import (
	"context"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"math/big"
	"slices"

	"k8s.io/client-go/util/keyutil"
)

// webKey is a public key as RFC 7517 writes it.
type webKey struct {
	Use       string `json:"use"`
	Type      string `json:"kty"`
	ID        string `json:"kid"`
	Algorithm string `json:"alg"`
	Modulus   string `json:"n"`
	Exponent  string `json:"e"`
}

// tokenKeys returns every key that a pod's token may be signed with.
func (p *Provider) tokenKeys(ctx context.Context) ([]webKey, error) {
	ring, err := p.Files.Keys().Read(ctx)
	if err != nil {
		return nil, err
	}
	keys, err := ring.Keys(ring.Wanted())
	if err != nil {
		return nil, err
	}
	return webKeys([]byte(keys.ServiceAccount.Bundle))
}

// webKeys takes PEM certificates, public keys or private keys, and returns each public key once, under the ID that the API server gives it.
func webKeys(pem []byte) ([]webKey, error) {
	parsed, err := keyutil.ParsePublicKeysPEM(pem)
	if err != nil {
		return nil, err
	}
	encode := base64.RawURLEncoding.EncodeToString
	var keys []webKey
	for _, key := range parsed {
		public, ok := key.(*rsa.PublicKey)
		if !ok {
			return nil, errors.New("a key that signs tokens is not RSA")
		}
		der, err := x509.MarshalPKIXPublicKey(public)
		if err != nil {
			return nil, err
		}
		id := sha256.Sum256(der)
		if k := (webKey{"sig", "RSA", encode(id[:]), "RS256", encode(public.N.Bytes()), encode(big.NewInt(int64(public.E)).Bytes())}); !slices.Contains(keys, k) {
			keys = append(keys, k)
		}
	}
	return keys, nil
}
