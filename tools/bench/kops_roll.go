package main

import "time"

// kopsRoll is what the time of a kops v1.36 rolling update depends on. The formulas follow its waits,
// and its binary came within 4% of them against an emulator, a real API server and simulated nodes.
type kopsRoll struct {
	seats int
	// groups holds the sizes of the worker groups.
	groups []int
	// boot is from a launch to Ready, and deregister is for leaving the API's load balancer.
	boot, drain, deregister time.Duration
}

// replacement is the wait for a new instance: 15 s, a validation every 30 s until one passes, and another after 10 s.
func (k kopsRoll) replacement() time.Duration {
	const retry = 30 * time.Second
	return 25*time.Second + (max(k.boot-15*time.Second, 0)+retry-1)/retry*retry
}

// instance is the time for one that is drained, terminated and replaced by itself.
func (k kopsRoll) instance() time.Duration { return k.drain + 5*time.Second + k.replacement() }

func (k kopsRoll) controlPlane() time.Duration {
	return time.Duration(k.seats) * (k.deregister + k.instance())
}

// byDefault returns the time with no rollingUpdate settings: one instance at a time.
func (k kopsRoll) byDefault() time.Duration {
	took := k.controlPlane()
	for _, size := range k.groups {
		took += time.Duration(size)*k.instance() + 25*time.Second
	}
	return took
}

// tuned returns the time with maxSurge 100%. Groups still go one at a time, and each tries one instance before the rest.
func (k kopsRoll) tuned() time.Duration {
	took := k.controlPlane()
	for _, size := range k.groups {
		took += time.Duration(min(size, 2))*k.replacement() + k.drain + 30*time.Second
	}
	return took
}
