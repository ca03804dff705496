package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/harness"
	"github.com/prusik-k8s/prusik/internal/kube"
)

// measureRecovery times what an operator runs when something is wrong, on a new cluster and on one with more nodes and data.
func measureRecovery(ctx context.Context, p programs) error {
	t := newTable("Real local nodes. Single runs.", "WORKERS", "DATA", "CHECK", "DOCTOR", "LOGS", "DUMP", "DELETE A WORKER", "THE CONTROL PLANE", "RESTORE")
	for _, size := range []struct{ workers, mib int }{{2, 0}, {10, 200}} {
		err := p.onCluster(ctx, localShape(1, size.workers), func(box harness.Sandbox, _ time.Duration) error {
			if err := fill(ctx, box, size.mib); err != nil {
				return fmt.Errorf("filling etcd: %w", err)
			}
			cells, err := timeRecovery(ctx, box)
			t.add(append([]string{fmt.Sprint(size.workers), fmt.Sprintf("%d MiB", size.mib)}, cells...)...)
			return err
		})
		if err != nil {
			return err
		}
	}
	return t.print()
}

func timeRecovery(ctx context.Context, box harness.Sandbox) (cells []string, err error) {
	instances, err := listInstances(ctx, box)
	if err != nil {
		return nil, err
	}
	var worker, controlPlane string
	for _, i := range instances {
		if i.InstanceGroup == "nodes" {
			worker = i.ID
		} else {
			controlPlane = i.ID
		}
	}
	// A roll begins with a backup, and so gives the restore one that has the data.
	for _, command := range []string{
		"check cluster --kubernetes-version " + newVersion, "doctor cluster", "logs " + worker + " kubelet", "toolbox dump --dir " + box.Dir,
		"delete instance --yes " + worker, "delete instance --yes " + controlPlane,
	} {
		took, err := box.Time(ctx, command)
		if err != nil {
			return nil, err
		}
		cells = append(cells, duration(took))
	}
	var backups []control.Backup
	output, err := box.Prusik(ctx, "get", "backups", "-o", "json")
	if err == nil {
		err = json.Unmarshal([]byte(output), &backups)
	}
	if err != nil {
		return nil, err
	}
	took, err := box.Time(ctx, "restore cluster --yes --backup "+backups[len(backups)-1].ID, "validate cluster --wait 5m")
	return append(cells, duration(took)), err
}

// fill stores ConfigMaps that do not compress.
func fill(ctx context.Context, box harness.Sandbox, mib int) error {
	const size = 64 << 10
	admin, err := box.Admin()
	if err != nil {
		return err
	}
	client, err := kube.New(admin)
	if err != nil {
		return err
	}
	writes, ctx := errgroup.WithContext(ctx)
	writes.SetLimit(16)
	for range mib << 20 / size {
		writes.Go(func() error {
			ballast := &v1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "ballast-"}, BinaryData: map[string][]byte{"noise": make([]byte, size)}}
			rand.Read(ballast.BinaryData["noise"])
			_, err := client.Core.ConfigMaps(metav1.NamespaceDefault).Create(ctx, ballast, metav1.CreateOptions{})
			return err
		})
	}
	return writes.Wait()
}

// measureRehearsal times rehearsals of clusters that never run themselves.
func measureRehearsal(ctx context.Context, p programs) error {
	small, large := localShape(1, 2), localShape(5, 100)
	for n := range 199 {
		large.Workers[fmt.Sprint("nodes-", n)] = 25
	}
	t := newTable("Rehearsals of a minor upgrade, on a twin of real local nodes. Single runs.", "CONTROL PLANE", "WORKER GROUPS", "REHEARSE")
	for _, shape := range []harness.Shape{small, large} {
		err := harness.Sandbox{Binary: p.prusik, Cluster: shape.Name}.Throwaway(ctx, shape.Manifest(), func(box harness.Sandbox) error {
			took, err := box.Time(ctx, "rehearse --kubernetes-version "+newVersion+" -f "+box.ManifestFile())
			t.add(fmt.Sprint(shape.ControlPlanes), fmt.Sprint(len(shape.Workers)), duration(took))
			return err
		})
		if err != nil {
			return err
		}
	}
	return t.print()
}
