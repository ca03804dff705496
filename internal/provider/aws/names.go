package aws

import (
	"encoding/base32"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// shorten fits a name to a limit. Only one that is too long changes.
func shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	return hashed(name, limit)
}

// hashed cuts a name so that it fits a limit with a hash of the whole appended.
func hashed(name string, limit int) string {
	const digits = 6
	sum := fnv.New32a()
	sum.Write([]byte(name))
	return name[:min(len(name), limit-digits-1)] + "-" + strings.ToLower(base32.HexEncoding.EncodeToString(sum.Sum(nil))[:digits])
}

// balancerName names a load balancer or a target group, which may have 32 characters and no dots.
func (p *Provider) balancerName(prefix string) string {
	return hashed(prefix+"-"+strings.ReplaceAll(p.name, ".", "-"), 32)
}

// clusterTag is the key by which Kubernetes's controllers find resources. Its value is owned or shared.
func (p *Provider) clusterTag() string { return "kubernetes.io/cluster/" + p.name }

// tagsFor returns the tags of a resource that the cluster owns, with the cloudLabels of the stored manifest.
func (p *Provider) tagsFor(name string) map[string]string { return p.tagsIn(p.Set, name) }

// tagsIn is tagsFor with the cloudLabels of another manifest.
func (p *Provider) tagsIn(set *manifest.Set, name string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, set.Cluster.Spec.CloudLabels)
	maps.Copy(all, map[string]string{"Name": name, tags.Cluster: p.name, p.clusterTag(): "owned", tags.UID: p.UID})
	return all
}

// owns reports whether prusik made the resource that has these tags for this very cluster.
func (p *Provider) owns(have map[string]string) bool { return p.UID != "" && have[tags.UID] == p.UID }

// foreign is the refusal to touch a resource that has one of this cluster's names but not its UID.
func (p *Provider) foreign(kind, name string) error {
	return fmt.Errorf("%s %s belongs to a cluster named %s, but prusik did not create it for this one (it lacks this cluster's %s tag) "+
		"and will not touch it: remove it, or choose another name", kind, name, p.name, tags.UID)
}

// ec2Tags returns tags in the form that EC2 takes, sorted by key.
func ec2Tags(all map[string]string) []ec2types.Tag {
	var list []ec2types.Tag
	for _, key := range slices.Sorted(maps.Keys(all)) {
		list = append(list, ec2types.Tag{Key: &key, Value: new(all[key])})
	}
	return list
}

// tagMap is the reverse of ec2Tags.
func tagMap(list []ec2types.Tag) map[string]string {
	all := map[string]string{}
	for _, tag := range list {
		all[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return all
}

// tagged makes a call tag what it creates, so that nothing ever exists without its tags.
func tagged(kind ec2types.ResourceType, all map[string]string) []ec2types.TagSpecification {
	return []ec2types.TagSpecification{{ResourceType: kind, Tags: ec2Tags(all)}}
}

// where is one filter of an EC2 listing.
func where(name string, values ...string) ec2types.Filter {
	return ec2types.Filter{Name: &name, Values: values}
}
