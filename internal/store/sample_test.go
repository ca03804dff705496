package store

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/release"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/sim"
)

const sampleName = "shop.k8s.local"

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// writeSample writes the store of a cluster that was upgraded by one minor, with a file of every kind.
// The journal is the simulator's, the keys are new, and text stands in for the snapshot and the programs.
func writeSample(t *testing.T, dir string) {
	journal := sim.Run(sim.Scenario{Seats: 1, Workers: []sim.Workers{{Size: 2}}, Change: sim.Minor, Platform: sim.Local()}, nil).Journal
	if err := os.RemoveAll(dir); err != nil || !journal.Over() {
		t.Fatalf("the roll is %q, with error %v", journal.Outcome, err)
	}
	ctx, now := t.Context(), journal.Started
	s := sure(Open(ctx, "file://"+dir))
	c := s.Cluster(sampleName)
	w := sure(c.Lock(ctx, "update cluster", nil))
	if err := errors.Join(w.Keys.Complete(), w.Keys.BeginRotation([]string{pki.ServiceAccount})); err != nil {
		t.Fatal(err)
	}
	secrets := map[string][]byte{revision.DockerConfig: []byte(`{"auths": {}}`)}
	from, _ := sampleRevision(journal.Goal.From.Version, w.Keys, secrets, now)
	to, set := sampleRevision(journal.Goal.To.Version, w.Keys, secrets, now)
	journal.ID, journal.Goal.From.Revision, journal.Goal.To.Revision = now.UTC().Format(control.BackupTimeLayout)+"-test", from.Revision.ID(), to.Revision.ID()

	members := []control.Member{{Name: "etcd-a-0", Group: to.Revision.Groups[0].Name, Volume: "etcd-a", Role: control.Voter, Serve: true}}
	w.State = State{
		UID: "sample", Proven: to.Revision.ID(), Staged: to.Revision.ID(), AppliedBy: "test", Founded: true, Roll: &journal,
		Orders:     control.Orders{Seq: 9, Origin: control.Origin{Token: "sample", Founders: members}, Members: members, KubeletCeiling: to.Revision.Version.Minor, Addons: to.Revision.Addons},
		Waivers:    []finding.Waiver{{Code: finding.PodUnmanaged, Subject: "default/a", Message: "it has no controller", By: "test", At: now}},
		Postmortem: finding.List{finding.BootFailed.Of("i-3", "it stopped").Seen("kernel panic")},
	}
	var snapshot bytes.Buffer
	packer := gzip.NewWriter(&snapshot)
	errs := []error{second(packer.Write([]byte("a snapshot"))), packer.Close()}
	view := control.EtcdView{Seq: 9, Healthy: true, Leader: true, Term: 3, Voters: []string{"etcd-a"}}
	errs = append(errs,
		s.PutManifest(ctx, set, blob.Absent), c.Keys().Create(ctx, w.Keys), c.Secrets().Create(ctx, secrets),
		c.PutBundle(ctx, from), c.PutBundle(ctx, to), w.Save(ctx), c.Rollout(journal.ID).Create(ctx, journal),
		c.Founded(members[0].Name, control.EtcdClusters[0]).Create(ctx, now),
		second(blob.Write(ctx, c.Bucket, AssetKey(sampleAsset("prusik-node", "").SHA256), []byte("prusik-node"), blob.Absent)),
		second(blob.Write(ctx, c.Bucket, SnapshotKey(journal.ID), snapshot.Bytes(), blob.Absent)),
		c.Backup(journal.ID).Create(ctx, control.Backup{
			ID: journal.ID, Taken: now, KubernetesVersion: from.Revision.Version.String(), EtcdVersion: "3.7.4", Revision: from.Revision.ID(), Keys: 1, Bytes: int64(snapshot.Len()),
		}),
		c.Report(fleet.Instance{ID: "i-2", ControlPlane: true}).Create(ctx, control.Report{
			Beat: now.UnixNano(), Joined: true, Expires: now, Pulse: time.Second, ClusterDNS: true, Etcd: [...]control.EtcdView{view, view},
			API: control.APIStatus{Seq: 9, Running: true, Serving: true}, Snapshot: control.Result{ID: journal.ID}, Addons: control.Result{ID: to.Revision.Addons},
		}),
		c.Report(fleet.Instance{ID: "i-1"}).Create(ctx, control.Report{Beat: now.UnixNano(), Tested: true, Faults: []control.Fault{{Code: finding.KubeletFailing, Text: "kubelet: exit status 1"}}}),
		c.Logs(fleet.Instance{ID: "i-1"}).Create(ctx, control.Logs{Saved: now, Tails: map[string]string{"kubelet": "unknown flag\n"}}),
	)
	w.Unlock(ctx)
	// A real holder would name the machine that wrote the sample.
	holder := &Holder{ID: "sample", Who: "test", Operation: "update cluster", Since: now, PID: 1, PIDScope: "another machine"}
	errs = append(errs, second(Doc[leaseFile]{c.Bucket, leaseKey}.Put(ctx, leaseFile{Epoch: w.epoch, Holder: holder, Renewals: 1}, blob.Any)))
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func second[T any](_ T, err error) error { return err }

func sampleRevision(version release.Version, keys pki.Keyring, secrets map[string][]byte, now time.Time) (revision.Bundle, *manifest.Set) {
	objects := sure(manifest.Generate(manifest.Options{Name: sampleName, KubernetesVersion: version.String()}))
	objects.Groups[1] = sure(objects.Groups[1].Edit([]string{
		"spec.nodeLabels.tier=web", "spec.taints=tier=web:NoSchedule", "spec.rollingUpdate.maxSurge=50%", "spec.sysctlParameters=vm.swappiness=1",
		"spec.fileAssets=[{name: motd, content: hello}]", "spec.hooks=[{name: greet, execContainer: {image: busybox, command: [echo]}}]",
	}, nil))
	set := sure(manifest.Merge(nil, objects, manifest.Create, now))[sampleName]
	software := revision.Software{
		Agent: sampleAsset("prusik-node", ""), Kubernetes: map[string]asset.Asset{},
		Runtime: revision.Runtime{Containerd: sampleAsset(asset.Containerd, ""), Runc: sampleAsset(asset.Runc, ""), CNI: sampleAsset(asset.CNIPlugins, ""), Images: sampleAsset("images", "")},
	}
	for name := range strings.FieldsSeq("kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy") {
		software.Kubernetes[name] = sampleAsset(name, version.String())
	}
	in := revision.Inputs{
		Version: version, Trust: sure(keys.Trust()), Secrets: secrets,
		Machines: map[string]revision.Machine{}, Software: map[string]revision.Software{"amd64": software},
	}
	for _, g := range set.Groups {
		in.Machines[g.Name()] = revision.Machine{Type: g.Spec.MachineType, Arch: "amd64"}
	}
	// What only a cluster on AWS has.
	in.Machines[set.Groups[1].Name()] = revision.Machine{Type: "t3.medium", Arch: "amd64", EC2: &revision.EC2{
		ImageID: "ami-1", Root: revision.EBS{Device: "/dev/sda1", Size: 128, Type: "gp3", IOPS: 3000, Throughput: 125, Encrypted: true},
		Mix: &revision.Mix{Types: []string{"t3.medium"}, OnDemandBase: 1}, Profile: "nodes", HTTPTokens: "required", HopLimit: 1, Tags: map[string]string{"team": "shop"},
	}}
	return sure(revision.Build(set, in)), set
}

func sampleAsset(name, version string) asset.Asset {
	return asset.Asset{Name: name, Version: version, Arch: "amd64", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(name+version)))}
}
