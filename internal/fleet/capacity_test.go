package fleet

import "testing"

func TestCapacityOf(t *testing.T) {
	for machineType, want := range map[string]Capacity{
		"t3.medium": {2, 4096}, "t2.micro": {1, 1024}, "t3a.large": {2, 8192}, "m3.medium": {1, 4096},
		"c5.2xlarge": {8, 16384}, "r6g.xlarge": {4, 32768},
		"": {}, "large": {}, ".large": {}, "m5.metal": {}, "m5.-2xlarge": {},
	} {
		if got, err := CapacityOf(machineType); got != want || (err != nil) != (want == Capacity{}) {
			t.Errorf("%q: got %v, %v", machineType, got, err)
		}
	}
}
