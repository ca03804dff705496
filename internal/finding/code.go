package finding

import (
	"cmp"
	"slices"
)

// Code names a kind of problem. Users waive and match findings by it, so it never changes.
type Code string

// What a change would run into.
const (
	ManifestInvalid    Code = "manifest-invalid"
	FieldUnsupported   Code = "field-unsupported"
	VersionUnsupported Code = "version-unsupported"
	Downgrade          Code = "downgrade"
	ImmutableChanged   Code = "immutable-changed"
	EtcdVersionSkew    Code = "etcd-version-skew"
	KeypairUnsafe      Code = "keypair-unsafe"
	EncryptionUnsafe   Code = "encryption-unsafe"
	IssuerChanged      Code = "token-issuer-changed"
	VersionSkew        Code = "version-skew"
	FlagRejected       Code = "flag-rejected"
	FlagDeprecated     Code = "flag-deprecated"
	FlagsUnchecked     Code = "flags-unchecked"
	APIRemoved         Code = "api-removed"
	ImageMismatch      Code = "image-mismatch"
	LaunchInvalid      Code = "launch-invalid"
	UpdateRefused      Code = "update-refused"
	NetworkRetired     Code = "pod-network-retired"
	SystemPodNoRoom    Code = "system-pod-no-room"
	PodNoRoom          Code = "pod-no-room"
	PodUnmanaged       Code = "pod-unmanaged"
	BudgetStuck        Code = "budget-allows-nothing"
	WebhookDeadlock    Code = "webhook-deadlock"
	ClusterUnseen      Code = "cluster-unseen"
	FieldIgnored       Code = "field-ignored"
)

// The links of the chain from a launch to a pod that is served.
const (
	LaunchFailed        Code = "launch-failed"
	BootFailed          Code = "boot-failed"
	PermissionDenied    Code = "permission-denied"
	AgentSilent         Code = "agent-silent"
	AssetUnavailable    Code = "asset-unavailable"
	SetupFailed         Code = "setup-failed"
	SelfTestFailed      Code = "self-test-failed"
	VolumeMissing       Code = "etcd-volume-missing"
	DataLost            Code = "etcd-data-lost"
	NoQuorum            Code = "etcd-no-quorum"
	MemberDown          Code = "etcd-member-down"
	APIServerDown       Code = "api-server-down"
	IdentityRefused     Code = "identity-refused"
	PublisherDown       Code = "publisher-down"
	GossipBlocked       Code = "gossip-blocked"
	HostsOverwritten    Code = "hosts-overwritten"
	APINameUnresolved   Code = "api-name-unresolved"
	APIUnreachable      Code = "api-unreachable"
	APIUntrusted        Code = "api-untrusted"
	EndpointUnreachable Code = "endpoint-unreachable"
	TLSEndsEarly        Code = "tls-ends-at-balancer"
	CertificateExpiring Code = "certificate-expiring"
	CredentialRejected  Code = "credential-rejected"
	KubeletFailing      Code = "kubelet-failing"
	PodNetworkBroken    Code = "pod-network-broken"
	SystemPodFailing    Code = "system-pod-failing"
	ClusterDNSDown      Code = "cluster-dns-down"
	JobFailing          Code = "agent-job-failing"
	Starting            Code = "instance-starting"
	WorkloadsHeld       Code = "workloads-held"
	RollOpen            Code = "roll-open"
)

// Kind is what all findings of one code share.
type Kind struct {
	Code     Code
	Severity Severity
	// Final says that the finding cannot be waived.
	Final        bool
	Meaning, Fix string
}

func (c Code) index() int {
	return slices.IndexFunc(Catalogue, func(k Kind) bool { return k.Code == c })
}

// Kind returns the code's entry in the catalogue, which is empty if it has none.
func (c Code) Kind() Kind {
	if n := c.index(); n >= 0 {
		return Catalogue[n]
	}
	return Kind{}
}

// Compare orders causes before what they may cause.
func (c Code) Compare(other Code) int { return cmp.Compare(c.index(), other.index()) }
