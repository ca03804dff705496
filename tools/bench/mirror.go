package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// benchChannel leads from the manifests' 1.34 to 1.35, on the same image.
const benchChannel = `spec:
  images:
  - {name: ` + benchImage + `, providerID: aws, architectureID: amd64, kubernetesVersion: ">=1.34.0"}
  kubernetesVersions:
  - {range: ">=1.35.0", recommendedVersion: 1.35.1}
  - {range: ">=1.34.0", recommendedVersion: 1.34.3}
  kopsVersions:
  - {range: ">=1.35.0-alpha.1", kubernetesVersion: 1.35.1}
`

// mirror serves the channel, the add-ons' releases in PRUSIK_ADDON_MIRROR, and a tiny stand-in
// for every program, since nothing boots on the emulator.
type mirror struct {
	*httptest.Server
	addons string
}

func startMirror() *mirror {
	m := &mirror{addons: os.Getenv("PRUSIK_ADDON_MIRROR")}
	m.Server = httptest.NewServer(m)
	return m
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect || r.URL.IsAbs() {
		http.Error(w, "nothing beyond loopback is reached", http.StatusForbidden)
		return
	}
	time.Sleep(awsLatency)
	file := strings.TrimPrefix(path.Clean(r.URL.Path), "/files")
	content, err := os.ReadFile(filepath.Join(m.addons, file))
	switch suffix := path.Ext(file); {
	case file == "/stable":
		content = []byte(benchChannel)
	case m.addons != "" && err == nil:
	case path.Base(file) == "runc.sha256sum":
		content = fmt.Appendf(nil, "%x  runc.amd64\n", sha256.Sum256(standIn(path.Dir(file)+"/runc.amd64")))
	case suffix == ".sha256" || suffix == ".sha256sum":
		content = fmt.Appendf(nil, "%x\n", sha256.Sum256(standIn(strings.TrimSuffix(file, suffix))))
	default:
		content = standIn(file)
	}
	_, _ = w.Write(content) // The client may have gone.
}

// standIn returns a program that does nothing, in an archive if the file is one.
func standIn(file string) []byte {
	program := []byte("#!/bin/sh\n# " + file + "\n")
	if !strings.HasSuffix(file, "gz") {
		return program
	}
	var packed bytes.Buffer // Writes to it cannot fail.
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	name, _, _ := strings.Cut(path.Base(file), "_")
	_ = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(program))})
	_, _ = archive.Write(program)
	_, _ = archive.Close(), compressed.Close()
	return packed.Bytes()
}
