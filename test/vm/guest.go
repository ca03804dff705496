package vm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// patience is for one step of a guest, which is some fifty times slower than its host.
const patience = time.Hour

// Command returns the command line of the guest that was installed in dir. Its console is the standard output.
//
// With no tap device it has no network, and so need not keep the host's time. Its clock then counts instructions:
// to a whole cluster in it, the machine seems fast enough to meet Kubernetes's timeouts.
func Command(dir, tap string) []string {
	command := []string{
		"/usr/bin/qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "4G",
		"-nodefaults", "-display", "none", "-serial", "file:/dev/stdout", "-device", "virtio-rng",
		"-kernel", dir + "/vmlinuz", "-initrd", dir + "/initrd.img", "-append", "root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 mitigations=off",
		"-drive", "if=virtio,format=raw,cache=unsafe,file=" + dir + "/root.img",
		"-drive", "if=virtio,format=raw,cache=unsafe,file=" + dir + "/blank.img",
		"-chardev", "socket,id=shell,server=on,path=" + dir + "/shell", "-device", "virtio-serial", "-device", "virtserialport,chardev=shell,name=shell",
	}
	if tap == "" {
		return append(command, "-icount", "0", "-rtc", "clock=vm")
	}
	return append(command, "-nic", "tap,model=virtio-net-pci,script=no,ifname="+tap)
}

// Shell runs scripts in a guest, as root.
type Shell struct {
	conn  net.Conn
	lines *bufio.Scanner
}

// Attach lets the guest in dir boot, and returns once it has.
func Attach(ctx context.Context, dir string) (*Shell, error) {
	s := &Shell{}
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(context.Context) (_ bool, err error) {
		s.conn, err = net.Dial("unix", filepath.Join(dir, "shell"))
		return err == nil, nil
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for QEMU: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = s.conn.Close() })
	s.lines = bufio.NewScanner(s.conn)
	_, err = s.send("")
	return s, err
}

// Run runs a script that stops at its first failure, and returns what it printed.
func (s *Shell) Run(script string) (string, error) {
	return s.send("(set -e\n" + script + "\n) </dev/null; printf '\\n@@ %d\\n' $?\n")
}

// Reboot returns once the guest has booted again.
func (s *Shell) Reboot() error {
	_, err := s.send("systemctl reboot\n")
	return err
}

// send reads up to the status that follows each script, and each boot.
func (s *Shell) send(text string) (string, error) {
	if err := s.conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return "", err
	}
	if _, err := s.conn.Write([]byte(text)); err != nil {
		return "", err
	}
	var output strings.Builder
	for s.lines.Scan() {
		switch status, ended := strings.CutPrefix(s.lines.Text(), "@@ "); {
		case !ended:
			output.WriteString(s.lines.Text() + "\n")
		case status == "0":
			return output.String(), nil
		default:
			return output.String(), fmt.Errorf("exit status %s", status)
		}
	}
	return output.String(), errors.Join(errors.New("the guest has fallen silent"), s.lines.Err())
}

// Tester runs scripts for a test.
type Tester struct {
	*testing.T
	*Shell
	// Evidence is a script whose output explains a failure.
	Evidence string
}

// Want runs a script that must succeed and print these texts.
func (t Tester) Want(script string, texts ...string) {
	t.Helper()
	began := time.Now()
	output, err := t.Shell.Run(script)
	t.Logf("%5.1f s: %s", time.Since(began).Seconds(), script)
	if err != nil || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(output, text) }) {
		evidence, _ := t.Shell.Run("set +e\n" + t.Evidence)
		t.Fatalf("want %q, got error %v and:\n%s\n%s", texts, err, output, evidence)
	}
}

// Restart reboots the guest.
func (t Tester) Restart() {
	t.Helper()
	if err := t.Reboot(); err != nil {
		t.Fatal(err)
	}
}
