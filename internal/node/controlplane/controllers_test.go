package controlplane

import (
	"net/netip"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/fleet"
)

func TestOnlyALeaseThatNoLiveInstanceCanHoldIsAbandoned(t *testing.T) {
	renewed := time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	lease := coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(renewed))}
	successor := fleet.Instance{ControlPlane: true, Launched: renewed.Add(time.Second)}
	for name, test := range map[string]struct {
		other fleet.Instance
		want  bool
	}{
		"an older worker":        {fleet.Instance{Launched: renewed.Add(-time.Hour)}, true},
		"another successor":      {successor, true},
		"an older control plane": {fleet.Instance{ControlPlane: true, Launched: renewed.Add(-time.Hour)}, false},
		"one of unknown age":     {fleet.Instance{ControlPlane: true}, false},
	} {
		if got := abandoned(lease, []fleet.Instance{successor, test.other}); got != test.want {
			t.Errorf("beside %s: got %t", name, got)
		}
	}
}

func TestALeaseIsOwnOnlyUnderAHostNameThatNoPeerShares(t *testing.T) {
	self := fleet.Instance{ID: "i-0a", Address: netip.MustParseAddr("10.0.0.1")}
	for _, test := range []struct {
		hostname, holder string
		want             bool
	}{
		{"i-0a", "i-0a_uuid", true},
		{"ip-10-0-0-1.ec2.internal", "ip-10-0-0-1.ec2.internal_uuid", true},
		{"ip-10-0-0-1", "ip-10-0-0-12_uuid", false},
		{"localhost", "localhost_uuid", false},
	} {
		if got := heldOn(coordinationv1.LeaseSpec{HolderIdentity: &test.holder}, test.hostname, self); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}
