package manifest

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// Mode says how [Merge] treats objects that are stored already, and those that are not.
type Mode int

const (
	// Create refuses an object that exists.
	Create Mode = iota
	// Replace refuses an object that does not exist, and a change from a copy older than the stored generation.
	Replace
	// ForceReplace creates or replaces.
	ForceReplace
)

// Merge applies in to the stored Sets and returns, by cluster name, each Set that in has an object for.
// stored needs those of [Objects.ClusterNames] that exist. Neither input is modified.
//
// Merge writes what is missing and must last: creationTimestamp, generation, the cluster label and subnets' ranges.
// It validates the results; on any mistake it returns no Sets and an [Errors], which repeats none of [Decode]'s.
func Merge(stored map[string]*Set, in *Objects, mode Mode, now time.Time) (changed map[string]*Set, err error) {
	m := merger{stored: stored, mode: mode, now: now, changed: map[string]*Set{}, seen: map[string]document{}}
	m.unnamed = slices.ContainsFunc(in.Clusters, func(c *Cluster) bool { return c.Name() == "" })
	for _, object := range in.All() { // clusters come first, whatever their place in the files
		switch owner := in.owner(object); {
		case object.Name() == "": // Decode has said so
		case owner != "":
			m.merge(owner, object)
		case len(in.Clusters) != 1:
			m.errs.add(object.written(), clusterLabelPath, noOwner)
		}
	}
	for _, name := range sortedKeys(m.changed) {
		m.errs = append(m.errs, m.changed[name].check()...)
	}
	if len(m.errs) > 0 {
		return nil, m.errs.err()
	}
	return m.changed, nil
}

type merger struct {
	stored, changed map[string]*Set
	mode            Mode
	now             time.Time
	seen            map[string]document
	unnamed         bool // a cluster's name did not decode, which explains objects that find no cluster
	errs            Errors
}

func (m *merger) merge(cluster string, object Object) {
	set := cmp.Or(m.changed[cluster], m.stored[cluster])
	if set == nil && object.Kind() != KindCluster {
		if !m.unnamed {
			hint := didYouMean(nearest(cluster, sortedKeys(m.changed)))
			m.errs.add(object.written(), clusterLabelPath, "there is no cluster %q%s", cluster, hint)
		}
		return
	}
	if m.repeated(cluster, object.written()) {
		return
	}
	old := set.find(object)
	next := m.complete(cluster, object, old)
	m.checkMode(object.written(), next, old)
	m.changed[cluster] = set.with(next.object())
}

// repeated reports an object that the input defines more than once.
func (m *merger) repeated(cluster string, d document) bool {
	key := cluster + "/" + d.id()
	first, ok := m.seen[key]
	if !ok {
		m.seen[key] = d
		return false
	}
	var place string
	if first.file != "" {
		place = fmt.Sprintf(", first at %s:%d", first.file, first.line("metadata.name"))
	}
	m.errs.add(d, "metadata.name", "%s %q is defined twice%s", d.Kind(), d.Name(), place)
	return true
}

func (m *merger) checkMode(given, next document, old Object) {
	switch {
	case m.mode == Create && old != nil:
		m.errs.add(given, "metadata.name", "%s %q already exists; use replace to change it", given.Kind(), given.Name())
	case m.mode == Replace && old == nil:
		m.errs.add(given, "metadata.name", "%s %q does not exist; use create, or replace --force", given.Kind(), given.Name())
	case m.mode == Replace:
		stored := old.written()
		stale := given.generation() > 0 && given.generation() < stored.generation()
		if stale && !reflect.DeepEqual(next.root, stored.root) {
			m.errs.add(given, "metadata.generation", "this copy is of generation %d, but %d is stored; get it again, or use --force",
				given.generation(), stored.generation())
		}
	}
}

// complete returns the document to store for object, which follows old unless that is nil.
func (m *merger) complete(cluster string, object, old Object) document {
	var next document
	if c, ok := object.(*Cluster); ok {
		var subnets []Subnet
		if old != nil {
			subnets = old.(*Cluster).Spec.Subnets
		}
		next = assignSubnets(c, subnets)
	} else {
		next = object.written().clone()
		next.put(cluster, "metadata", "labels", ClusterLabel)
	}

	var previous document
	generation := max(1, next.generation())
	if old != nil {
		previous = old.written()
		generation = previous.generation()
		if !reflect.DeepEqual(next.get("spec"), previous.get("spec")) {
			generation++
		}
	}
	next.put(generation, "metadata", "generation")

	created := func(d document) any { return d.get("metadata", "creationTimestamp") }
	next.put(cmp.Or[any](created(previous), created(next), m.now.UTC().Format(time.RFC3339)), "metadata", "creationTimestamp")
	return next
}
