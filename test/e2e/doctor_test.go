package e2e

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netns"
	"k8s.io/client-go/rest"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/revision"
)

const password = "correct-horse-battery"

// inNetworkOf runs a function in an instance's network namespace.
func inNetworkOf(i instance, do func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own, theirs := must(netns.Get()), must(netns.GetFromPid(i.PID))
	defer func() { check(errors.Join(netns.Set(own), own.Close(), theirs.Close())) }()
	check(netns.Set(theirs))
	do()
}

// freeze stops a process until the subtest ends.
func (c *cluster) freeze(pid int) {
	check(syscall.Kill(pid, syscall.SIGSTOP))
	c.Cleanup(func() { check(syscall.Kill(pid, syscall.SIGCONT)) })
}

// reboot has a worker replaced by one whose image runs this script, and returns the replacement.
func (c *cluster) reboot(script string) instance {
	c.Helper()
	c.file("images/fresh/etc/rc.local", "#!/bin/sh\n"+script+"\n")
	old := c.instances("fresh")[0]
	pullPlug(old)
	c.replaced(old)
	return c.instances("fresh")[0]
}

func TestDoctor(t *testing.T) {
	shape := tiny(oldVersion)
	shape.Workers = map[string]int{"nodes": 1, "fresh": 1}
	c := register(t, shape.Name, shape.Manifest(), "")
	image := c.useImage("fresh", "echo 'a careless script prints "+password+"'")
	c.prusik("edit ig fresh --set spec.taints=fresh:NoSchedule") // DNS stays where nothing happens to it
	c.prusik("edit cluster --set spec.fileAssets[0].name=password --set spec.fileAssets[0].content=" + password)
	c.boot()
	run := func(name string, test func(c *cluster)) {
		c.run(name, test)
		c.prusik("validate cluster --wait 3m")
	}

	run("logs-and-dump", func(c *cluster) {
		worker, controlPlane := c.instances("fresh")[0].ID, c.instances(seat)[0].ID
		c.wantText(c.prusik("logs", worker), "a careless script")
		c.wantText(c.prusik("logs", worker, "kubelet"), "Started kubelet")
		c.wantText(c.prusik("logs", controlPlane, "kube-apiserver"), "Serving securely")
		c.wantText(c.exits(exitFailed, "logs", worker, "kubelt"), "choose console, agent, kubelet")
		c.wantText(c.exits(exitFailed, "logs i-0absent"), "get instances")
		files := c.dump()
		c.wantText(files["instances/"+worker+"/console.log"], "a careless script prints REDACTED")
		c.wantText(files["instances/"+controlPlane+"/kube-scheduler.log"]+files["pods.json"]+files["manifest.yaml"], "Serving securely", "coredns", "name: password")
		if missing := files["missing.txt"]; missing != "" {
			c.Errorf("the bundle of a healthy cluster lacks %s", missing)
		}
	})
	run("hosts-overwritten", func(c *cluster) {
		worker := c.instances("nodes")[0]
		ctx, stop := context.WithCancel(c.Context())
		defer stop()
		go func() {
			for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
				_ = os.WriteFile(fmt.Sprintf("/proc/%d/root/etc/hosts", worker.PID), []byte("127.0.0.1 localhost\n"), 0o644)
			}
		}()
		c.diagnosed(finding.HostsOverwritten, worker.ID, "keeps overwriting /etc/hosts")
	})
	run("gossip-blocked", func(c *cluster) {
		controlPlane := c.instances(seat)[0]
		firewall := func(action string) {
			inNetworkOf(controlPlane, func() {
				for _, protocol := range []string{"tcp", "udp"} {
					check(exec.Command("iptables", "-w", action, "INPUT", "-p", protocol, "--dport", strconv.Itoa(revision.GossipPort), "-j", "REJECT").Run())
				}
			})
		}
		firewall("-I")
		defer firewall("-D")
		fresh := c.reboot("true")
		c.diagnosed(finding.GossipBlocked, fresh.ID, "port 4000", "has not joined")
		c.wantText(c.exits(exitFailed, "validate cluster"), "has not yet joined cluster", "DIAGNOSIS\nERROR gossip-blocked")
	})
	run("publisher-down", func(c *cluster) {
		controlPlane := c.instances(seat)[0]
		var squatter net.Listener
		check(syscall.Kill(processIn(controlPlane, "run local"), syscall.SIGKILL))
		c.eventually("the gossip port to be free", func() bool {
			inNetworkOf(controlPlane, func() { squatter, _ = net.Listen("tcp", fmt.Sprintf(":%d", revision.GossipPort)) })
			return squatter != nil
		})
		defer squatter.Close()
		c.reboot("true")
		c.diagnosed(finding.PublisherDown, controlPlane.ID, "address already in use", "gossip-blocked: ")
	})
	run("publisher-frozen", func(c *cluster) {
		controlPlane := c.instances(seat)[0]
		c.freeze(processIn(controlPlane, "run local"))
		c.diagnosed(finding.AgentSilent, controlPlane.ID, "publishes the API's name", "endpoint-unreachable")
	})
	run("etcd-member-unready", func(c *cluster) {
		controlPlane := c.instances(seat)[0]
		c.freeze(processIn(controlPlane, `"Cluster":0`))
		c.diagnosed(finding.NoQuorum, "etcd cluster main", controlPlane.ID)
		c.eventually("the logs to be saved", func() bool {
			output, _ := c.Prusik(c.Context(), "logs", controlPlane.ID, "agent")
			return strings.Contains(output, "as it was saved") && strings.Contains(output, "etcd main: ")
		})
		files := c.dump()
		c.wantText(files["findings.json"]+files["missing.txt"]+files["instances/"+controlPlane.ID+"/kube-apiserver.log"], "etcd-no-quorum", "nodes.json", "etcd")
	})
	run("operator-locked-out", func(c *cluster) {
		proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(c.admin.Host)))
		proxy.Transport = must(rest.TransportFor(rest.AnonymousClientConfig(c.admin)))
		balancer := httptest.NewTLSServer(proxy)
		defer balancer.Close()
		authority := c.file("balancer.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: balancer.Certificate().Raw})))
		c.kubectl("config", "set-cluster", c.Cluster, "--server", balancer.URL, "--certificate-authority", authority, "--tls-server-name", "example.com")
		c.diagnosed(finding.TLSEndsEarly, balancer.URL, "client certificate", "Acme Co", "Unauthorized")
		c.prusik("export kubeconfig --admin")
		if found := c.findings("doctor cluster").Errors(); len(found) > 0 {
			c.Errorf("the fix does not cure it: %+v", found)
		}
		c.finds("doctor cluster --api-server "+balancer.URL, finding.Error, finding.TLSEndsEarly)
	})
	run("image-hardware-mismatch", func(c *cluster) {
		const panicLine = "Kernel panic - not syncing: Fatal exception in interrupt"
		fresh := c.reboot("echo '" + panicLine + "'; echo a; echo b; echo c; exit 1")
		c.diagnosed(finding.BootFailed, fresh.ID, "file://"+image, "t3.medium", panicLine)
		c.wantText(c.exits(exitFailed, "validate cluster"), "ERROR boot-failed", panicLine)
		c.reboot("true")
	})
	run("replacement-never-launches", func(c *cluster) {
		check(os.Rename(image, image+".gone"))
		defer func() { check(os.Rename(image+".gone", image)) }()
		pullPlug(c.instances("fresh")[0])
		c.diagnosed(finding.LaunchFailed, "instance group fresh", "0 of 1", "is not a folder")
	})
	run("host-os-conflict", func(c *cluster) {
		worker := c.instances("fresh")[0]
		forward := func(value string) {
			inNetworkOf(worker, func() { check(os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte(value), 0)) })
		}
		forward("0")
		defer forward("1")
		c.diagnosed(finding.PodNetworkBroken, worker.ID, "ip_forward")
	})
	run("node-name-mismatch", func(c *cluster) {
		fresh := c.reboot("hostname ip-10-80-0-9.corp.example && echo \"named $(hostname)\"")
		c.prusik("validate cluster --wait 3m")
		c.wantText(c.prusik("logs", fresh.ID)+c.kubectl("get", "node", fresh.ID), "named ip-10-80-0-9.corp.example", " Ready")
	})
	c.wantWholeSoon(oldVersion, oldVersion)
}

// dump returns the files of a support bundle, none of which may hold a secret.
func (c *cluster) dump() map[string]string {
	c.Helper()
	path := strings.TrimSpace(c.prusik("toolbox dump --dir", c.TempDir()))
	secrets := []string{password, "PRIVATE KEY"}
	for _, secret := range must(c.files.Keys().Read(c.Context())).Secrets() {
		secrets = append(secrets, strings.Fields(secret)...)
	}
	files := map[string]string{}
	archive := tar.NewReader(must(gzip.NewReader(strings.NewReader(string(must(os.ReadFile(path)))))))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		_, name, _ := strings.Cut(header.Name, "/")
		files[name] = string(must(io.ReadAll(archive)))
		for _, secret := range secrets {
			if len(secret) > 10 && strings.Contains(files[name], secret) {
				c.Errorf("%s holds the secret %q", name, secret)
			}
		}
	}
	return files
}
