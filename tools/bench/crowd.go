package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/vishvananda/netns"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"

	"github.com/prusik-k8s/prusik/internal/harness"
	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/revision"
)

//go:embed crowd.yaml
var crowdModels string

// addCrowd fills a cluster with simulated nodes and pods, and returns the size of a pod in bytes.
// They go straight into etcd, since 60,000 requests to the API server would take many minutes.
func addCrowd(ctx context.Context, box harness.Sandbox) (podSize int, err error) {
	admin, err := box.Admin()
	if err != nil {
		return 0, err
	}
	client, err := kube.New(admin)
	if err != nil {
		return 0, err
	}
	node, pod, err := models(ctx, client)
	if err != nil {
		return 0, err
	}
	etcd, err := dialEtcd(ctx, box)
	if err != nil {
		return 0, err
	}
	defer etcd.Close()
	encoder := protobuf.NewSerializer(nil, nil) // only decoding needs a scheme
	var puts []clientv3.Op
	for n := range crowdNodes + crowdPods {
		key, object := copyOf(node, pod, n)
		data, err := k8sruntime.Encode(encoder, object)
		if err != nil {
			return 0, err
		}
		puts, podSize = append(puts, clientv3.OpPut(key, string(data))), len(data)
	}
	for batch := range slices.Chunk(puts, 100) {
		if _, err := etcd.Txn(ctx).Then(batch...).Commit(); err != nil {
			return 0, err
		}
	}
	return podSize, awaitCrowd(ctx, client)
}

// models has the API server add its defaults and its record of managed fields to a node and a pod.
func models(ctx context.Context, client *kube.Client) (*v1.Node, *v1.Pod, error) {
	var node v1.Node
	var pod v1.Pod
	nodeText, podText, _ := strings.Cut(crowdModels, "\n---\n")
	if err := errors.Join(yaml.UnmarshalStrict([]byte(nodeText), &node), yaml.UnmarshalStrict([]byte(podText), &pod)); err != nil {
		return nil, nil, err
	}
	for n := range 40 {
		name := fmt.Sprintf("registry.example/team/service-%d", n)
		node.Status.Images = append(node.Status.Images, v1.ContainerImage{Names: []string{fmt.Sprintf("%s@sha256:%064d", name, n), name + ":1.0.0"}, SizeBytes: 1e8})
	}
	madeNode, err := client.Core.Nodes().Create(ctx, &node, metav1.CreateOptions{})
	if err != nil {
		return nil, nil, err
	}
	pods := client.Core.Pods(metav1.NamespaceDefault)
	madePod, err := pods.Create(ctx, &pod, metav1.CreateOptions{})
	if err == nil {
		madePod.Status = pod.Status
		madePod, err = pods.UpdateStatus(ctx, madePod, metav1.UpdateOptions{FieldManager: "kubelet"})
	}
	if err != nil {
		return nil, nil, err
	}
	madeNode.ResourceVersion, madeNode.TypeMeta, madeNode.Spec.Taints = "", node.TypeMeta, node.Spec.Taints
	madePod.ResourceVersion, madePod.TypeMeta = "", pod.TypeMeta
	return madeNode, madePod, client.DeleteNode(ctx, node.Name)
}

// copyOf turns a model into the nth object of the crowd, and returns it with its key. Workloads have ten pods each.
func copyOf(node *v1.Node, pod *v1.Pod, n int) (string, k8sruntime.Object) {
	node.Name = fmt.Sprintf("simulated-%04d", n%crowdNodes)
	if n < crowdNodes {
		node.UID, node.Labels[v1.LabelHostname] = uuid.NewUUID(), node.Name
		return "/registry/minions/" + node.Name, node
	}
	workload := fmt.Sprintf("shop-%04d", n/10)
	pod.Name, pod.UID, pod.Spec.NodeName = fmt.Sprintf("%s-%d", workload, n%10), uuid.NewUUID(), node.Name
	pod.Labels["app.kubernetes.io/name"], pod.OwnerReferences[0].Name = workload, workload
	return "/registry/pods/" + pod.Namespace + "/" + pod.Name, pod
}

// awaitCrowd waits until the API server's cache has the crowd, and then for the controllers to take it in.
func awaitCrowd(ctx context.Context, client *kube.Client) error {
	last := metav1.ListOptions{ResourceVersion: "0", FieldSelector: fmt.Sprintf("spec.nodeName=simulated-%04d", crowdNodes-1)}
	err := wait.PollUntilContextTimeout(ctx, time.Second, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		pods, err := client.Core.Pods("").List(ctx, last)
		return err == nil && len(pods.Items) == crowdPods/crowdNodes, nil
	})
	if err != nil {
		return err
	}
	return sleep(ctx, 15*time.Second)
}

// dialEtcd reaches the control plane's etcd as its API server does: with its certificate, and from inside its network.
func dialEtcd(ctx context.Context, box harness.Sandbox) (*clientv3.Client, error) {
	instances, err := listInstances(ctx, box)
	if err != nil {
		return nil, err
	}
	for _, i := range instances {
		if i.InstanceGroup != harness.ControlPlaneGroup(0) {
			continue
		}
		root := fmt.Sprintf("/proc/%d/root", i.PID)
		config, err := transport.TLSInfo{CertFile: root + revision.EtcdFile, KeyFile: root + revision.EtcdFile, TrustedCAFile: root + revision.EtcdCAFile}.ClientConfig()
		if err != nil {
			return nil, err
		}
		return clientv3.New(clientv3.Config{
			Endpoints: []string{fmt.Sprintf("https://127.0.0.1:%d", revision.EtcdClientPort)}, TLS: config, Logger: zap.NewNop(), DialTimeout: 10 * time.Second,
			DialOptions: []grpc.DialOption{grpc.WithContextDialer(func(_ context.Context, address string) (net.Conn, error) { return dialInside(i.PID, address) })},
		})
	}
	return nil, errors.New("the cluster has no control-plane instance")
}

func dialInside(pid int, address string) (conn net.Conn, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // for good, so that the thread ends instead of staying in the instance's network
		var network netns.NsHandle
		if network, err = netns.GetFromPid(pid); err != nil {
			return
		}
		defer network.Close()
		if err = netns.Set(network); err == nil {
			conn, err = net.DialTimeout("tcp", address, 10*time.Second)
		}
	}()
	<-done
	return conn, err
}
