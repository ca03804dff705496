package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/prusik-k8s/prusik/internal/addon"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

func instanceNode(name string) *v1.Node {
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{control.InstanceLabel: name}}}
	node.Status.NodeInfo.KubeletVersion = "v1.34.3"
	node.Status.Conditions = []v1.NodeCondition{{Type: v1.NodeReady, Status: v1.ConditionTrue}}
	return node
}

// pagingAPI has two nodes and their pods. It lists pods in pages, tells its watch of evictions, and counts what it is asked.
type pagingAPI struct {
	pods    []v1.Pod
	evicted chan string

	mu    sync.Mutex
	reads map[string]int
}

func (a *pagingAPI) count(read string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reads[read]++
}

func (a *pagingAPI) start(t *testing.T) *Client {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/{resource}", a.read)
	mux.HandleFunc("POST /api/v1/namespaces/ns/pods/{name}/eviction", func(_ http.ResponseWriter, r *http.Request) { a.evicted <- r.PathValue("name") })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	client, err := New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func (a *pagingAPI) read(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	query, out, at := r.URL.Query(), json.NewEncoder(w), metav1.ListMeta{ResourceVersion: "1"}
	pods := v1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, ListMeta: at}
	switch resource := r.PathValue("resource"); {
	case query.Has("watch"):
		a.watch(w, r)
	case resource == "nodes":
		a.count("list of nodes")
		_ = out.Encode(v1.NodeList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NodeList"}, ListMeta: at, Items: []v1.Node{*instanceNode("a"), *instanceNode("b")}})
	case query.Has("fieldSelector"):
		a.count("pods of " + query.Get("fieldSelector"))
		_ = out.Encode(pods)
	default:
		a.count("page of pods")
		from, _ := strconv.Atoi(query.Get("continue"))
		limit, _ := strconv.Atoi(query.Get("limit"))
		// As a real one does, it ignores the limit of a list that may come from its cache.
		if pods.Items = a.pods[from:]; limit > 0 && limit < len(pods.Items) && query.Get("resourceVersion") != "0" {
			pods.Items, pods.Continue = pods.Items[:limit], strconv.Itoa(from+limit)
		}
		_ = out.Encode(pods)
	}
}

func (a *pagingAPI) watch(w http.ResponseWriter, r *http.Request) {
	var evicted chan string
	if r.PathValue("resource") == "pods" {
		evicted = a.evicted
	}
	for {
		_ = http.NewResponseController(w).Flush()
		select {
		case <-r.Context().Done():
			return
		case name := <-evicted:
			gone := pod(name, "")
			gone.APIVersion, gone.Kind, gone.ResourceVersion = "v1", "Pod", "2"
			_ = json.NewEncoder(w).Encode(map[string]any{"type": "DELETED", "object": gone})
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 5*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		t.Fatalf("timed out waiting for %s", what)
	}
}

func TestARollListsOnceAndThenWatches(t *testing.T) {
	api := &pagingAPI{evicted: make(chan string, 100), reads: map[string]int{}}
	for n := range 1200 {
		api.pods = append(api.pods, pod(fmt.Sprint("web-", n), "b"))
	}
	for n := range 30 {
		api.pods[40*n].Spec.NodeName = "a"
	}
	client := api.start(t)
	view := client.Watch(t.Context())
	defer view.Stop()
	eventually(t, "the view", view.Synced)
	drainer := &Drainer{Client: client, Version: release.Default()}
	eventually(t, "the drain", func() bool {
		view.DNS()
		view.AddonProblem([]string{"digest"})
		status, err := drainer.Evict(t.Context(), view, "a")
		return err == nil && status == rollout.DrainStatus{} && len(view.Nodes()) == 2
	})
	if left := len(view.pods.GetStore().List()); left != 1170 {
		t.Errorf("the view has %d pods", left)
	}
	api.mu.Lock()
	defer api.mu.Unlock()
	if want := map[string]int{"list of nodes": 1, "page of pods": 3, "pods of spec.nodeName=a": 1}; !maps.Equal(api.reads, want) {
		t.Errorf("the server has answered %v, want %v", api.reads, want)
	}
}

func ofAddon(digest string) func(*v1.Pod) {
	return func(p *v1.Pod) { p.Labels = map[string]string{addon.DigestLabel: digest} }
}

func TestAnAddonsProblemEndsWhenItsPodIsReady(t *testing.T) {
	view, digests := emptyView(), []string{"new"}
	_ = view.pods.GetStore().Add(new(pod("other-1", "a", ofAddon("old"), unready)))
	_ = view.pods.GetStore().Add(new(pod("dns-1", "a", ofAddon("new"), unready)))
	if got := view.AddonProblem(digests); got != "a pod of ns/ReplicaSet/dns is not ready" {
		t.Errorf("the problem is %q", got)
	}
	_ = view.pods.GetStore().Update(new(pod("dns-1", "a", ofAddon("new"))))
	if got := view.AddonProblem(digests); got != "" {
		t.Errorf("the problem is still %q", got)
	}
}

// BenchmarkObserve is what each tick of a roll asks of the view.
func BenchmarkObserve(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		view := emptyView()
		for n := range 30 * nodes {
			name := fmt.Sprintf("i-%017d", n%nodes)
			if n < nodes {
				_ = view.nodes.GetStore().Add(instanceNode(name))
			}
			_ = view.pods.GetStore().Add(new(pod(fmt.Sprintf("web%d-%d", n/10, n), name)))
		}
		b.Run(strconv.Itoa(nodes), func(b *testing.B) {
			for b.Loop() {
				view.Nodes()
				view.DNS()
				view.AddonProblem([]string{"digest"})
			}
		})
	}
}
