package cluster

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/prusik-k8s/prusik/internal/blob/blobtest"
)

func TestAFullDiskLeavesTheKubeconfigAsItWas(t *testing.T) {
	const theirs = "clusters: [{name: theirs, cluster: {server: 'https://theirs.example.com'}}]\n"
	dir, fill := blobtest.SmallDisk(t)
	if err := errors.Join(os.WriteFile(dir+"/real", []byte(theirs), 0o600), os.Symlink("real", dir+"/config")); err != nil {
		t.Fatal(err)
	}
	export := func(file string) error {
		paths := pathOptions(dir + file)
		config, err := paths.GetStartingConfig()
		if err != nil {
			return err
		}
		config.Clusters["ours"] = &api.Cluster{CertificateAuthorityData: make([]byte, 3*os.Getpagesize())}
		return saveKubeconfig(paths, config)
	}
	for spare := range 3 { // no room for the copy, and then none for the new content
		fill(spare)
		for _, file := range []string{"/config", "/new"} {
			if err := export(file); !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "as it was") {
				t.Errorf("%s with %d pages free: %v", file, spare, err)
			}
		}
		text, _ := os.ReadFile(dir + "/config")
		if left, _ := os.ReadDir(dir); string(text) != theirs || fmt.Sprint(left) != "[L config - filler - real]" {
			t.Fatalf("with %d pages free, the folder has %v and the file is %.80q", spare, left, text)
		}
	}
	fill(20)
	err := export("/config")
	if text, _ := os.ReadFile(dir + "/real"); err != nil || !strings.Contains(string(text), "ours") || !strings.Contains(string(text), "theirs.example.com") {
		t.Errorf("with room, got error %v and %.80q", err, text)
	}
}
