package aws_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// The operator's cache keeps a file that the mirror has lost, and a new instance would not get it.
func TestAssetsAreListedAndMustStayReachable(t *testing.T) {
	const content, kubelet = "#!/bin/sh\n", "/release/v1.33.9/bin/linux/amd64/kubelet"
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	var lost, fetched atomic.Bool
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case lost.Load() && r.URL.Path == kubelet:
			http.NotFound(w, r)
		case strings.HasSuffix(r.URL.Path, ".sha256"):
			fmt.Fprint(w, sum)
		default:
			fetched.Store(true)
			fmt.Fprint(w, content)
		}
	}))
	defer mirror.Close()
	a := newAccount(t, fixture("public"))
	a.useStandIns(oldVersion)
	a.run("create", "-f", a.file)
	a.run("edit", "cluster", "--set", "spec.kubernetesVersion=1.33.9", "--set", "spec.assets.fileRepository="+mirror.URL)

	row := "https://dl.k8s.io" + kubelet + " " + mirror.URL + kubelet + " " + sum
	if table := strings.Join(strings.Fields(a.run("get", "assets")), " "); !strings.Contains(table, row) {
		t.Errorf("the assets are %s", table)
	}
	if fetched.Load() {
		t.Error("to list the assets, one was downloaded")
	}
	a.run("check", "cluster")
	lost.Store(true)
	if output, err := a.Prusik(t.Context(), "update", "cluster", "--yes"); err == nil || !strings.Contains(output, "ERROR asset-unavailable") || !strings.Contains(output, "404") {
		t.Errorf("with the kubelet gone from the mirror: %v\n%s", err, output)
	}
}
