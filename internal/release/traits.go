package release

// Trait is something that only a range of minors has. No other code compares a minor with a number.
type Trait struct{ first, last int }

func since(minor int) Trait { return Trait{minor, Newest} }
func until(minor int) Trait { return Trait{Oldest, minor} }

// The table of version differences.
var (
	// Plain-HTTP ports that are open unless a flag closes them.
	InsecureAPIPort        = until(19)
	InsecureControllerPort = until(21)
	InsecureSchedulerPort  = until(22)

	// Dockershim is the kubelet's runtime unless it is told to use a remote one.
	Dockershim = until(23)
	// MasterRole is the old name in the control plane's label and taint.
	MasterRole = until(23)
	// SlowReady kubelets notice that they are ready only at their next status update.
	SlowReady = until(25)

	// KopsBasicAuth is the password that kops put into kubeconfigs beside the client certificate.
	KopsBasicAuth = Trait{last: 17}

	EndpointSlices = since(21)
	PolicyV1       = since(21)
	EvictionV1     = since(22)
	// ExternalCloud lets a Node be named after its instance, and a controller in a pod speak for AWS.
	ExternalCloud = since(23)
	// CredentialPlugins are the kubelet's only way to ECR.
	CredentialPlugins = since(27)
	// WatchGrace lets a stopping API server end its watches, which otherwise hold it for a minute.
	WatchGrace = since(27)
	// WideSkew lets kubelets lag three minors, not two.
	WideSkew = since(28)
	// Emulation lets the control plane behave as the minor before.
	Emulation = since(33)
	// RefusesCgroupV1 kubelets must be told to start on cgroup v1.
	RefusesCgroupV1 = since(35)
)

// Has reports whether the version has a trait.
func (v Version) Has(t Trait) bool { return t.first <= v.Minor && v.Minor <= t.last }

// MayLag reports whether a kubelet of this version may run against an API server of a minor.
func (v Version) MayLag(apiMinor int) bool {
	lag := apiMinor - v.Minor
	return lag >= 0 && (lag <= 2 || lag == 3 && Version{Minor: apiMinor}.Has(WideSkew))
}

// CloudController returns the release of AWS's cloud controller for a version that has ExternalCloud.
// It is of the minor before, since it is rolled out while the API servers still behave as that.
func (v Version) CloudController() Version {
	patches := map[int]int{22: 7, 23: 6, 24: 4, 25: 15, 26: 11, 27: 10, 28: 11, 29: 8, 30: 4, 31: 2}
	return Version{Minor: v.Minor - 1, Patch: patches[v.Minor-1]}
}
