package cluster

import (
	"context"
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/finding/doctor"
	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/provider"
)

// mostConsoles bounds the calls to a cloud. Instances that share a cause share its evidence.
const mostConsoles = 32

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
