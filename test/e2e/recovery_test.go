package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/harness"
)

// replaced waits until none of these instances is left, and their groups have launched others.
func (c *cluster) replaced(lost ...instance) {
	c.Helper()
	for _, old := range lost {
		c.eventually("a replacement for "+old.ID, func() bool {
			now := ids(c.instances(old.InstanceGroup))
			return len(now) > 0 && !slices.Contains(now, old.ID)
		})
	}
}

func TestLostControlPlaneReturnsOnItsVolume(t *testing.T) {
	c := create(t, tiny(oldVersion))
	c.startWrites()
	only, workers := c.instances(seat)[0], c.instances("nodes")
	pullPlug(only)
	c.replaced(only)
	c.wantWholeSoon(oldVersion, oldVersion)
	c.wantWorkingPods()
	if now := ids(c.instances("nodes")); !slices.Equal(now, ids(workers)) {
		t.Errorf("the workers are %v, want %v", now, ids(workers))
	}
}

// Killing the daemon is what a reboot of the host does: every instance and address goes at once.
func TestWholeClusterReturnsAfterItsHostStops(t *testing.T) {
	c := create(t, withControlPlanes(3))
	c.startWrites()
	check(syscall.Kill(c.daemon(c.state().UID), syscall.SIGKILL))
	c.eventually("the daemon to die", func() bool { return c.daemon(c.state().UID) == 0 })
	c.wantText(c.exits(exitFailed, "validate cluster"), "not running", "update cluster")
	c.prusik("update cluster --yes")
	c.wantWholeSoon(oldVersion, oldVersion)
}

func TestMemberThatLostItsDataIsReplacedByARoll(t *testing.T) {
	c := create(t, withControlPlanes(3))
	c.startWrites()
	victim := c.instances(seat)[0]
	volume := c.state().Orders.Members[0].Volume
	check(syscall.Kill(victim.PID, syscall.SIGSTOP))
	data := must(filepath.Glob(filepath.Join(c.LocalDir(), "*", "volumes", volume, "*")))
	for _, dir := range data {
		check(os.Rename(dir, filepath.Join(c.Dir, filepath.Base(dir))))
	}
	pullPlug(victim)
	c.replaced(victim)
	c.eventually("the loss to be reported", func() bool { return strings.Contains(c.instances(seat)[0].Reason, "lost its data") })
	c.prusik("rolling-update cluster --yes")
	c.wantWhole(oldVersion, oldVersion)
}

func TestControlPlaneGrowsToThree(t *testing.T) {
	one, three := withControlPlanes(1), withControlPlanes(3)
	c := create(t, one)
	c.startWrites()
	c.prusik("replace --force -f", c.file("three.yaml", three.Manifest()))
	c.prusik("reconcile cluster --yes")
	c.wantWhole(oldVersion, oldVersion)
	if voters := must(c.files.Report(fleet.Instance{ID: c.instances(seat)[0].ID, ControlPlane: true}).Read(t.Context())).Etcd[0].Voters; len(voters) != 3 {
		t.Errorf("the voters are %v", voters)
	}
}

func (c *cluster) newestBackup() string {
	c.Helper()
	var backups []control.Backup
	check(json.Unmarshal([]byte(c.prusik("get backups -o json")), &backups))
	return backups[len(backups)-1].ID
}

func TestRestoreAfterEveryVolumeIsDestroyed(t *testing.T) {
	c := create(t, withControlPlanes(3))
	c.eventually("the scheduled backup", func() bool { return len(must(c.files.BackupIDs(t.Context()))) > 0 })
	c.startWrites()
	saved := c.wantWhole(oldVersion, oldVersion).Acknowledged
	c.prusik("delete instance --yes --soak 0s", c.instances("nodes")[0].ID) // any roll begins with a backup
	backup := c.newestBackup()

	seats := slices.DeleteFunc(c.instances(""), func(i instance) bool { return i.InstanceGroup == "nodes" })
	for _, volume := range c.volumes() {
		check(os.Rename(volume, filepath.Join(c.Dir, filepath.Base(volume))))
	}
	for _, i := range seats {
		pullPlug(i)
	}
	c.replaced(seats...)
	c.prusik("update cluster --yes")
	c.wantText(c.exits(exitFailed, "validate cluster --wait 5s"), "does not exist")
	if volumes := c.volumes(); len(volumes) > 0 {
		t.Fatalf("missing data has led to empty volumes: %v", volumes)
	}

	c.wantText(c.prusik("restore cluster --backup", backup), "Later writes are lost", "Must specify --yes")
	c.prusik("restore cluster --yes --backup", backup)
	c.wantWholeSoon(oldVersion, oldVersion)
	c.wantKept(saved)
	c.deploy("web", harness.Web, 3)
	c.wantWorkingPods()
}

func TestRestoreReturnsToTheOlderMinor(t *testing.T) {
	c := create(t, tiny(oldVersion))
	c.kubectl("create", "configmap", "before")
	c.stageUpgrade(newVersion)
	c.prusik("rolling-update cluster --yes --soak 0s")
	c.kubectl("create", "configmap", "after")

	c.wantText(c.prusik("restore cluster --yes --backup", c.state().Roll.ID), "return to Kubernetes "+oldVersion, "present data is saved")
	c.wantWholeSoon(oldVersion, oldVersion)
	if maps := c.kubectl("get", "configmaps"); !strings.Contains(maps, "before") || strings.Contains(maps, "after") {
		t.Errorf("want the ConfigMap from before the backup alone:\n%s", maps)
	}
	c.wantText(c.prusik("update cluster"), "No changes need to be applied")
}

func TestFailedCreateIsCuredOrDeleted(t *testing.T) {
	shape := tiny(oldVersion)
	failing := func(t *testing.T) *cluster {
		c := register(t, shape.Name, shape.Manifest(), "")
		c.useImage(seat, "exit 1")
		c.prusik("update cluster --yes")
		c.wantText(c.exits(exitFailed, "validate cluster --wait 3s"), "fails its reachability check")
		return c
	}
	t.Run("deleted", func(t *testing.T) {
		c := failing(t)
		check(syscall.Kill(c.daemon(c.state().UID), syscall.SIGKILL))
	})
	t.Run("cured", func(t *testing.T) {
		c := failing(t)
		c.prusik("edit ig --unset spec.image", seat)
		c.prusik("update cluster --yes")
		c.wantText(c.exits(exitFailed, "rolling-update cluster --yes"), "--cloudonly")
		c.prusik("rolling-update cluster --yes --cloudonly")
		c.boot()
		c.wantWholeSoon(oldVersion, oldVersion)
	})
}
