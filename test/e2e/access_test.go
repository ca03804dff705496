package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/probe"
	"github.com/prusik-k8s/prusik/internal/revision"
)

func TestDefaultsKeepStrangersAndNodesInTheirPlace(t *testing.T) {
	c := create(t, tiny(oldVersion))
	status := func(config *rest.Config, method, path string) int {
		failure, _ := errors.AsType[probe.StatusError](probe.Request(must(kube.FreshConnections(config)), method, config.Host+path, "")(t.Context()))
		return cmp.Or(failure.Code, http.StatusOK)
	}
	if got := status(rest.AnonymousClientConfig(c.admin), http.MethodGet, "/version"); got != http.StatusUnauthorized {
		t.Errorf("an anonymous request got %d", got)
	}

	workers := c.instances("nodes")
	root := fmt.Sprintf("/proc/%d/root", workers[0].PID)
	node := rest.AnonymousClientConfig(c.admin)
	node.CertData = must(os.ReadFile(root + revision.Kubeconfig("kubelet") + ".pem"))
	node.KeyData = node.CertData
	for request, want := range map[[2]string]int{
		{http.MethodGet, "/api/v1/nodes/" + workers[0].ID}:    http.StatusOK,
		{http.MethodDelete, "/api/v1/nodes/" + workers[1].ID}: http.StatusForbidden,
		{http.MethodGet, "/api/v1/secrets"}:                   http.StatusForbidden,
	} {
		if got := status(node, request[0], request[1]); got != want {
			t.Errorf("a node's %v got %d, want %d", request, got, want)
		}
	}
	if keys := must(filepath.Glob(root + revision.ConfigDir + "/*.key")); len(keys) > 0 {
		t.Errorf("a worker has %v", keys)
	}

	c.run("images", pullsImages)
	c.run("a call that comes before its Service", earlyCallGetsThrough)

	// Another writer replaces the hosts file.
	check(os.WriteFile(root+"/etc/hosts", []byte("192.0.2.1\ttheirs\n"), 0o644))
	want := c.instances(seat)[0].InternalIP + "\tapi.internal." + c.Cluster
	c.eventually("the API's name to return", func() bool { return strings.Contains(string(must(os.ReadFile(root+"/etc/hosts"))), want) })
	c.wantText(string(must(os.ReadFile(root+"/etc/hosts"))), "theirs")
}

func TestWithoutRootOneLineSaysWhatToDo(t *testing.T) {
	const nobody = 65534
	dir := must(os.MkdirTemp("", "prusik-nobody"))
	defer os.RemoveAll(dir)
	check(os.Chown(dir, nobody, nobody))
	binary := filepath.Join(dir, "prusik")
	check(os.WriteFile(binary, must(os.ReadFile("../../bin/prusik")), 0o755))
	run := func(args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), binary, args...)
		cmd.Env = []string{"HOME=" + dir, "PRUSIK_OFFLINE=1"}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	if output, err := run("create", "cluster", "mine.k8s.local"); err != nil {
		t.Fatal(output)
	}
	if output, err := run("update", "cluster", "mine.k8s.local", "--yes"); err == nil || strings.Count(output, "\n") != 1 || !strings.Contains(output, "sudo") {
		t.Errorf("update said %q, with error %v", output, err)
	}
	if output, err := run("delete", "cluster", "mine.k8s.local", "--yes"); err != nil {
		t.Errorf("a cluster that never ran cannot be deleted: %s", output)
	}
}
