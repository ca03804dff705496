// Package machine makes a local instance out of namespaces and a cgroup.
// It isolates instances well enough for tests, and is no security boundary.
package machine

import (
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/prusik-k8s/prusik/internal/provider/local/api"
)

// Spec describes an instance to its first process.
type Spec struct {
	Name    string
	Address netip.Addr
	Gateway netip.Addr
	// Disk is an empty folder for the root file system, and Image a folder to lay over it, or "".
	Disk, Image string
	Mounts      []Mount
	// Service is the command that the instance keeps running.
	Service []string
}

// Mount shows a folder of the host inside the instance.
type Mount struct {
	Source, Target string
	ReadOnly       bool
}

// Machine is an instance, from outside.
type Machine struct {
	cmd *exec.Cmd
	// power carries the spec. When it closes, as it does if this process dies, the instance ends.
	power  io.WriteCloser
	status *os.File
}

// bootFailed is all that is ever written to the status pipe.
const bootFailed = "failed"

// shareOfCPUs is the variable that keeps each of an instance's programs to half the host. Dozens of them share it,
// and each would otherwise wake a thread for every CPU: on two, that is a fifth of all the work of a roll.
func shareOfCPUs() string { return fmt.Sprint("GOMAXPROCS=", max(runtime.GOMAXPROCS(0)/2, 1)) }

// Create starts a first process in new namespaces. It waits for Boot, so that it can be
// given its cgroup and its network first.
func Create(console *os.File) (*Machine, error) {
	status, statusWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer statusWriter.Close()
	cmd := exec.Command("/proc/self/exe", "init")
	cmd.Args[0] = "prusik-node"
	cmd.Env = []string{"PATH=" + api.Path, "PRUSIK_OFFLINE=1", shareOfCPUs()}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = console, console, []*os.File{statusWriter}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Setsid:     true,
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
	}
	power, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = status.Close()
		return nil, fmt.Errorf("making namespaces: %w", err)
	}
	return &Machine{cmd: cmd, power: power, status: status}, nil
}

// PID is that of the first process. When it ends, every process and mount of the instance goes with it.
func (m *Machine) PID() int { return m.cmd.Process.Pid }

// Boot lets the instance run.
func (m *Machine) Boot(spec Spec) error { return json.NewEncoder(m.power).Encode(spec) }

// BootFailed waits for the boot to end, and reports whether it failed.
func (m *Machine) BootFailed() bool {
	defer m.status.Close()
	status, _ := io.ReadAll(m.status)
	return string(status) == bootFailed
}

// Kill pulls the plug.
func (m *Machine) Kill() { _ = m.cmd.Process.Kill() }

// Wait returns once the instance has ended.
func (m *Machine) Wait() { _ = m.cmd.Wait() }
