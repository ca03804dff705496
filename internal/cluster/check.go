package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/finding/check"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/store"
)

// CheckObjects checks manifests by themselves, for a version or with "" their own. What only prusik
// could not do is a warning here, since the files may be those of a cluster that kops runs.
func CheckObjects(ctx context.Context, objects *manifest.Objects, decodeErr error, version string) (finding.List, error) {
	sets, err := manifest.Merge(nil, objects, manifest.Create, time.Now())
	if err := errors.Join(decodeErr, err); err != nil {
		return check.Mistakes(err), nil
	}
	if len(sets) == 0 {
		return nil, errors.New("the files hold no Cluster")
	}
	var found finding.List
	for _, name := range objects.ClusterNames() {
		set := sets[name]
		from, err := release.Parse(cmp.Or(set.Cluster.Spec.KubernetesVersion, version))
		if err != nil && version == "" {
			return nil, fmt.Errorf("cluster %s names no exact Kubernetes release: give one with --kubernetes-version", name)
		}
		to, parseErr := release.Parse(cmp.Or(version, from.String()))
		if parseErr != nil {
			return nil, parseErr
		}
		if err != nil {
			from = to
		}
		cache, err := cacheFor(set)
		if err != nil {
			return nil, err
		}
		versions := check.Versions(from, to)
		ours := func(f finding.Finding) bool { return f.Code == finding.VersionUnsupported }
		found = slices.Concat(found, check.Fields(set).Warnings(), check.ImageNames(set), checkSet(ctx, cache, set, to),
			versions.Where(ours).Warnings(), slices.DeleteFunc(versions, ours))
	}
	return found.Sorted(), nil
}

func checkSet(ctx context.Context, cache *asset.Cache, set *manifest.Set, target release.Version) finding.List {
	open := func(program string) (check.Binary, error) { return openBinary(ctx, cache, program, target) }
	return slices.Concat(check.Manifest(set, target), check.Settings(set, target, open))
}

// Check returns what updating and rolling would run into, at a version or with "" the manifest's, and what is wrong already.
// What is waived is marked so.
func (c *Cluster) Check(ctx context.Context, access Access, version string) (finding.List, error) {
	found, staged, err := c.check(ctx, access, version)
	return found.Waive(c.waived(staged)), err
}

// check also names the revision that it has judged, if it came as far as one.
func (c *Cluster) check(ctx context.Context, access Access, version string) (found finding.List, staged string, err error) {
	if c.kops != nil {
		found, err = c.checkKops(ctx, version)
		return found, "", err
	}
	found = check.Mistakes(c.Set.ValidateComplete())
	target, err := release.Parse(cmp.Or(version, c.Set.Cluster.Spec.KubernetesVersion))
	if found != nil || err != nil {
		return found, "", err
	}
	if c.Set, err = setWithVersion(c.Set, target); err != nil {
		return nil, "", err
	}
	running, err := c.runningVersion(ctx, target)
	if err != nil {
		return nil, "", err
	}
	found = slices.Concat(check.Fields(c.Set), check.Versions(running, target))
	var u *Update
	if len(found.Errors()) == 0 {
		if u, err = c.PlanUpdate(ctx); err != nil {
			found = append(found, cmp.Or(finding.CodeOf(err), finding.UpdateRefused).Of(c.Name, "%v", err))
		}
	}
	if u == nil { // there is no revision to judge, but the rest can still be said
		return slices.Concat(found, checkSet(ctx, c.cache, c.Set, target)), "", nil
	}
	planned := u.change(c.Set, &access)
	planned.everything = len(planned.moved()) == 0
	foreseen, present := c.foresee(ctx, planned)
	return slices.Concat(found, u.refusals, foreseen, present, c.history()), u.staged.Revision.ID(), nil
}

func setWithVersion(set *manifest.Set, v release.Version) (*manifest.Set, error) {
	cluster, err := withVersion(set.Cluster, v)
	return &manifest.Set{Cluster: cluster, Groups: set.Groups, Credentials: set.Credentials}, err
}

// waived returns the codes that the operator waives now, and those that were waived when a revision was staged.
func (c *Cluster) waived(staged string) []finding.Code {
	codes := slices.Clone(c.Waive)
	if staged == c.State.Staged {
		for _, w := range c.State.Waivers {
			codes = append(codes, w.Code)
		}
	}
	return codes
}

// judge weighs findings before a change. What is wrong already does not stop it: the change may be the cure.
func (c *Cluster) judge(staged string, foreseen, present finding.List) finding.List {
	return slices.Concat(foreseen, present.Warnings()).Waive(c.waived(staged))
}

// pass shows what was found, and refuses if any of it is an error. It returns the waivers that it has used.
func (c *Cluster) pass(found finding.List) ([]finding.Waiver, error) {
	if len(found) > 0 {
		c.Show(found)
	}
	return found.Waivers(store.Operator(), time.Now()), Refusal(found)
}

// Refusal returns an error if any finding is one.
func Refusal(found finding.List) error {
	errs := found.Errors()
	if len(errs) == 0 {
		return nil
	}
	first, next := errs[0], ""
	if !first.Code.Kind().Final {
		next = fmt.Sprintf(" To go ahead all the same, add --waive %s", first.Code)
	}
	return fmt.Errorf("the check has failed, and nothing was changed. %s: %s.%s", first.Subject, first.Message, next)
}
