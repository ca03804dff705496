package control

import (
	"bytes"
	"crypto/ed25519"
	"testing"
)

func TestAgentsAcceptOnlyGenuineAndNewerOrders(t *testing.T) {
	public, key, _ := ed25519.GenerateKey(nil)
	_, forged, _ := ed25519.GenerateKey(nil)
	inForce := Orders{Epoch: 2, Seq: 10}
	for name, c := range map[string]struct {
		orders   Orders
		key      ed25519.PrivateKey
		accepted bool
	}{
		"newer":          {Orders{Epoch: 2, Seq: 11}, key, true},
		"a new epoch":    {Orders{Epoch: 3, Seq: 11}, key, true},
		"an older epoch": {Orders{Epoch: 1, Seq: 99}, key, false},
		"replayed":       {Orders{Epoch: 2, Seq: 9}, key, false},
		"forged":         {Orders{Epoch: 3, Seq: 11}, forged, false},
	} {
		signed, _ := Sign(c.orders, c.key)
		got, err := signed.Accept(public, inForce)
		want := inForce
		if c.accepted {
			want = c.orders
		}
		if got.Seq != want.Seq || (err == nil) != c.accepted {
			t.Errorf("%s: got %+v and error %v", name, got, err)
		}
	}
}

func FuzzAlteredOrdersAreRefused(f *testing.F) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	genuine, _ := Sign(Orders{Epoch: 2, Seq: 11}, key)
	f.Add(genuine.Orders, genuine.Signature)
	f.Add(bytes.Replace(genuine.Orders, []byte("11"), []byte("12"), 1), genuine.Signature)
	f.Add(genuine.Orders, []byte{})
	f.Fuzz(func(t *testing.T, orders, signature []byte) {
		got, err := Signed{orders, signature}.Accept(key.Public().(ed25519.PublicKey), Orders{Epoch: 2, Seq: 10})
		same := bytes.Equal(orders, genuine.Orders) && bytes.Equal(signature, genuine.Signature)
		if (err == nil) != same || (got.Seq != 10) != same {
			t.Errorf("got %+v and error %v", got, err)
		}
	})
}
