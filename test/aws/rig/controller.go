package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/provider/aws/boot"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/store"
)

const uninitialised = "node.cloudprovider.kubernetes.io/uninitialized"

// controller does the cloud controller's work on new nodes, but only while its pod runs.
type controller struct {
	*Rig
	client *kube.Client
}

func (c *controller) initialise(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if c.client == nil {
		return c.signIn(ctx)
	}
	waiting := c.waiting(ctx)
	if len(waiting) == 0 || !c.deployed(ctx) {
		return nil
	}
	for _, i := range waiting {
		addresses := fmt.Sprintf(`{"status": {"addresses": [{"type": "InternalIP", "address": %q}, {"type": "Hostname", "address": %q}]}}`, i.Address, i.ID)
		if _, err := c.client.Core.Nodes().Patch(ctx, i.ID, types.MergePatchType, []byte(addresses), metav1.PatchOptions{}, "status"); err != nil {
			return err
		}
		err := c.client.ChangeNode(ctx, i.ID, func(node *v1.Node) {
			kube.SetTaint(node, v1.Taint{Key: uninitialised}, false)
			metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelTopologyZone, i.Zone)
			metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelTopologyRegion, c.region)
			metav1.SetMetaDataLabel(&node.ObjectMeta, v1.LabelInstanceTypeStable, i.Type)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// waiting returns the instances whose nodes have the taint. While the API is down there are none.
func (c *controller) waiting(ctx context.Context) (waiting []*instance) {
	nodes, err := c.client.Core.Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil
	}
	for _, node := range nodes.Items {
		tainted := slices.ContainsFunc(node.Spec.Taints, func(t v1.Taint) bool { return t.Key == uninitialised })
		if i := c.instance(node.Name); tainted && i != nil {
			waiting = append(waiting, i)
		}
	}
	return waiting
}

func (c *controller) deployed(ctx context.Context) bool {
	pods, err := c.client.Core.Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	return err == nil && slices.ContainsFunc(pods.Items, func(pod v1.Pod) bool {
		owner, host := metav1.GetControllerOf(&pod), c.instance(pod.Spec.NodeName)
		return owner != nil && owner.Name == "aws-cloud-controller-manager" && pod.Status.Phase == v1.PodRunning && host != nil && host.running()
	})
}

// signIn learns of the cluster from a machine that has run its user data, if there is one yet.
func (c *controller) signIn(ctx context.Context) error {
	for _, i := range c.running() {
		var config boot.Config
		if text, err := c.ReadFile(i.ID, boot.ConfigFile); err == nil && json.Unmarshal(text, &config) == nil {
			return c.signInTo(ctx, config)
		}
	}
	return nil
}

func (c *controller) signInTo(ctx context.Context, config boot.Config) error {
	s, err := store.Open(ctx, config.Store)
	if err != nil {
		return err
	}
	ring, err := s.Cluster(config.Cluster).Keys().Read(ctx)
	var keys pki.Keys
	if err == nil {
		keys, err = ring.Keys(ring.Wanted())
	}
	if err != nil {
		return err
	}
	admin, err := keys.Kubernetes.Issue(pki.Admin("cloud-controller", time.Hour))
	if err != nil {
		return err
	}
	c.client, err = kube.New(&rest.Config{
		Host: "https://127.0.0.1", Dial: c.dialAPI,
		TLSClientConfig: rest.TLSClientConfig{CAData: []byte(keys.Kubernetes.Certificate), CertData: []byte(admin.Certificate), KeyData: []byte(admin.Key)},
	})
	return err
}

func (c *controller) dialAPI(ctx context.Context, _, _ string) (net.Conn, error) {
	var targets []string
	for _, i := range c.running() {
		if i.ControlPlane {
			targets = append(targets, netip.AddrPortFrom(i.Address, revision.APIPort).String())
		}
	}
	return c.dial(ctx, targets)
}
