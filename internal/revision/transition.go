package revision

import (
	"fmt"
	"slices"

	"github.com/prusik-k8s/prusik/internal/finding"
)

// CheckTransition returns why a control plane that runs from could not be rolled to next.
// Each of these changes would break the running cluster in a way that no canary can show.
func CheckTransition(from, next Node) finding.List {
	var found finding.List
	fixed := func(field string, was, now string) {
		if was != now {
			found = append(found, finding.ImmutableChanged.Of(field, "it is in use and cannot change from %s to %s", was, now))
		}
	}
	fixed("spec.networking", from.Cluster.Network, next.Cluster.Network)
	fixed("spec.podCIDR", from.Cluster.Pods.String(), next.Cluster.Pods.String())
	fixed("spec.serviceClusterIPRange", from.Cluster.Services.String(), next.Cluster.Services.String())
	fixed("spec.clusterDNSDomain", from.Cluster.DNSDomain, next.Cluster.DNSDomain)
	fixed("spec.masterInternalName", from.Cluster.APIName, next.Cluster.APIName)
	fixed("spec.topology.dns.type", string(from.Cluster.Discovery), string(next.Cluster.Discovery))

	const issuer = "service-account-issuer"
	if was, now := from.ControlPlane.APIServer.Flags[issuer][0], next.ControlPlane.APIServer.Flags[issuer]; !slices.Contains(now, was) {
		found = append(found, finding.IssuerChanged.Of("spec.kubeAPIServer.serviceAccountIssuer",
			"pods hold tokens issued by %s, which API servers of issuer %s would refuse", was, now[0]))
	}
	if err := checkEncryption(from, next); err != nil {
		found = append(found, finding.EncryptionUnsafe.Of("secret "+EncryptionConfig, "%v", err))
	}
	if err := checkEtcd(from, next); err != nil {
		found = append(found, finding.EtcdVersionSkew.Of("etcd", "%v", err))
	}
	return found
}

// checkEtcd guards against a pairing that etcd does not refuse itself: a newcomer
// that is too far ahead crashes the voters that it joins.
func checkEtcd(from, next Node) error {
	was, now := from.ControlPlane.EtcdVersion, next.ControlPlane.EtcdVersion
	var oldMinor, newMinor int
	if _, err := fmt.Sscanf(was+" "+now, "3.%d.%s 3.%d", &oldMinor, new(string), &newMinor); err != nil {
		return fmt.Errorf("comparing etcd %s with %s: %w", was, now, err)
	}
	switch {
	case newMinor < oldMinor || newMinor > oldMinor+1:
		return fmt.Errorf("the cluster runs etcd 3.%d and this prusik has 3.%d: etcd moves up one minor at a time", oldMinor, newMinor)
	case newMinor != oldMinor && from.Kubernetes.Version.Minor != next.Kubernetes.Version.Minor:
		return fmt.Errorf("this prusik moves etcd from %s to %s, which is a roll of its own: roll once at Kubernetes %s first", was, now, from.Kubernetes.Version)
	}
	return nil
}
