package fleet

import (
	"fmt"
	"strconv"
	"strings"
)

// Capacity is the CPU and memory of a machine type.
type Capacity struct{ CPUs, MiB int }

// CapacityOf reads an EC2 instance type's size from its name.
func CapacityOf(machineType string) (Capacity, error) {
	family, size, _ := strings.Cut(machineType, ".")
	// Burstable types have two CPUs from their smallest size on, except the oldest.
	if mib, small := map[string]int{"nano": 512, "micro": 1024, "small": 2048, "medium": 4096}[size]; small && strings.HasPrefix(family, "t") {
		if family == "t2" && size != "medium" {
			return Capacity{CPUs: 1, MiB: mib}, nil
		}
		return Capacity{CPUs: 2, MiB: mib}, nil
	}
	cpus := map[string]int{"medium": 1, "large": 2, "xlarge": 4}[size]
	if multiple, ok := strings.CutSuffix(size, "xlarge"); ok && cpus == 0 {
		n, _ := strconv.Atoi(multiple)
		cpus = 4 * n
	}
	if family == "" || cpus <= 0 {
		return Capacity{}, fmt.Errorf("machineType %q has no known size: use a name such as t3.medium or m5.2xlarge", machineType)
	}
	perCPU := 4096
	switch family[0] {
	case 'c':
		perCPU = 2048
	case 'r':
		perCPU = 8192
	}
	return Capacity{CPUs: cpus, MiB: cpus * perCPU}, nil
}
