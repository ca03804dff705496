package rig

import (
	"bytes"
	"compress/gzip"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"mime"
	"mime/multipart"
	"net/mail"
	"os"
	"path/filepath"
)

// Where every machine finds the rig: on an address of its own loopback device that a guest can reach too.
// It is from a range that is kept for documentation.
const (
	servicesAddress = "192.0.2.1"
	endpointPort    = 4566
	metadataPort    = 4567
	registryPort    = 4568
)

// programs stand in for those of a real image that need a real machine.
//
//go:embed image
var programs embed.FS

// writeImage fills a folder with what an instance has on its disk when it boots.
func (r *Rig) writeImage(dir string, i *instance) error {
	files, err := scripts(i.UserData)
	if err != nil {
		return fmt.Errorf("reading the user data: %w", err)
	}
	err = fs.WalkDir(programs, "image", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := programs.ReadFile(path)
		files[path[len("image"):]] = string(text)
		return err
	})
	files["/etc/resolv.conf"] = fmt.Sprintf("nameserver %s\n", i.resolver())
	maps.Copy(files, awayFromAWS())
	if script, ok := r.bootScripts.Load(i.Image); ok {
		files["/etc/rc.local"] = fmt.Sprintf("#!/bin/sh\n%s\n", script)
	}
	return errors.Join(err, writeFiles(dir, files))
}

// awayFromAWS returns the files that send a machine to the rig's services, for AWS, its metadata and its images.
func awayFromAWS() map[string]string {
	files := map[string]string{
		"/etc/environment": fmt.Sprintf("AWS_ENDPOINT_URL=http://%s:%d\nAWS_EC2_METADATA_SERVICE_ENDPOINT=http://%[1]s:%[3]d\nPRUSIK_OFFLINE=1\n", servicesAddress, endpointPort, metadataPort),
	}
	for _, registry := range []string{"registry.k8s.io", "public.ecr.aws"} {
		files["/etc/containerd/certs.d/"+registry+"/hosts.toml"] = fmt.Sprintf("[host.\"http://%s:%d\"]\n", servicesAddress, registryPort)
	}
	return files
}

func writeFiles(dir string, files map[string]string) (err error) {
	for path, text := range files {
		path = filepath.Join(dir, path)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755))
	}
	return err
}

// scripts returns the shell scripts of gzipped multipart user data, by the paths that cloud-init gives them.
func scripts(userData []byte) (map[string]string, error) {
	text, err := gzip.NewReader(bytes.NewReader(userData))
	if err != nil {
		return nil, err
	}
	message, err := mail.ReadMessage(text)
	if err != nil {
		return nil, err
	}
	_, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	if err != nil {
		return nil, err
	}
	found := map[string]string{}
	for parts := multipart.NewReader(message.Body, parameters["boundary"]); ; {
		part, err := parts.NextPart()
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		if err != nil {
			return nil, err
		}
		script, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		if kind, _, _ := mime.ParseMediaType(part.Header.Get("Content-Type")); kind == "text/x-shellscript" {
			found["/var/lib/cloud/instance/scripts/"+part.FileName()] = string(script)
		}
	}
}
