package machine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Init is an instance's first process. It returns only when the instance is to end.
func Init() error {
	if os.Getpid() != 1 {
		return errors.New("init runs only as the first process of a local instance")
	}
	var spec Spec
	if err := json.NewDecoder(os.Stdin).Decode(&spec); err != nil {
		return err
	}
	syscall.CloseOnExec(3)
	status := os.NewFile(3, "status")
	go func() {
		// A cgroup namespace belongs to a thread, and children inherit it from the one that starts them.
		runtime.LockOSThread()
		if err := boot(spec); err != nil {
			// Like a machine whose kernel has panicked, the instance stays up and does nothing.
			fmt.Println("boot failed:", err)
			_, _ = status.WriteString(bootFailed)
			_ = status.Close()
			return
		}
		_ = status.Close()
		keepRunning(spec.Service)
	}()
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func boot(spec Spec) error {
	fmt.Printf("booting %s at %s\n", spec.Name, spec.Address)
	syscall.Umask(0o022)
	_, err := os.Stat(filepath.Join(spec.Image, "etc/rc.local"))
	hasScript := spec.Image != "" && err == nil
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return fmt.Errorf("making a cgroup namespace: %w", err)
	}
	if err := unix.Sethostname([]byte(spec.Name)); err != nil {
		return err
	}
	if err := enterRoot(spec); err != nil {
		return fmt.Errorf("making the root file system: %w", err)
	}
	if err := configureNetwork(spec); err != nil {
		return fmt.Errorf("configuring the network: %w", err)
	}
	if !hasScript {
		return nil
	}
	script := exec.Command("/bin/sh", "-c", "chmod +x /etc/rc.local && /etc/rc.local")
	script.Stdout, script.Stderr = os.Stdout, os.Stderr
	if err := script.Run(); err != nil {
		return fmt.Errorf("/etc/rc.local: %w", err)
	}
	return nil
}

func configureNetwork(spec Spec) error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	eth, err := netlink.LinkByName(guestLink)
	if err != nil {
		return err
	}
	return errors.Join(
		netlink.LinkSetUp(loopback),
		netlink.AddrAdd(eth, &netlink.Addr{IPNet: netlink.NewIPNet(spec.Address.AsSlice())}),
		netlink.LinkSetUp(eth),
		netlink.RouteAdd(&netlink.Route{LinkIndex: eth.Attrs().Index, Gw: spec.Gateway.AsSlice(), Flags: int(netlink.FLAG_ONLINK)}),
	)
}

// keepRunning restarts the service when it ends, as systemd would, and reaps every orphan.
func keepRunning(service []string) {
	attributes := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{^uintptr(0), 1, 2}}
	for ; ; time.Sleep(time.Second) {
		pid, err := syscall.ForkExec(service[0], service, attributes)
		for ended := 0; err == nil && ended != pid; {
			if ended, err = syscall.Wait4(-1, nil, 0, nil); errors.Is(err, syscall.EINTR) {
				err = nil
			}
		}
		fmt.Println("restarting", service[0], "after:", cmp.Or(err, errors.New("it has exited")))
	}
}
