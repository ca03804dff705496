package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/prusik-k8s/prusik/internal/pki"
)

func TestComponentSettingsReachTheProcesses(t *testing.T) {
	shape := tiny(oldVersion)
	shape.Workers["nodes"] = 1
	c := register(t, shape.Name, shape.Manifest(), "")
	for _, setting := range []string{
		"kubeAPIServer.eventTTL=2h", "kubeAPIServer.additionalServiceAccountIssuers=https://old.example.com",
		"kubeControllerManager.terminatedPodGCThreshold=77", "kubeScheduler.qps=33", "kubeProxy.metricsBindAddress=0.0.0.0:10249",
		"kubelet.maxPods=40", "masterKubelet.maxPods=20", "kubelet.imageMaximumGCAge=12h", "kubelet.maxParallelImagePulls=3",
		"etcdClusters[0].manager.listenMetricsURLs=http://0.0.0.0:8081",
	} {
		c.prusik("edit cluster --set spec." + setting)
	}
	c.prusik("edit ig nodes --set spec.kubelet.nodeLeaseDurationSeconds=44")
	c.prusik("create secret dockerconfig -f", c.file("docker.json", `{"auths": {}}`))
	c.boot()
	controlPlane, worker := c.instances(seat)[0], c.instances("nodes")[0]
	for _, flag := range []string{"--event-ttl=2h", "--service-account-issuer=https://old.example.com", "--terminated-pod-gc-threshold=77", "--kube-api-qps=33"} {
		processIn(controlPlane, flag)
	}
	settings := func(i instance) string { return c.kubectl("get", "--raw", "/api/v1/nodes/"+i.ID+"/proxy/configz") }
	c.wantText(settings(controlPlane), `"maxPods":20`, `"nodeLeaseDurationSeconds":40`)
	c.wantText(settings(worker), `"maxPods":40`, `"nodeLeaseDurationSeconds":44`, `"imageMaximumGCAge":"12h0m0s"`, `"maxParallelImagePulls":3`)
	c.wantText(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/root/var/lib/kubelet/config.json", worker.PID)))), "auths")

	// From a worker, as Prometheus would.
	token := c.tokenFor("prometheus", "system:monitoring")
	scraper := &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: pki.Pool(string(c.admin.CAData)), ServerName: "kubernetes"},
		DialContext: func(_ context.Context, network, address string) (conn net.Conn, err error) {
			inNetworkOf(worker, func() { conn, err = net.Dial(network, address) })
			return conn, err
		},
	}}
	for url, metric := range map[string]string{
		"https://%s:443": "apiserver_request_total", "https://%s:10257": "node_ipam_controller", "https://%s:10259": "scheduler_pending_pods",
		"http://%s:8081": "etcd_server_has_leader 1", "http://%s:10249": "kubeproxy_sync_proxy_rules",
	} {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprintf(url, controlPlane.InternalIP)+"/metrics", nil))
		request.Header.Set("Authorization", "Bearer "+token)
		response := must(scraper.Do(request))
		if body := string(must(io.ReadAll(response.Body))); response.Body.Close() != nil || !strings.Contains(body, metric) {
			t.Errorf("%s has no %s: %.300s", request.URL, metric, body)
		}
	}
	c.wantText(c.prusik("validate cluster -v 10"), `call="GET /api/v1/nodes" result="200 OK"`, "call=/list")
}
