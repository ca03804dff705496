package manifest

import (
	"slices"
)

// Validate checks what the schema cannot: that fields and objects agree with each other. Groups may still be missing,
// since they are often created from files of their own. The error is an [Errors].
func (s *Set) Validate() error {
	return s.check().err()
}

// ValidateComplete is [Set.Validate], and also checks that nothing is missing that applying the Set needs.
func (s *Set) ValidateComplete() error {
	errs := s.check()
	errs.checkVersionIsExact(s.Cluster)
	errs.checkRangesAreKnown(s.Cluster)
	errs.checkEtcdIsPlaced(s)
	return errs.err()
}

func (s *Set) check() Errors {
	var errs Errors
	errs.checkCluster(s.Cluster)
	for _, g := range s.Groups {
		errs.checkGroup(g)
		errs.checkGroupSubnets(s, g)
		errs.checkRollCanProceed(g, s.Cluster)
		errs.checkGroupCustomisation(g)
		if s.Cluster.Spec.CloudProvider == CloudAWS {
			errs.checkAWSGroup(g)
		}
	}
	errs.checkEtcdRoles(s)
	return errs
}

func (e *Errors) checkCluster(c *Cluster) {
	e.checkSubnets(c)
	e.checkPodRanges(c)
	e.checkEtcd(c)
	e.checkAddons(c)
	e.checkCustomisation(c.document, c.Spec.Hooks, c.Spec.FileAssets, c.Spec.SysctlParameters)
	if c.Spec.CloudProvider == CloudAWS {
		e.checkAWSCluster(c)
		e.checkServiceAccounts(c)
	}
	if c.Spec.RollingUpdate.stuck() {
		e.add(c.document, "spec.rollingUpdate", stuckRoll)
	}
}

func (e *Errors) checkVersionIsExact(c *Cluster) {
	if !isFullVersion(c.Spec.KubernetesVersion) {
		e.add(c.document, "spec.kubernetesVersion", "must name an exact release, such as 1.34.3, before the cluster is applied")
	}
}

func (e *Errors) checkGroup(g *InstanceGroup) {
	spec := g.Spec
	switch {
	case g.flawed("spec.minSize", "spec.maxSize"):
	case spec.Role == RoleControlPlane && spec.MinSize == 0:
		e.add(g.document, "spec.minSize", "a control-plane group holds exactly one instance; with 0, no control plane would run")
	case spec.Role == RoleControlPlane && spec.MinSize != 1:
		e.add(g.document, "spec.minSize", notOneInstance, spec.MinSize)
	case spec.Role == RoleControlPlane && spec.MaxSize != 1:
		e.add(g.document, "spec.maxSize", notOneInstance, spec.MaxSize)
	case spec.MaxSize < spec.MinSize:
		e.add(g.document, "spec.maxSize", "%d is less than minSize, %d", spec.MaxSize, spec.MinSize)
	}
	if surge := spec.RollingUpdate.MaxSurge; spec.Role == RoleControlPlane && surge != nil && surge.Value > 0 {
		e.add(g.document, "spec.rollingUpdate.maxSurge", "cannot be set on a control-plane group, which is replaced one etcd member at a time")
	}
	for _, key := range sortedKeys(spec.NodeLabels) {
		if err := checkLabel(key, spec.NodeLabels[key]); err != nil {
			e.add(g.document, child("spec.nodeLabels", key), "%v", err)
		}
	}
	for i, taint := range spec.Taints {
		if slices.ContainsFunc(spec.Taints[:i], func(t Taint) bool { return t.Key == taint.Key && t.Effect == taint.Effect }) {
			e.add(g.document, item("spec.taints", i), "repeats the key %s with the effect %s", taint.Key, taint.Effect)
		}
	}
}

const (
	notOneInstance = "a control-plane group holds exactly one instance, not %d; for more, add a group and an etcd member for each"
	stuckRoll      = "maxSurge and maxUnavailable are both 0, so no instance could ever be replaced"
)

func (e *Errors) checkRollCanProceed(g *InstanceGroup, c *Cluster) {
	own, shared := g.Spec.RollingUpdate, c.Spec.RollingUpdate
	if g.Spec.Role != RoleControlPlane && own.Or(shared).stuck() && !shared.stuck() {
		e.add(g.document, "spec.rollingUpdate", stuckRoll)
	}
}

func (r RollingUpdate) stuck() bool {
	zero := func(a *Amount) bool { return a != nil && a.Value == 0 }
	return zero(r.MaxSurge) && zero(r.MaxUnavailable)
}
