package pki

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// The keysets that a cluster uses, by kops's names.
const (
	KubernetesCA   = "kubernetes-ca"
	EtcdCA         = "etcd-clients-ca"
	FrontProxyCA   = "apiserver-aggregator-ca"
	ServiceAccount = "service-account"
)

// Used lists the keysets that a cluster uses.
var Used = []string{KubernetesCA, EtcdCA, FrontProxyCA, ServiceAccount}

// Keyring is a cluster's secrets. Only operators and control-plane instances can read it. No keypair is ever
// removed: each revision names those that it uses, so whatever once booted from it still can.
type Keyring struct {
	Sets   map[string]*Keyset `json:"keysets"`
	Gossip []byte             `json:"gossip"`
	Orders ed25519.PrivateKey `json:"orders"`
	// Rotation is set while one is under way.
	Rotation *Rotation `json:"rotation,omitempty"`
}

// Choice says which of a keyset's pairs signs, and which are trusted.
type Choice struct {
	Primary string   `json:"primary"`
	Trusted []string `json:"trusted,omitempty"`
}

// Choices is by keyset.
type Choices map[string]Choice

// UnmarshalJSON refuses a keyring that lacks a part, so that no reader need look.
func (k *Keyring) UnmarshalJSON(data []byte) error {
	type plain Keyring
	if err := json.Unmarshal(data, (*plain)(k)); err != nil {
		return err
	}
	for _, name := range Used {
		if k.Sets[name] == nil {
			return fmt.Errorf("it has no keyset %s", name)
		}
	}
	for name, set := range k.Sets {
		if set == nil || slices.ContainsFunc(set.Pairs, func(pair Keypair) bool { return Parse(pair.Certificate) == nil }) {
			return fmt.Errorf("keyset %s lacks a certificate", name)
		}
	}
	if len(k.Orders) != ed25519.PrivateKeySize {
		return errors.New("it has no key for orders")
	}
	return nil
}

// Complete makes whatever a cluster needs and the keyring lacks.
func (k *Keyring) Complete() (err error) {
	if k.Sets == nil {
		k.Sets = map[string]*Keyset{}
	}
	for _, name := range Used {
		if k.Sets[name] == nil {
			pair, err := Generate(name)
			if err != nil {
				return err
			}
			k.Sets[name] = &Keyset{Primary: pair.ID, Pairs: []Keypair{pair}}
		}
	}
	if k.Orders == nil {
		k.Gossip = make([]byte, 32)
		rand.Read(k.Gossip)
		_, k.Orders, err = ed25519.GenerateKey(rand.Reader)
	}
	return err
}

// Wanted returns the choices that the next revision gets.
func (k Keyring) Wanted() Choices {
	choices := Choices{}
	for _, name := range Used {
		choices[name] = k.Sets[name].choice()
	}
	return choices
}

// Keys returns the keys that a revision has chosen.
func (k Keyring) Keys(choices Choices) (Keys, error) {
	keys := Keys{Gossip: k.Gossip}
	var errs []error
	for name, into := range map[string]*Authority{
		KubernetesCA: &keys.Kubernetes, EtcdCA: &keys.Etcd, FrontProxyCA: &keys.FrontProxy, ServiceAccount: &keys.ServiceAccount,
	} {
		choice := choices[name]
		for _, pair := range k.Sets[name].Pairs {
			if pair.ID == choice.Primary {
				into.Pair, into.Cross = pair.Pair, pair.Cross
			}
			if slices.Contains(choice.Trusted, pair.ID) {
				into.Bundle += pair.Certificate
			}
		}
		if into.Key == "" {
			errs = append(errs, fmt.Errorf("keyset %s has no private key %q", name, choice.Primary))
		}
	}
	return keys, errors.Join(errs...)
}

// Trust returns the public part of the wanted keys.
func (k Keyring) Trust() (Trust, error) {
	keys, err := k.Keys(k.Wanted())
	return Trust{CA: keys.Kubernetes.Bundle, Orders: k.Orders.Public().(ed25519.PublicKey), Keys: k.Wanted()}, err
}

// Secrets returns every private part, in each form that a log might show it in.
func (k Keyring) Secrets() []string {
	var secrets []string
	for _, set := range k.Sets {
		for _, pair := range set.Pairs {
			secrets = append(secrets, pair.Key)
		}
	}
	for _, key := range [][]byte{k.Gossip, k.Orders} {
		secrets = append(secrets, base64.StdEncoding.EncodeToString(key), hex.EncodeToString(key))
	}
	return secrets
}
