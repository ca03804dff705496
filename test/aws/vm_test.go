//go:build vm

package aws_test

import (
	"testing"

	"github.com/prusik-k8s/prusik/test/vm"
)

// The only worker is the guest, so a cluster that validates has its DNS pods running there and in the control plane's reach.
func TestVMBootsFromItsUserDataAndSurvivesAReboot(t *testing.T) {
	const image = "ami-00000000000012404"
	c := newRigged(t, fixture("rig/small"))
	c.rig.InGuest(image)
	c.register()
	c.do(0, "edit ig nodes --set spec.image="+image+" --set spec.volumes[0].device=/dev/xvdd --set spec.volumes[0].size=2"+
		" --set spec.volumeMounts[0].device=/dev/xvdd --set spec.volumeMounts[0].filesystem=ext4 --set spec.volumeMounts[0].path=/data")
	c.do(0, "update cluster --yes --admin")
	before := c.instances("")
	shell, err := c.rig.Attach(t.Context(), c.instances("nodes")[0])
	if err != nil {
		t.Fatal(err)
	}
	guest := vm.Tester{T: t, Shell: shell, Evidence: "tail -n 25 /var/log/cloud-init-output.log /var/log/prusik/*.log | cut -c 1-400"}
	guest.Want("cloud-init status --wait", "done")
	guest.Want("stat -f -c %T /sys/fs/cgroup; systemctl is-enabled prusik-node", "cgroup2fs", "enabled")
	c.await("20m")
	guest.Want("findmnt -no FSTYPE /data; echo kept >/data/note", "ext4")

	const (
		dns     = "grep -lx coredns /proc/[0-9]*/comm"
		healthy = "timeout 600 sh -c 'until curl -fs 127.0.0.1:10248/healthz; do sleep 2; done'"
	)
	guest.Want(dns+" >/tmp/pods; cat $(sed s/comm/cgroup/ /tmp/pods)", "kubepods.slice")
	guest.Want("systemctl restart prusik-node; sleep 5; " + healthy + "; " + dns + " | cmp - /tmp/pods")

	guest.Restart()
	guest.Want(healthy + "; timeout 600 sh -c 'until " + dns + "; do sleep 2; done'")
	c.await("20m")
	guest.Want("cat /data/note", "kept")
	c.equal("the instances", c.instances(""), before)
	c.delete()
}
