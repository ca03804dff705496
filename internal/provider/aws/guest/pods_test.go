package guest

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func TestPodLimit(t *testing.T) {
	for want, n := range map[int][2]int32{17: {3, 6}, 29: {3, 10}, 110: {8, 30}} { // t3.medium, m5.large, m5.4xlarge
		if got := podLimit(types.NetworkInfo{MaximumNetworkInterfaces: &n[0], Ipv4AddressesPerInterface: &n[1]}); got != want {
			t.Errorf("%d interfaces of %d addresses hold %d pods, want %d", n[0], n[1], got, want)
		}
	}
}
