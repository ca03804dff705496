// Package boot writes the user data that starts an instance's agent. It holds no secret.
package boot

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/netip"
	"net/textproto"
	"net/url"
	"strings"
	"unicode"

	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/store"
)

// ConfigFile is where the user data leaves the Config.
const ConfigFile = "/etc/prusik/boot.json"

// limit is EC2's, on the bytes before they are encoded in base64.
const limit = 16 << 10

// Config is what an agent must know before it can read its revision.
type Config struct {
	Cluster string `json:"cluster"`
	UID     string `json:"uid"`
	Region  string `json:"region"`
	// Store is the state store's URL, and StoreRegion its bucket's region.
	Store       string `json:"store"`
	StoreRegion string `json:"storeRegion"`
	// Balancer has the private addresses of the API's load balancer, if there is one.
	Balancer []netip.Addr `json:"balancer,omitempty"`
	// Zone is the hosted zone in which control-plane agents publish the API's internal name, if any.
	// They also publish PublicName there, if it is set because no load balancer has that name.
	Zone       string `json:"zone,omitempty"`
	PublicName string `json:"publicName,omitempty"`
	// PodsInVPC says that pods take addresses of the instance's interfaces, which limits their number.
	PodsInVPC bool `json:"podsInVPC,omitempty"`
}

//go:embed install.sh
var install string

// UserData returns a gzipped multipart message for cloud-init: the agent's installer, and the manifest's own parts.
// The same arguments give the same bytes.
func UserData(c Config, node revision.Node) ([]byte, error) {
	parts := node.UserData
	if !node.Bastion {
		script, err := installer(c, node)
		if err != nil {
			return nil, err
		}
		parts = append([]revision.UserData{{Name: "prusik.sh", Type: "text/x-shellscript", Content: script}}, parts...)
	}
	if len(parts) == 0 {
		return nil, nil
	}
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	message := multipart.NewWriter(packer)
	// The parts are in the revision, so none of them can hold its hash.
	errs := []error{message.SetBoundary("prusik-" + node.ID())}
	fmt.Fprintf(packer, "Content-Type: multipart/mixed; boundary=%q\r\nMIME-Version: 1.0\r\n\r\n", message.Boundary())
	for _, part := range parts {
		errs = append(errs, addPart(message, part))
	}
	if err := errors.Join(append(errs, message.Close(), packer.Close())...); err != nil {
		return nil, err
	}
	if packed.Len() > limit {
		return nil, fmt.Errorf("the user data takes %d bytes compressed and EC2 allows %d: move some of additionalUserData to fileAssets", packed.Len(), limit)
	}
	return packed.Bytes(), nil
}

// addPart encodes what is not ASCII, which Python's email package, and so cloud-init, would garble.
func addPart(message *multipart.Writer, part revision.UserData) error {
	header := textproto.MIMEHeader{
		"Content-Type":        {mime.FormatMediaType(part.Type, map[string]string{"charset": "utf-8"})},
		"Content-Disposition": {mime.FormatMediaType("attachment", map[string]string{"filename": part.Name})},
	}
	content := []byte(part.Content)
	if strings.ContainsFunc(part.Content, func(r rune) bool { return r > unicode.MaxASCII }) {
		var encoded bytes.Buffer
		encoder := quotedprintable.NewWriter(&encoded)
		encoder.Binary = true // or lines would end in CRLF
		if _, err := encoder.Write(content); err != nil {
			return err
		}
		if err := encoder.Close(); err != nil {
			return err
		}
		header.Set("Content-Transfer-Encoding", "quoted-printable")
		content = encoded.Bytes()
	}
	body, err := message.CreatePart(header)
	if err == nil {
		_, err = body.Write(content)
	}
	return err
}

func installer(c Config, node revision.Node) (string, error) {
	bucket, prefix, ok := store.S3Location(c.Store, c.Cluster)
	if !ok {
		return "", fmt.Errorf("instances on AWS cannot read state store %s: use s3://BUCKET", c.Store)
	}
	config, err := json.Marshal(c)
	if err != nil {
		return "", err
	}
	var script strings.Builder
	script.WriteString("#!/bin/bash\n")
	for _, variable := range [][2]string{
		{"config", string(config)}, {"region", c.StoreRegion}, {"bucket", bucket},
		{"key", escapeKey(prefix + store.AssetKey(node.Agent.SHA256))}, {"sha256", node.Agent.SHA256},
	} {
		fmt.Fprintf(&script, "%s='%s'\n", variable[0], strings.ReplaceAll(variable[1], "'", `'\''`))
	}
	return script.String() + install, nil
}

// escapeKey encodes a key as Signature Version 4 wants it.
func escapeKey(key string) string {
	return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(key))
}
