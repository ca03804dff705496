package daemon

// shareCPUs stands in for the CPUs that each instance would have to itself in a cloud.
func (c *cloud) shareCPUs() {
	controlPlanes := 0
	for _, r := range c.running {
		if r.ControlPlane {
			controlPlanes++
		}
	}
	for _, r := range c.running {
		r.cgroup.Favour(r.weight(controlPlanes))
	}
}

// weight is an instance's share of busy CPUs.
func (r *running) weight(controlPlanes int) int {
	weight := 1
	if r.ControlPlane {
		// A wave of workers that boots must not slow the API, nor several control planes that boot starve the workers.
		weight = min(8, max(2, 16/controlPlanes))
	}
	if r.InGroup {
		weight *= 2 // it has requests to answer while a roll's newcomers boot
	}
	return weight
}
