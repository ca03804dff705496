package machine

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/prusik-k8s/prusik/internal/provider/local/cgroup"
)

// hostSystem is all that an instance sees of the host's files, each under an overlay of its own.
var hostSystem = []string{"usr", "etc", "bin", "sbin", "lib", "lib32", "lib64"}

// fencedSysctls are those that the kubelet sets for the whole machine, with the values that it wants.
// Plain files stand in for them, so it finds nothing to change.
var fencedSysctls = map[string]string{
	"vm/overcommit_memory":      "1",
	"vm/panic_on_oom":           "0",
	"kernel/panic":              "10",
	"kernel/panic_on_oops":      "1",
	"kernel/keys/root_maxkeys":  "1000000",
	"kernel/keys/root_maxbytes": "25000000",
}

// rootfs collects the first error, so that building a file system reads as a list.
// Paths are relative to the disk, which keeps users' text out of mount options.
type rootfs struct{ err error }

func enterRoot(spec Spec) error {
	hierarchies, err := cgroup.Hierarchies()
	if err != nil {
		return err
	}
	unified := cgroup.Unified()
	f := &rootfs{}
	f.do(func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") })
	f.do(func() error { return os.Chdir(spec.Disk) })
	f.mkdir("root")
	f.bind("root", "root", false)
	overlaid := f.layImage(spec.Image)
	f.writeIdentity(spec)
	for _, top := range overlaid {
		f.mkdir("root/.overlay/" + top)
		f.mount("overlay", "root/"+top, 0, fmt.Sprintf("lowerdir=/%s,upperdir=root/%[1]s,workdir=root/.overlay/%[1]s", top))
	}
	for _, m := range spec.Mounts {
		f.mkdir("root" + m.Target)
		f.bind(m.Source, "root"+m.Target, m.ReadOnly)
	}
	f.mountDev()
	f.mountProc()
	f.mount("sysfs", "root/sys", unix.MS_RDONLY, "")
	f.mountCgroups(hierarchies, unified)
	f.mount("tmpfs", "root/run", 0, "mode=755")

	f.do(func() error { return os.Chdir("root") })
	f.do(func() error { return unix.PivotRoot(".", ".") })
	f.do(func() error { return unix.Unmount(".", unix.MNT_DETACH) })
	f.do(func() error { return os.Chdir("/") })
	// The kubelet's volume mounts must reach containers. The host's mounts are out of reach by now.
	f.do(func() error { return unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "") })
	if unified {
		f.do(func() error { return cgroup.Group{cgroup.Root}.Vacate() })
	}
	return f.err
}

// layImage fills the root with the image, and returns the folders that are to have the host's below them.
func (f *rootfs) layImage(image string) (overlaid []string) {
	for _, top := range hostSystem {
		if target, err := os.Readlink("/" + top); err == nil {
			target = strings.TrimPrefix(target, "/")
			f.mkdir("root/" + target)
			f.do(func() error { return os.Symlink(target, "root/"+top) })
		} else if _, err := os.Stat("/" + top); err == nil {
			f.mkdir("root/" + top)
			overlaid = append(overlaid, top)
		}
	}
	for _, dir := range []string{"tmp", "var/tmp", "var/lib", "root"} {
		f.mkdir("root/" + dir)
	}
	f.do(func() error { return os.Symlink("../run", "root/var/run") })
	if image != "" {
		f.do(func() error { return os.CopyFS("root", os.DirFS(image)) })
	}
	return overlaid
}

func (f *rootfs) mountDev() {
	f.mount("tmpfs", "root/dev", 0, "mode=755")
	for _, device := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		f.write("root/dev/"+device, "")
		f.bind("/dev/"+device, "root/dev/"+device, false)
	}
	f.mount("devpts", "root/dev/pts", 0, "newinstance,ptmxmode=0666")
	f.mount("tmpfs", "root/dev/shm", 0, "")
	links := map[string]string{
		"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "console": "/proc/1/fd/1",
		"stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2",
		"kmsg": "null", // the kubelet insists on it, and the host's would show other instances' events
	}
	for name, target := range links {
		f.do(func() error { return os.Symlink(target, "root/dev/"+name) })
	}
}

// mountProc leaves only the network's sysctls writable, since only those belong to the instance.
func (f *rootfs) mountProc() {
	f.mount("proc", "root/proc", 0, "")
	f.bind("root/proc/sys/net", "root/proc/sys/net", false)
	f.bind("root/proc/sys", "root/proc/sys", true)
	for name, value := range fencedSysctls {
		if _, err := os.Stat("/proc/sys/" + name); err == nil {
			standIn := "sysctl-" + filepath.Base(name)
			f.write(standIn, value+"\n")
			f.bind(standIn, "root/proc/sys/"+name, false)
		}
	}
}

func (f *rootfs) mountCgroups(hierarchies []cgroup.Hierarchy, unified bool) {
	if unified {
		f.mount("cgroup2", "root"+cgroup.Root, 0, "")
		return
	}
	f.mount("tmpfs", "root"+cgroup.Root, 0, "mode=755")
	for _, h := range hierarchies {
		options := h.Options
		if strings.HasPrefix(options, "name=") {
			options = "none," + options
		}
		f.mount("cgroup", "root"+h.Dir, 0, options)
		if controllers := strings.Split(h.Options, ","); len(controllers) > 1 {
			for _, controller := range controllers {
				f.do(func() error { return os.Symlink(h.Options, "root"+cgroup.Root+"/"+controller) })
			}
		}
	}
}

// writeIdentity hides what the host's /etc says about the host, unless the image has its own word.
func (f *rootfs) writeIdentity(spec Spec) {
	machineID := make([]byte, 16)
	rand.Read(machineID)
	files := map[string]string{
		"/etc/hostname":    spec.Name + "\n",
		"/etc/hosts":       fmt.Sprintf("127.0.0.1\tlocalhost\n%s\t%s\n", spec.Address, spec.Name),
		"/etc/machine-id":  hex.EncodeToString(machineID) + "\n",
		"/etc/resolv.conf": fmt.Sprintf("nameserver %s\n", spec.Gateway),
	}
	for path, text := range files {
		if _, err := os.Lstat("root" + path); err != nil {
			f.write("root"+path, text)
		}
	}
}

func (f *rootfs) do(step func() error) {
	if f.err == nil {
		f.err = step()
	}
}

func (f *rootfs) mkdir(path string) { f.do(func() error { return os.MkdirAll(path, 0o755) }) }

func (f *rootfs) write(path, text string) {
	f.do(func() error { return os.WriteFile(path, []byte(text), 0o644) })
}

func (f *rootfs) mount(kind, target string, flags uintptr, options string) {
	f.mkdir(target)
	f.do(func() error { return mountError(target, unix.Mount(kind, target, kind, flags, options)) })
}

// bind is recursive, and readOnly applies to the top alone.
func (f *rootfs) bind(source, target string, readOnly bool) {
	f.do(func() error { return mountError(target, unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, "")) })
	if readOnly {
		f.do(func() error {
			return mountError(target, unix.Mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""))
		})
	}
}

func mountError(target string, err error) error {
	if errors.Is(err, unix.EINVAL) && strings.HasPrefix(target, "root/usr") {
		return fmt.Errorf("mounting an overlay, which needs PRUSIK_LOCAL_DIR on a file system such as ext4: %w", err)
	}
	if err != nil {
		return fmt.Errorf("mounting %s: %w", strings.TrimPrefix(target, "root"), err)
	}
	return nil
}
