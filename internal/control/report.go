package control

import (
	"strings"
	"time"

	"github.com/prusik-k8s/prusik/internal/finding"
)

// EtcdClusters are the etcd clusters that every member belongs to. Backups hold the first.
var EtcdClusters = [2]string{"main", "events"}

// Report is what an agent says about its instance.
type Report struct {
	// Beat is the agent's clock in nanoseconds. It changes with every report, so a roll can tell silence without trusting it.
	Beat int64 `json:"beat"`
	// Tested says that a staged instance has passed its self-test.
	Tested bool `json:"tested,omitempty"`
	// Joined says that the instance has its Node and runs its kubelet.
	Joined bool `json:"joined,omitempty"`
	// Faults are what ails the instance now, the first broken link first. They may pass.
	Faults []Fault `json:"faults,omitempty"`
	// Failure is why waiting longer for this instance is of no use.
	Failure string `json:"failure,omitempty"`
	// Expires is when the node's certificates end.
	Expires time.Time `json:"expires,omitzero"`

	// The rest comes from control-plane instances only. See OfWorker.
	// Pulse is the longest time between two reports.
	Pulse time.Duration `json:"pulse,omitempty"`
	// ClusterDNS says that the cluster's DNS answers this instance.
	ClusterDNS bool `json:"clusterDNS,omitempty"`
	// DataLost says that the volume no longer has the data of its member.
	DataLost bool                        `json:"dataLost,omitempty"`
	Etcd     [len(EtcdClusters)]EtcdView `json:"etcd,omitzero"`
	API      APIStatus                   `json:"api,omitzero"`
	Snapshot Result                      `json:"snapshot,omitzero"`
	Addons   Result                      `json:"addons,omitzero"`
}

// OfWorker returns the part of the report that a worker has a say in.
func (r Report) OfWorker() Report {
	return Report{Beat: r.Beat, Tested: r.Tested, Joined: r.Joined, Faults: r.Faults, Failure: r.Failure, Expires: r.Expires}
}

// Fault is what ails one part of an agent.
type Fault struct {
	Code finding.Code `json:"code"`
	Text string       `json:"text"`
}

// Problem returns the faults as one line.
func (r Report) Problem() string {
	texts := make([]string, len(r.Faults))
	for n, fault := range r.Faults {
		texts[n] = fault.Text
	}
	return strings.Join(texts, "; ")
}

// EtcdView is one member's view of one etcd cluster.
type EtcdView struct {
	// Seq is that of the orders which had been acted on when the view was taken.
	Seq uint64 `json:"seq"`
	// Healthy says that the member answers and knows a leader.
	Healthy bool   `json:"healthy,omitempty"`
	Leader  bool   `json:"leader,omitempty"`
	Term    uint64 `json:"term,omitempty"`
	// Voters and Learners are named by their volumes.
	Voters   []string `json:"voters,omitempty"`
	Learners []string `json:"learners,omitempty"`
}

// APIStatus is the state of an instance's API server.
type APIStatus struct {
	Seq uint64 `json:"seq"`
	// Running is true for as long as any API server process exists.
	Running bool `json:"running,omitempty"`
	// Serving says that the API server is ready, and that it and the controllers run as ordered.
	Serving bool `json:"serving,omitempty"`
}

// Result is the outcome of a job that orders named.
type Result struct {
	ID    string `json:"id"`
	Error string `json:"error,omitempty"`
}

// Backup describes a verified snapshot of the main etcd cluster.
type Backup struct {
	ID                string    `json:"id"`
	Taken             time.Time `json:"taken"`
	KubernetesVersion string    `json:"kubernetesVersion"`
	EtcdVersion       string    `json:"etcdVersion"`
	// Revision names the cluster's proven revision at the time.
	Revision string `json:"revision"`
	// Imported says that kops ran the cluster that the data is from. Such a backup has no Revision.
	Imported bool `json:"imported,omitempty"`
	// Held says that the data's workloads had not been started here yet.
	Held  bool  `json:"held,omitempty"`
	Keys  int   `json:"keys"`
	Bytes int64 `json:"bytes"`
}

// BackupTimeLayout starts every backup's ID, so that IDs sort by age.
const BackupTimeLayout = "20060102T150405Z"

// What prusik writes on Nodes.
const (
	// InstanceLabel marks a Node as that of one of the cluster's instances.
	InstanceLabel = "prusik.io/instance"
	// UnprovenTaint keeps workloads off a new Node until a roll has accepted it.
	UnprovenTaint = "prusik.io/unproven"
	// UninitializedTaint is lifted by the cloud controller.
	UninitializedTaint = "node.cloudprovider.kubernetes.io/uninitialized"
)
