package revision

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Diff says, one difference a line, why an instance launched from old is out of date.
func Diff(old, next Node) []string {
	before, after := old.facts(), next.facts()
	names := maps.Clone(before)
	maps.Copy(names, after)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if before[name] != after[name] {
			lines = append(lines, fmt.Sprintf("%s %s -> %s", name, cmp.Or(before[name], "(none)"), cmp.Or(after[name], "(none)")))
		}
	}
	if len(lines) == 0 && old.ID() != next.ID() {
		lines = append(lines, "Kubernetes binaries or kubelet settings changed")
	}
	return lines
}

// withoutLogin shows a URL's user and password by their hash. Either may be a token.
func withoutLogin(address string) string {
	return login.ReplaceAllStringFunc(address, func(text string) string { return "://(login " + hash(text)[:4] + ")@" })
}

var login = regexp.MustCompile(`://[^/]*@`)

// facts names what a user would recognise, in the manifest's words where it has them.
func (n Node) facts() map[string]string {
	build := func(version, sha string) string { return strings.TrimSpace(fmt.Sprintf("%s %.8s", version, sha)) }
	facts := map[string]string{
		"kubernetesVersion":     n.Kubernetes.Version.String(),
		"image":                 n.Machine.Image,
		"machineType":           n.Machine.Type,
		"prusik-node":           build("", n.Agent.SHA256),
		"containerd":            build(n.Runtime.Containerd.Version, n.Runtime.Containerd.SHA256),
		"runc":                  build(n.Runtime.Runc.Version, n.Runtime.Runc.SHA256),
		"cni-plugins":           build(n.Runtime.CNI.Version, n.Runtime.CNI.SHA256),
		"built-in images":       build("", n.Runtime.Images.SHA256),
		"node add-ons":          n.NodePods,
		"fileRepository":        withoutLogin(n.Cluster.Mirror),
		"discovery":             string(n.Cluster.Discovery),
		"masterInternalName":    n.Cluster.APIName,
		"clusterDNSDomain":      n.Cluster.DNSDomain,
		"podCIDR":               n.Cluster.Pods.String(),
		"serviceClusterIPRange": n.Cluster.Services.String(),
		"nonMasqueradeCIDR":     n.Cluster.NonMasquerade.String(),
	}
	maps.Copy(facts, n.Machine.EC2.facts())
	maps.Copy(facts, n.Custom.facts())
	for name, choice := range n.Cluster.Trust.Keys {
		facts["primary of "+name], facts["trusted of "+name] = choice.Primary, strings.Join(choice.Trusted, ",")
	}
	for _, part := range n.UserData {
		facts["user data "+part.Name] = hash(part)[:8]
	}
	for key, value := range n.Labels {
		facts["label "+key] = fmt.Sprintf("%q", value)
	}
	for _, t := range n.Taints {
		facts["taint "+t.Key+":"+t.Effect] = fmt.Sprintf("%q", t.Value)
	}
	for _, p := range n.Programs() {
		for name, values := range p.Flags {
			facts[p.Asset.Name+" --"+name] = strings.Join(values, " ")
		}
	}
	if cp := n.ControlPlane; cp != nil {
		facts["etcd"] = cp.EtcdVersion
		facts["etcd metrics"], facts["backupRetentionDays"] = fmt.Sprint(cp.EtcdMetrics), fmt.Sprint(cp.BackupDays)
		facts["API names"] = strings.Join(cp.Hosts, ",")
	}
	return facts
}
