package kube

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// pod makes a ready pod on a node. Its name is "owner-n", and the owner is a DaemonSet if it is named so.
func pod(name, node string, edits ...func(*v1.Pod)) v1.Pod {
	owner, _, _ := strings.Cut(name, "-")
	kind := map[bool]string{true: "DaemonSet", false: "ReplicaSet"}[owner == "daemon"]
	p := v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID(name), OwnerReferences: []metav1.OwnerReference{
			{APIVersion: "apps/v1", Kind: kind, Name: owner, Controller: new(true)},
		}},
		Spec:   v1.PodSpec{NodeName: node},
		Status: v1.PodStatus{Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}},
	}
	for _, edit := range edits {
		edit(&p)
	}
	return p
}

func unready(p *v1.Pod)  { p.Status.Conditions = nil }
func stopping(p *v1.Pod) { p.DeletionTimestamp = new(metav1.Now()) }
func withClaim(p *v1.Pod) {
	p.Spec.Volumes = []v1.Volume{{VolumeSource: v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{}}}}
}

func TestOnePassOverNodeA(t *testing.T) {
	const last = "pod ns/pair-1 is the last ready replica of ns/ReplicaSet/pair"
	for name, c := range map[string]struct {
		pods []v1.Pod
		// unseen are on the server, and not in the view yet.
		unseen   []v1.Pod
		degraded []string
		attached int
		evicted  []string
		want     rollout.DrainStatus
	}{
		"a spare replica elsewhere": {pods: []v1.Pod{pod("pair-1", "a"), pod("pair-2", "b")}, evicted: []string{"pair-1"}, want: rollout.DrainStatus{Pods: 1}},
		"the other is not ready":    {pods: []v1.Pod{pod("pair-1", "a"), pod("pair-2", "b", unready)}, want: rollout.DrainStatus{Pods: 1, Blocker: last}},
		"the other is not made yet": {pods: []v1.Pod{pod("pair-1", "a")}, want: rollout.DrainStatus{Pods: 1, Blocker: last}},
		"it was so before": {
			pods: []v1.Pod{pod("pair-1", "a"), pod("pair-2", "b", unready)}, degraded: []string{"ns/ReplicaSet/pair"},
			evicted: []string{"pair-1"}, want: rollout.DrainStatus{Pods: 1},
		},
		"a single replica":      {pods: []v1.Pod{pod("single-1", "a")}, evicted: []string{"single-1"}, want: rollout.DrainStatus{Pods: 1}},
		"a view that lags":      {unseen: []v1.Pod{pod("single-1", "a")}, evicted: []string{"single-1"}, want: rollout.DrainStatus{Pods: 1}},
		"a pod that stops":      {pods: []v1.Pod{pod("single-1", "a", stopping)}, want: rollout.DrainStatus{Leaving: 1}},
		"a volume to detach":    {attached: 1, want: rollout.DrainStatus{Leaving: 1}},
		"a daemon and its disk": {pods: []v1.Pod{pod("daemon-1", "a", withClaim)}, attached: 1},
	} {
		drainer, view, evicted := serve(t, c.pods, c.unseen, c.attached)
		drainer.Degraded = c.degraded
		got, err := drainer.Evict(t.Context(), view, "a")
		if err != nil || got != c.want || !slices.Equal(*evicted, c.evicted) {
			t.Errorf("%s: evicted %v, leaving %+v, with error %v", name, *evicted, got, err)
		}
	}
}

func TestTwoNodesDoNotEachCountOnTheOthersReplica(t *testing.T) {
	drainer, view, evicted := serve(t, []v1.Pod{pod("pair-1", "a"), pod("pair-2", "b")}, nil, 0)
	for _, node := range []string{"a", "b", "a"} {
		if _, err := drainer.Evict(t.Context(), view, node); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(*evicted, []string{"pair-1"}) {
		t.Errorf("evicted %v", *evicted)
	}
}

func TestNodesThatDrainAtOnceLeaveOneReplica(t *testing.T) {
	var pods []v1.Pod
	for n := range 20 {
		pods = append(pods, pod(fmt.Sprint("pair-", n), fmt.Sprint(n)))
	}
	drainer, view, evicted := serve(t, pods, nil, 0)
	var passes errgroup.Group
	for _, p := range pods {
		passes.Go(func() error {
			_, err := drainer.Evict(t.Context(), view, p.Spec.NodeName)
			return err
		})
	}
	if err := passes.Wait(); err != nil || len(*evicted) != len(pods)-1 {
		t.Errorf("evicted %d of %d, with error %v", len(*evicted), len(pods), err)
	}
}

func TestNothingIsEvictedWhileTheControllersChangeHands(t *testing.T) {
	const since = `"holderIdentity": "a", "acquireTime": "2026-01-01T00:00:00.000000Z", "renewTime": `
	for lease, want := range map[string]int{
		`"holderIdentity": ""`:                  0,
		since + `"2026-01-01T00:00:01.000000Z"`: 0,
		since + `"2026-01-01T00:00:09.000000Z"`: 1,
	} {
		drainer, view, evicted := serve(t, []v1.Pod{pod("single-1", "a")}, nil, 0, func(mux *http.ServeMux) {
			mux.HandleFunc("/apis/coordination.k8s.io/", func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				_, _ = w.Write([]byte(`{"spec": {` + lease + `}}`))
			})
		})
		if _, err := drainer.Evict(t.Context(), view, "a"); err != nil || len(*evicted) != want {
			t.Errorf("with lease %s: evicted %v, with error %v", lease, *evicted, err)
		}
	}
}

// serve answers the calls of a drain. A ReplicaSet named pair wants two replicas, and any other one.
func serve(t *testing.T, pods, unseen []v1.Pod, attached int, more ...func(*http.ServeMux)) (*Drainer, *View, *[]string) {
	evicted := new([]string)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/pods", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(v1.PodList{Items: slices.Concat(pods, unseen)})
	})
	mux.HandleFunc("POST /api/v1/namespaces/ns/pods/{name}/eviction", func(_ http.ResponseWriter, r *http.Request) {
		*evicted = append(*evicted, r.PathValue("name"))
	})
	mux.HandleFunc("GET /apis/apps/v1/namespaces/ns/replicasets/{name}", func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(map[bool]string{true: `{"spec":{"replicas":2}}`, false: `{"spec":{"replicas":1}}`}[r.PathValue("name") == "pair"]))
	})
	for _, add := range more {
		add(mux)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	client, err := New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	view := emptyView()
	_ = view.nodes.GetStore().Add(&v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Status: v1.NodeStatus{VolumesAttached: make([]v1.AttachedVolume, attached)}})
	for n := range pods {
		_ = view.pods.GetStore().Add(&pods[n])
	}
	return &Drainer{Client: client, Version: release.Default()}, view, evicted
}

func emptyView() *View {
	return &View{
		nodes: cache.NewSharedIndexInformer(&cache.ListWatch{}, &v1.Node{}, 0, nil),
		pods:  cache.NewSharedIndexInformer(&cache.ListWatch{}, &v1.Pod{}, 0, podIndexes()),
	}
}
