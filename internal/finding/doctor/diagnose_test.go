package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
)

var now = time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)

type cluster struct{ Observation }

// healthy has control-plane instances c0 to c2, and workers from w0.
func healthy(workers int) *cluster {
	c := &cluster{Observation{
		Now: now, Youth: time.Minute, Reports: map[string]control.Report{}, Consoles: map[string]string{}, Nodes: map[string]*v1.Node{},
		Machines: map[string]string{"r": "image ami-1 on machine type m3.large"}, Paths: []Path{{URL: "https://api"}},
	}}
	for n := range 3 + workers {
		i := fleet.Instance{ID: fmt.Sprint("w", n-3), Group: "nodes", Revision: "r", State: fleet.Running, InGroup: true, Launched: now.Add(-time.Hour)}
		report := control.Report{Beat: now.UnixNano(), Joined: true, Expires: now.Add(72 * time.Hour)}
		if n < 3 {
			i.ID, i.Group, i.ControlPlane = fmt.Sprint("c", n), fmt.Sprint("master-", n), true
			report.Pulse, report.ClusterDNS, report.API.Serving, report.Etcd = 10*time.Second, true, true, [2]control.EtcdView{{Healthy: true}, {Healthy: true}}
		}
		c.Fleet.Instances, c.Reports[i.ID] = append(c.Fleet.Instances, i), report
		c.ready(i.ID, v1.ConditionTrue, "")
	}
	return c
}

func (c *cluster) ready(id string, status v1.ConditionStatus, message string) {
	c.Nodes[id] = &v1.Node{Status: v1.NodeStatus{Conditions: []v1.NodeCondition{{Type: v1.NodeReady, Status: status, Message: message}}}}
}

func (c *cluster) report(ids string, change func(*control.Report)) {
	for id := range strings.FieldsSeq(ids) {
		report := c.Reports[id]
		change(&report)
		c.Reports[id] = report
	}
}

func (c *cluster) fault(ids string, code finding.Code, text string) {
	c.report(ids, func(r *control.Report) { r.Faults = append(r.Faults, control.Fault{Code: code, Text: text}) })
}

func (c *cluster) instance(id string) *fleet.Instance {
	return &c.Fleet.Instances[slices.IndexFunc(c.Fleet.Instances, func(i fleet.Instance) bool { return i.ID == id })]
}

func (c *cluster) apiDown() {
	c.Nodes, c.Paths[0].Err = nil, errors.New("EOF")
	c.report("c0 c1 c2", func(r *control.Report) { r.API.Serving, r.Etcd = false, [2]control.EtcdView{} })
	c.fault("c0 c1 c2", finding.MemberDown, "etcd main: no leader")
	c.fault("w0 w1", finding.APIUnreachable, "node: refused")
}

const noCNI = "container runtime network not ready: NetworkPluginNotReady"

func TestDiagnose(t *testing.T) {
	for name, test := range map[string]struct {
		harm func(c *cluster)
		// want is each finding's severity and code, and texts are in the first.
		want  string
		texts []string
	}{
		"healthy":                       {func(*cluster) {}, "", nil},
		"the operator's clock is ahead": {func(c *cluster) { c.Now = now.Add(5 * time.Minute) }, "", nil},
		"a worker's clock is ahead": {func(c *cluster) {
			c.report("w0", func(r *control.Report) { r.Beat += int64(5 * time.Minute) })
		}, "", nil},
		"an agent of a later release has a new fault": {func(c *cluster) { c.fault("w0", "not-invented-yet", "the disk hums") }, "warning agent-job-failing", []string{"the disk hums"}},
		"the CNI is not blamed for a missing name": {func(c *cluster) {
			c.fault("w0 w1", finding.GossipBlocked, "port 4000")
			c.ready("w0", v1.ConditionFalse, noCNI)
			delete(c.Nodes, "w1")
			c.Pods = []Pod{{Name: "kube-system/coredns", Unplaced: true}}
			c.report("c0 c1 c2", func(r *control.Report) { r.ClusterDNS = false })
		}, "error gossip-blocked", []string{"w0, w1 of nodes", noCNI, "has not joined", "cluster-dns-down", "coredns"}},
		"the CNI is blamed when nothing else is": {func(c *cluster) { c.ready("w0", v1.ConditionFalse, noCNI) }, "error pod-network-broken", nil},
		"no publisher explains the gossip": {func(c *cluster) {
			c.fault("c0 c1 c2", finding.PublisherDown, "AccessDenied")
			c.fault("w0", finding.GossipBlocked, "refused")
		}, "error publisher-down", []string{"c0, c1, c2", "gossip-blocked: w0"}},
		"one publisher of three does not": {func(c *cluster) {
			c.fault("c0", finding.PublisherDown, "in use")
			c.fault("w0", finding.GossipBlocked, "refused")
		}, "error publisher-down, error gossip-blocked", nil},
		"two dead control planes explain the rest": {func(c *cluster) {
			c.apiDown()
			c.instance("c0").State, c.instance("c1").State = fleet.Impaired, fleet.Impaired
			c.Consoles["c0"] = "Kernel panic - not syncing\na\nb\nc"
		}, "error boot-failed", []string{"ami-1", "m3.large", "Kernel panic", "etcd-no-quorum", "api-unreachable: w0, w1", "endpoint-unreachable"}},
		"no quorum": {(*cluster).apiDown, "error etcd-no-quorum", []string{"c2: etcd main: no leader"}},
		"an outage does not hide another cause": {func(c *cluster) {
			c.apiDown()
			c.instance("w1").State = fleet.Impaired
		}, "error boot-failed, error etcd-no-quorum", nil},
		"one agent of three stops": {func(c *cluster) {
			c.report("c1", func(r *control.Report) { r.Beat -= int64(time.Minute) })
		}, "error agent-silent", []string{"c1", "1m0s"}},
		"a new instance may take its time": {func(c *cluster) {
			c.instance("w0").Launched = now
			delete(c.Reports, "w0")
			delete(c.Nodes, "w0")
		}, "warning instance-starting", nil},
		"but not if it is refused": {func(c *cluster) {
			c.instance("w0").Launched, c.Consoles["w0"] = now, "curl: (22) The requested URL returned error: 403\ntrying again"
			delete(c.Reports, "w0")
		}, "error permission-denied", []string{"403"}},
		"the cloud launches no control plane": {func(c *cluster) {
			c.apiDown()
			c.Fleet.Instances, c.Fleet.Groups = c.Fleet.Instances[3:], []fleet.Group{{Name: "master-0", Size: 1, Problem: "InsufficientInstanceCapacity"}}
		}, "error launch-failed", []string{"InsufficientInstanceCapacity", "api-unreachable"}},
		"a pod network that is held is not broken": {func(c *cluster) {
			c.Held = true
			c.fault("w0", finding.PodNetworkBroken, "no pod network")
			c.ready("w0", v1.ConditionFalse, noCNI)
		}, "warning workloads-held", nil},
		"a failing backup is no error": {func(c *cluster) { c.fault("c0", finding.JobFailing, "backup: AccessDenied") }, "warning agent-job-failing", nil},
		"certificates": {func(c *cluster) {
			c.report("w1", func(r *control.Report) { r.Expires = now.Add(time.Hour) })
			c.Authorities = map[string]time.Time{"etcd": now.AddDate(0, 1, 0), "kubernetes": now.AddDate(1, 0, 0)}
		}, "error certificate-expiring, warning certificate-expiring", []string{"w1"}},
		"an old kubeconfig": {func(c *cluster) {
			c.Paths = append(c.Paths, Path{Err: errors.New("401"), Rejected: true, Expires: now.Add(-time.Hour)})
		}, "error credential-rejected", []string{"ended at"}},
		"another cluster's API": {func(c *cluster) {
			c.Paths = append(c.Paths, Path{Err: errors.New("x509"), Stranger: "CN=kubernetes-ca", AsksForCertificate: true})
		}, "error api-untrusted", nil},
	} {
		c := healthy(2)
		test.harm(c)
		found := Diagnose(c.Observation)
		var got []string
		for _, f := range found {
			got = append(got, fmt.Sprint(f.Severity, " ", f.Code))
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s: got %+v", name, found)
			continue
		}
		for _, text := range test.texts {
			if !strings.Contains(fmt.Sprint(found[0]), text) {
				t.Errorf("%s: %+v lacks %q", name, found[0], text)
			}
		}
	}
}

func manyBroken(workers int) Observation {
	c := healthy(workers)
	for n := range workers {
		c.fault(fmt.Sprint("w", n), finding.GossipBlocked, "port 4000")
		c.ready(fmt.Sprint("w", n), v1.ConditionFalse, noCNI)
	}
	return c.Observation
}

func TestOneCauseStaysShortForAnyNumberOfInstances(t *testing.T) {
	found := Diagnose(manyBroken(5000))
	if len(found) != 1 || !strings.Contains(found[0].Subject, "and 4997 more") || len(fmt.Sprint(found)) > 2000 {
		t.Errorf("got %.3000s", fmt.Sprint(found))
	}
}

func BenchmarkDiagnose5000(b *testing.B) {
	o := manyBroken(5000)
	for b.Loop() {
		Diagnose(o)
	}
}
