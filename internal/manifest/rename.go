package manifest

import "strings"

// Renamed returns the Set's objects as those of a new cluster. The names that were made from the old one follow.
func (s *Set) Renamed(name string) *Objects {
	objects := &Objects{}
	for _, object := range s.All() {
		d := object.written().clone()
		if d.Kind() != KindCluster {
			d.put(name, "metadata", "labels", ClusterLabel)
			objects.Add(d.object())
			continue
		}
		for _, keys := range [][]string{
			{"metadata", "name"}, {"spec", "masterPublicName"}, {"spec", "masterInternalName"}, {"spec", "configBase"},
			{"spec", "topology", "bastion", "bastionPublicName"},
		} {
			text, _ := d.get(keys...).(string)
			if stem, derived := strings.CutSuffix(text, s.Cluster.Name()); derived {
				d.put(stem+name, keys...)
			} else if text != "" && name != s.Cluster.Name() { // two clusters cannot share a name of the user's own
				delete(d.get(keys[:len(keys)-1]...).(block), keys[len(keys)-1])
			}
		}
		objects.Add(d.object())
	}
	return objects
}
