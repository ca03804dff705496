// Package harness drives the prusik binary against a throwaway local cluster, as a user would.
// The demo and the end-to-end tests share it.
package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Sandbox keeps a cluster's store, kubeconfig and disks in one folder, away from the user's own.
type Sandbox struct {
	// Binary is the path of prusik.
	Binary string
	Dir    string
	// Cluster is the name that commands get when they are given none.
	Cluster string
	// Store is the state store's URL, and by default a folder in Dir.
	Store string
	// Echo, if set, also gets the output of commands.
	Echo io.Writer
}

// Kubeconfig is the file that prusik exports to.
func (s Sandbox) Kubeconfig() string { return filepath.Join(s.Dir, "kubeconfig") }

// LocalDir is where the local provider keeps disks, volumes and logs.
func (s Sandbox) LocalDir() string { return filepath.Join(s.Dir, "local") }

// StoreURL returns the state store.
func (s Sandbox) StoreURL() string { return cmp.Or(s.Store, "file://"+filepath.Join(s.Dir, "state")) }

// Command returns a prusik command that has not been started.
func (s Sandbox) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.Binary, args...)
	cmd.Env = append(os.Environ(), "PRUSIK_OFFLINE=1", "AWS_EC2_METADATA_DISABLED=true", "KOPS_CLUSTER_NAME="+s.Cluster,
		"PRUSIK_STATE_STORE="+s.StoreURL(), "PRUSIK_LOCAL_DIR="+s.LocalDir(), "KUBECONFIG="+s.Kubeconfig())
	return cmd
}

// Prusik runs a command and returns all that it printed. The error also quotes that, unless it was echoed.
func (s Sandbox) Prusik(ctx context.Context, args ...string) (string, error) {
	var output bytes.Buffer
	cmd := s.Command(ctx, args...)
	cmd.Stdout = &output
	if s.Echo != nil {
		cmd.Stdout = io.MultiWriter(&output, s.Echo)
	}
	cmd.Stderr = cmd.Stdout
	err := cmd.Run()
	switch {
	case err == nil:
	case s.Echo != nil:
		err = fmt.Errorf("prusik %s: %w", strings.Join(args, " "), err)
	default:
		err = fmt.Errorf("prusik %s: %w\n%s", strings.Join(args, " "), err, &output)
	}
	return output.String(), err
}

// Admin returns the exported admin credential.
func (s Sandbox) Admin() (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", s.Kubeconfig())
	if err == nil {
		config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	}
	return config, err
}

// ExitStatus returns the status of the command that gave err.
func ExitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	if err != nil {
		return -1
	}
	return 0
}
