package main

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"golang.org/x/crypto/ssh"
)

const (
	benchCluster = "bench.example.com"
	benchImage   = "099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-20260218"
	// manifestFile is where commands find the manifest, in their working folder.
	manifestFile = "cluster.yaml"
)

// awsShape is a private cluster in three zones, with a bastion and three control-plane groups.
type awsShape struct{ Groups, Size int }

// The addresses of the store and the mirror are placeholders, and the same as in the baseline's manifests.
var awsManifest = template.Must(template.New("").Parse(`
{{- define "group" -}}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  labels: {kops.k8s.io/cluster: ` + benchCluster + `}
  name: {{.Name}}
spec: {role: {{.Role}}, image: ` + benchImage + `, machineType: t3.medium, minSize: {{.Size}}, maxSize: {{.Size}}, subnets: [{{.Subnets}}]}
{{end -}}
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata: {name: ` + benchCluster + `}
spec:
  cloudProvider: aws
  kubernetesVersion: 1.34.3
  configBase: s3://bench-state/` + benchCluster + `
  channel: http://127.0.0.1:8080/stable
  assets: {fileRepository: "http://127.0.0.1:8080/files"}
  api: {loadBalancer: {class: Network, type: Public}}
  topology: {dns: {type: None}}
  authorization: {rbac: {}}
  kubernetesApiAccess: [0.0.0.0/0]
  sshAccess: [0.0.0.0/0]
  networking: { {{- .Network}}: {}}
  networkCIDR: 172.20.0.0/16
  nonMasqueradeCIDR: 100.64.0.0/10
  subnets:
{{- range $n, $zone := .Zones}}
  - {name: {{$zone}}, zone: {{$zone}}, type: Private, cidr: 172.20.{{index $.Private $n}}.0/18}
  - {name: utility-{{$zone}}, zone: {{$zone}}, type: Utility, cidr: 172.20.{{$n}}.0/24}
{{- end}}
  etcdClusters:
{{- range .Etcd}}
  - name: {{.}}
    etcdMembers: [{{range $.Zones}}{name: {{.}}, instanceGroup: control-plane-{{.}}}, {{end}}]
{{- end}}
{{range .Groups}}{{template "group" .}}{{end -}}
---
apiVersion: kops.k8s.io/v1alpha2
kind: SSHCredential
metadata:
  labels: {kops.k8s.io/cluster: ` + benchCluster + `}
  name: admin
spec:
  publicKey: {{.Key}}`))

// manifest has Cilium if the mirror has the add-ons' releases, and else no pod network.
func (s awsShape) manifest(m *mirror) (string, error) {
	type group struct {
		Name, Role, Subnets string
		Size                int
	}
	zones := []string{"us-east-1a", "us-east-1b", "us-east-1c"}
	everywhere := strings.Join(zones, ", ")
	groups := []group{{"bastions", "Bastion", everywhere, 1}}
	for _, zone := range zones {
		groups = append(groups, group{"control-plane-" + zone, "Master", zone, 1})
	}
	for n := range s.Groups {
		groups = append(groups, group{fmt.Sprint("nodes-", n+1), "Node", everywhere, s.Size})
	}
	network := "cilium"
	if m.addons == "" {
		network = "cni"
	}
	private, err := rsa.GenerateKey(rand.Reader, 2048) // moto misreads the fingerprint of other kinds.
	if err != nil {
		return "", err
	}
	key, err := ssh.NewPublicKey(&private.PublicKey)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = awsManifest.Execute(&text, map[string]any{
		"Zones": zones, "Private": []int{64, 128, 192}, "Etcd": []string{"main", "events"},
		"Network": network, "Groups": groups, "Key": string(ssh.MarshalAuthorizedKey(key)),
	})
	return text.String(), err
}

// generate writes manifestFile for a shape, and returns its text.
func (e *emulator) generate(s awsShape) (string, error) {
	text, err := s.manifest(e.mirror)
	if err != nil {
		return "", err
	}
	return e.writeManifest(text)
}

func (e *emulator) writeManifest(text string) (string, error) {
	text = strings.NewReplacer("http://127.0.0.1:8080", e.mirror.URL, "s3://bench-state", e.store()).Replace(text)
	return text, os.WriteFile(filepath.Join(e.dir, manifestFile), []byte(text), 0o600)
}

// useBaseline writes manifestFile from the baseline's own file if it can, and says what it took.
func (e *emulator) useBaseline(name string, like awsShape) (source string, err error) {
	corpus := os.Getenv("PRUSIK_CORPUS")
	switch {
	case e.mirror.addons == "":
		source = "generated in the baseline's shape, but without Cilium, whose chart needs PRUSIK_ADDON_MIRROR"
	case corpus == "":
		source = "generated in the baseline's shape"
	default:
		text, err := os.ReadFile(filepath.Join(corpus, "manifests", "bench", name+".yaml"))
		if err == nil {
			_, err = e.writeManifest(string(text))
		}
		return "the baseline's own file, from PRUSIK_CORPUS", err
	}
	_, err = e.generate(like)
	return source, err
}
