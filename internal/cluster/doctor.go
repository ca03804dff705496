package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/finding/doctor"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/provider"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// mostConsoles bounds the calls to a cloud. Instances that share a cause share its evidence.
const mostConsoles = 32

// Doctor returns the causes of what is wrong now. It also tries the user's own kubeconfig.
func (c *Cluster) Doctor(ctx context.Context, access Access) (finding.List, error) {
	e, err := c.examiner(ctx, access)
	if err != nil {
		return c.orAbsent(nil, err)
	}
	found, _, err := e.examine(ctx, access)
	return found, err
}

// orAbsent makes a finding of the error that a cluster does not run.
func (c *Cluster) orAbsent(found finding.List, err error) (finding.List, error) {
	if errors.Is(err, provider.ErrAbsent) {
		return finding.List{finding.LaunchFailed.Of(c.Name, "nothing of the cluster runs").Seen(err.Error()).
			Fixed("Run `prusik update cluster %s --yes`.", c.Name)}, nil
	}
	return found, err
}

func (e *examiner) examine(ctx context.Context, access Access) (finding.List, doctor.Observation, error) {
	var own []doctor.Path
	var trying sync.WaitGroup
	if !access.UseKubeconfig {
		trying.Go(func() { own = e.tryKubeconfig(ctx) })
	}
	o, err := e.observe(ctx)
	if trying.Wait(); err != nil {
		return nil, o, err
	}
	o.Paths = append(o.Paths, own...)
	return slices.Concat(e.diagnose(ctx, o), e.history()).Sorted(), o, nil
}

// history returns what the state knows that the cluster no longer shows.
func (c *Cluster) history() finding.List {
	found := c.State.Postmortem.Warnings()
	if roll := c.State.Rolling(); roll != nil {
		f := finding.RollOpen.Of("roll "+roll.ID, "it is at stage %s", roll.Stage)
		if cause := roll.Cause(); cause != nil {
			f = f.Seen(cause.Message)
		}
		found = append(found, f)
	}
	return found
}

// examiner looks at a cluster, as often as it is asked to.
type examiner struct {
	*Cluster
	cloud  provider.Provider
	nodes  nodes
	client *kube.Client
	// credential says whose the client's is.
	credential  string
	ca          string
	authorities map[string]time.Time
	// seePod, if set, is shown each pod that is read.
	seePod func(*v1.Pod)
}

func (c *Cluster) examiner(ctx context.Context, access Access) (*examiner, error) {
	e := &examiner{Cluster: c, nodes: c.nodes(), credential: "prusik's own credential"}
	if access.UseKubeconfig {
		e.credential = c.kubeconfigName()
	}
	var err error
	if e.cloud, err = c.cloud(ctx); err != nil {
		return nil, err
	}
	keys, err := c.operatorKeys(ctx)
	if err != nil {
		return nil, err
	}
	e.ca, e.authorities = keys.Kubernetes.Bundle, keys.Expiries()
	e.client, err = c.client(ctx, access)
	return e, err
}

func (c *Cluster) kubeconfigName() string { return "kubeconfig context " + c.Name }

// tryKubeconfig leaves out a context that has no credential, or one that a plugin might prompt for.
func (e *examiner) tryKubeconfig(ctx context.Context) []doctor.Path {
	config, err := e.restConfig(ctx, Access{UseKubeconfig: true})
	if err != nil || rest.LoadTLSFiles(config) != nil || len(config.CertData) == 0 && config.BearerToken == "" {
		return nil
	}
	client, err := kube.New(config)
	if err != nil {
		return nil
	}
	return []doctor.Path{client.Try(ctx, e.kubeconfigName(), e.ca)}
}

// observe asks the API first, so that a wait for it does not make the agents' reports look old.
func (e *examiner) observe(ctx context.Context) (doctor.Observation, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var o doctor.Observation
	if e.askNodes(ctx, &o); o.Nodes != nil && (!e.State.Orders.Held || e.seePod != nil) {
		err := e.client.EachPod(ctx, func(pod *v1.Pod) {
			if o.Pods = append(o.Pods, ailingPod(pod)...); e.seePod != nil {
				e.seePod(pod)
			}
		})
		if err != nil {
			return o, fmt.Errorf("error listing pods: %w", err)
		}
	}
	return o, e.askAgents(ctx, &o)
}

func (e *examiner) askNodes(ctx context.Context, o *doctor.Observation) {
	path := e.client.Try(ctx, e.credential, e.ca)
	if path.Err == nil {
		o.Nodes, path.Err = e.client.Nodes(ctx)
		path.Rejected = kube.Rejected(path.Err)
	}
	o.Paths = append(o.Paths, path)
}

func (e *examiner) askAgents(ctx context.Context, o *doctor.Observation) (err error) {
	if o.Fleet, err = e.cloud.List(ctx); err != nil {
		return err
	}
	o.Held = e.State.Orders.Held
	o.Now, o.Youth, o.Authorities = time.Now(), e.cloud.Pace().Timeout/2, e.authorities
	o.Reports, err = e.Files.Reports(ctx, o.Members())
	return err
}

// ailingPod returns a critical pod that is not ready, or nothing.
func ailingPod(pod *v1.Pod) []doctor.Pod {
	class := pod.Spec.PriorityClassName
	if class != "system-cluster-critical" && class != "system-node-critical" ||
		pod.Status.Phase == v1.PodSucceeded || pod.DeletionTimestamp != nil || kube.PodReady(pod) {
		return nil
	}
	ailing := doctor.Pod{Name: pod.Namespace + "/" + pod.Name, Why: podFailure(pod)}
	for _, condition := range pod.Status.Conditions {
		if condition.Reason == v1.PodReasonUnschedulable {
			ailing.Unplaced, ailing.Why = true, ailing.Why+": "+condition.Message
		}
	}
	return []doctor.Pod{ailing}
}

// diagnose first reads the consoles of the instances that cannot speak for themselves.
func (e *examiner) diagnose(ctx context.Context, o doctor.Observation) finding.List {
	mute := o.Mute()
	o.Machines = e.nodes.machines(ctx, mute)
	var ids []string
	count := map[string]int{}
	for _, i := range mute {
		if count[i.Revision]++; count[i.Revision] <= 3 && len(ids) < mostConsoles {
			ids = append(ids, i.ID)
		}
	}
	o.Consoles, _ = gather(ids, func(id string) (string, error) { return e.console(ctx, e.cloud, id) }) // a console may lag by minutes
	return doctor.Diagnose(o)
}

// machines describes what instances were launched from, by node revision.
func (n nodes) machines(ctx context.Context, instances []fleet.Instance) map[string]string {
	machines := map[string]string{}
	for _, i := range instances {
		node, _ := n.get(ctx, i.Revision) // the finding stands without it
		image := cmp.Or(node.Machine.Image, "(the default)")
		if ec2 := node.Machine.EC2; ec2 != nil && ec2.ImageID != image {
			image += " (" + ec2.ImageID + ")"
		}
		machines[i.Revision] = fmt.Sprintf("image %s on machine type %s", image, node.Machine.Type)
	}
	return machines
}

// postmortem diagnoses the instance that a roll has just blamed, before the roll ends it.
func (w *world) postmortem(ctx context.Context, j rollout.Journal) finding.List {
	cause := j.Cause()
	at := slices.IndexFunc(w.fleet.Instances, func(i fleet.Instance) bool { return i.ID == cause.Instance && i.Live() })
	if at < 0 {
		return nil
	}
	blamed := w.fleet.Instances[at : at+1]
	o := doctor.Observation{
		Now: time.Now(), Machines: w.cluster.nodes().machines(ctx, blamed),
		Reports: map[string]control.Report{}, Consoles: map[string]string{cause.Instance: cause.Console},
	}
	if report, reported := w.reports[cause.Instance]; reported {
		o.Reports[cause.Instance] = report.Report
	}
	if node := w.nodes[cause.Instance]; node.TrafficError != "" && len(o.Reports[cause.Instance].Faults) == 0 {
		report := o.Reports[cause.Instance]
		report.Faults = []control.Fault{{Code: finding.PodNetworkBroken, Text: "probe pod: " + node.TrafficError}}
		o.Reports[cause.Instance] = report
	}
	found := o.Instances(blamed)
	for n := range found {
		found[n].Subject += ", in roll " + j.ID
		found[n].Fix += " The roll has ended the instance; its console and logs are kept."
	}
	return found
}
