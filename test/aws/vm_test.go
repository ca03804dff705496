//go:build vm

package aws_test

import (
	"strings"
	"testing"

	"github.com/prusik-k8s/prusik/test/vm"
)

// The control plane is the guest, since it has the most to do with its host: a volume to format, and to find again.
func TestVMBootsFromItsUserDataAndSurvivesAReboot(t *testing.T) {
	const image = "ami-00000000000012404"
	c := newRigged(t, strings.Replace(fixture("rig/small"), "ami-00000000000002404", image, 1))
	c.rig.InGuest(image)
	c.register()
	c.do(0, "update cluster --yes --admin")
	before := c.instances("")
	shell, err := c.rig.Attach(t.Context(), c.instances("control-plane")[0])
	if err != nil {
		t.Fatal(err)
	}
	guest := vm.Tester{T: t, Shell: shell, Evidence: "tail -n 25 /var/log/cloud-init-output.log /var/log/prusik/*.log | cut -c 1-400"}
	guest.Want("cloud-init status --wait", "done")
	guest.Want("stat -f -c %T /sys/fs/cgroup; systemctl is-active prusik-node", "cgroup2fs", "active")
	c.await("10m")
	guest.Want("findmnt -no FSTYPE /mnt/etcd; ls /sys/fs/cgroup", "ext4", "kubepods.slice")
	load := c.startLoad()

	pods := "find /sys/fs/cgroup/kubepods.slice -name cgroup.procs | xargs cat | sort"
	guest.Want(pods + " >/tmp/pods; test -s /tmp/pods; systemctl restart prusik-node")
	c.await("10m")
	guest.Want(pods + " | cmp - /tmp/pods")

	guest.Restart()
	c.await("10m")
	c.wantWhole(load, oldVersion)
	c.equal("the instances", c.instances(""), before)
	c.delete()
}
