// Package e2e tests prusik on real local clusters, through its binary. Run it with `make test-e2e`.
package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/harness"
	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/store"
)

const (
	oldVersion = "1.33.4"
	newVersion = "1.34.3"
	seat       = "control-plane-a"

	exitFailed, exitRolledBack, exitPaused = 1, 4, 5
)

type cluster struct {
	*testing.T
	harness.Sandbox
	admin *rest.Config
	api   *kube.Client
	files store.Cluster
	load  *harness.Load
}

// tiny has one control-plane node and two workers.
func tiny(version string) harness.Shape {
	return harness.Shape{Name: "test.k8s.local", Version: version, ControlPlanes: 1, Workers: map[string]int{"nodes": 2}}
}

func withControlPlanes(n int) harness.Shape {
	return harness.Shape{Name: "test.example.com", Version: oldVersion, ControlPlanes: n, Workers: map[string]int{"nodes": 2}}
}

// create returns a running cluster. When the test ends it is deleted, and must leave nothing on the host.
func create(t *testing.T, shape harness.Shape) *cluster {
	t.Helper()
	c := register(t, shape.Name, shape.Manifest(), "")
	c.boot()
	return c
}

func register(t *testing.T, name, manifest, storeURL string) *cluster {
	t.Helper()
	c := sandbox(t, name, storeURL)
	c.prusik("create", "-f", c.file("cluster.yaml", manifest))
	return c
}

// sandbox is the place for a cluster that the test is yet to store.
func sandbox(t *testing.T, name, storeURL string) *cluster {
	t.Helper()
	t.Setenv("PRUSIK_OFFLINE", "1")
	binary := must(filepath.Abs("../../bin/prusik"))
	dir := must(os.MkdirTemp("/var/tmp", "prusik-test"))
	c := &cluster{T: t, Sandbox: harness.Sandbox{Binary: binary, Dir: dir, Cluster: name, Store: storeURL}}
	host := hostState(t)
	t.Cleanup(func() {
		if t.Failed() {
			c.keepEvidence()
		}
		uid := c.state().UID
		if _, err := c.Prusik(context.Background(), "delete", "cluster", name, "--yes"); err != nil {
			t.Fatal(err)
		}
		c.wantNoTrace(uid, host)
		_ = os.RemoveAll(dir)
	})
	c.files = must(store.Open(t.Context(), c.StoreURL())).Cluster(name)
	return c
}

func (c *cluster) boot() {
	c.Helper()
	c.prusik("update cluster --yes --admin")
	c.prusik("validate cluster --wait 3m")
	c.admin = must(c.Admin())
	c.api = must(kube.New(c.admin))
}

// prusik runs a command that must succeed. Its first argument is split at spaces.
func (c *cluster) prusik(command string, args ...string) string {
	c.Helper()
	return c.exits(0, command, args...)
}

func (c *cluster) exits(status int, command string, args ...string) string {
	c.Helper()
	output, err := c.Prusik(c.Context(), append(strings.Fields(command), args...)...)
	if got := harness.ExitStatus(err); got != status {
		c.Fatalf("prusik %s exited with %d, want %d:\n%s", command, got, status, output)
	}
	return output
}

func (c *cluster) kubectl(args ...string) string {
	c.Helper()
	args = append([]string{"--kubeconfig", c.Kubeconfig(), "--cache-dir", filepath.Join(c.Dir, "kubectl"), "--request-timeout=2m"}, args...)
	output, err := exec.Command(filepath.Join(must(asset.ToolsDir()), "kubectl"), args...).CombinedOutput()
	if err != nil {
		c.Fatalf("kubectl %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func (c *cluster) file(name, content string) string {
	path := filepath.Join(c.Dir, name)
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(content), 0o755))
	return path
}

// useImage gives a group an image that runs a script at boot, and returns the image's folder.
func (c *cluster) useImage(group, script string) string {
	c.Helper()
	c.file("images/"+group+"/etc/rc.local", "#!/bin/sh\n"+script+"\n")
	dir := filepath.Join(c.Dir, "images", group)
	c.prusik("edit ig", group, "--set", "spec.image=file://"+dir)
	return dir
}

func (c *cluster) stageUpgrade(version string) {
	c.Helper()
	c.prusik("upgrade cluster --yes --kubernetes-version", version)
	c.prusik("update cluster --yes")
}

func (c *cluster) deploy(app, objects string, replicas int) {
	c.Helper()
	if err := harness.Deploy(c.Context(), c.api, app, objects, replicas); err != nil {
		c.Fatal(err)
	}
}

// tokenFor makes a ServiceAccount that has a ClusterRole.
func (c *cluster) tokenFor(account, role string) string {
	c.Helper()
	c.kubectl("create", "serviceaccount", account)
	c.kubectl("create", "clusterrolebinding", account, "--clusterrole", role, "--serviceaccount", "default:"+account)
	return must(harness.User(c.Context(), c.admin, account)).BearerToken
}

// startWrites keeps an ordinary user writing until wantWhole.
func (c *cluster) startWrites() {
	c.Helper()
	c.deploy("web", harness.Web, 3)
	user := must(harness.User(c.Context(), c.admin, "user"))
	c.load = must(harness.StartLoad(c.Context(), user, fmt.Sprint("outside-", time.Now().UnixNano()), harness.WebURL(user)))
}

type instance struct {
	ID, NodeName, Status, InstanceGroup, InternalIP, Reason string
	PID                                                     int
}

// instances returns a group's instances, or with "" all of them.
func (c *cluster) instances(group string) []instance {
	c.Helper()
	var all, chosen []instance
	check(json.Unmarshal(must(c.Command(c.Context(), "get", "instances", "-o", "json").Output()), &all))
	for _, i := range all {
		if group == "" || i.InstanceGroup == group {
			chosen = append(chosen, i)
		}
	}
	return chosen
}

func ids(instances []instance) []string {
	var names []string
	for _, i := range instances {
		names = append(names, i.ID)
	}
	return names
}

// state is empty before the first update.
func (c *cluster) state() store.State {
	state, _ := c.files.State().Read(context.Background())
	return state
}

func (c *cluster) eventually(what string, holds func() bool) {
	c.Helper()
	for deadline := time.Now().Add(4 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatal("timed out waiting for " + what)
		}
	}
}

// keepEvidence saves the instances' logs and the roll's journal. In the test's log they would bury the failure.
func (c *cluster) keepEvidence() {
	dir := filepath.Join(c.ArtifactDir(), c.Cluster)
	check(os.MkdirAll(dir, 0o755))
	for _, logs := range must(filepath.Glob(filepath.Join(c.LocalDir(), "*", "logs"))) {
		if err := os.CopyFS(dir, os.DirFS(logs)); err != nil {
			c.Log(err)
		}
	}
	check(os.WriteFile(filepath.Join(dir, "state.json"), must(json.MarshalIndent(c.state(), "", "  ")), 0o644))
}

func (c *cluster) wantText(output string, wanted ...string) {
	c.Helper()
	for _, text := range wanted {
		if !strings.Contains(output, text) {
			c.Fatalf("the output lacks %q:\n%s", text, output)
		}
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
