// Package cgroup gives local instances cgroups of their own, always below the caller's.
package cgroup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Root is where cgroups are mounted, on the host and in an instance.
const Root = "/sys/fs/cgroup"

// Group is one cgroup: a folder in each hierarchy on cgroup v1, and a single folder on v2.
type Group []string

// Unified reports whether the host has cgroup v2 alone.
func Unified() bool { return exists(Root + "/cgroup.controllers") }

// Delegation returns what must precede a command for it to own its cgroup. Only v2 asks for that.
func Delegation() []string {
	if Unified() && exists("/run/systemd/system") {
		return []string{"systemd-run", "--quiet", "--scope", "--property=Delegate=yes"}
	}
	return nil
}

// Hierarchy is one line of /proc/self/cgroup.
type Hierarchy struct {
	// Options mount the hierarchy on v1; Dir is where it is mounted, and Path is the caller's place in it.
	Options, Dir, Path string
}

// Hierarchies returns those that this process is in.
func Hierarchies() ([]Hierarchy, error) {
	text, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var found []Hierarchy
	unified := Unified()
	for line := range strings.Lines(string(text)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if dir := filepath.Join(Root, strings.TrimPrefix(fields[1], "name=")); (fields[1] == "") == unified && exists(dir) {
			found = append(found, Hierarchy{Options: fields[1], Dir: dir, Path: fields[2]})
		}
	}
	return found, nil
}

// Claim makes a cgroup below the caller's, after recording it in a file for RemoveRecorded.
func Claim(name, record string) (Group, error) {
	hierarchies, err := Hierarchies()
	if err != nil {
		return nil, err
	}
	var own Group
	for _, h := range hierarchies {
		own = append(own, filepath.Join(h.Dir, h.Path))
	}
	text, err := json.Marshal(own.below(name))
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(record, text, 0o600); err != nil {
		return nil, err
	}
	group, err := own.Child(name)
	if err == nil && Unified() {
		err = group.Vacate(own)
	}
	return group, err
}

// Vacate moves this process to a leaf of g, and hands the controllers down through
// the parents and g. On v2, a cgroup that has processes cannot do that.
func (g Group) Vacate(parents ...Group) error {
	leaf, err := g.Child("init")
	if err != nil {
		return err
	}
	if err := leaf.Add(os.Getpid()); err != nil {
		return err
	}
	for _, group := range append(parents, g) {
		controllers, err := os.ReadFile(group[0] + "/cgroup.controllers")
		if err != nil {
			return err
		}
		for _, controller := range strings.Fields(string(controllers)) {
			if err := write(group[0]+"/cgroup.subtree_control", "+"+controller); err != nil {
				return fmt.Errorf("delegating cgroup controllers, which needs a cgroup with no other process: %w", err)
			}
		}
	}
	return nil
}

func (g Group) below(name string) Group {
	child := make(Group, len(g))
	for n, dir := range g {
		child[n] = filepath.Join(dir, name)
	}
	return child
}

// Child makes a cgroup below g.
func (g Group) Child(name string) (Group, error) {
	child := g.below(name)
	for n, dir := range child {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return child, fmt.Errorf("making a cgroup: %w", err)
		}
		// A v1 cpuset starts with no CPU and no memory, and takes no process until it has both.
		for _, file := range []string{"/cpuset.cpus", "/cpuset.mems"} {
			if inherited, err := os.ReadFile(g[n] + file); err == nil && !Unified() {
				if err := write(dir+file, string(inherited)); err != nil {
					return child, err
				}
			}
		}
	}
	return child, nil
}

// Favour gives the cgroup a multiple of its siblings' share of busy CPUs.
func (g Group) Favour(times int) {
	for _, dir := range g { // each file exists in at most one hierarchy
		_ = write(dir+"/cpu.shares", strconv.Itoa(1024*times))
		_ = write(dir+"/cpu.weight", strconv.Itoa(100*times))
	}
}

// Add moves a process into the cgroup.
func (g Group) Add(pid int) error {
	for _, dir := range g {
		if err := write(dir+"/cgroup.procs", strconv.Itoa(pid)); err != nil {
			return err
		}
	}
	return nil
}

// Remove removes the cgroup and all below it. Its processes must have been killed.
func (g Group) Remove() error {
	deadline := time.Now().Add(30 * time.Second)
	for {
		var errs []error
		for _, dir := range slices.Backward(g.tree()) {
			// runc freezes a container for moments, and a frozen process cannot die.
			_ = write(dir+"/freezer.state", "THAWED")
			if err := os.Remove(dir); !errors.Is(err, os.ErrNotExist) {
				errs = append(errs, err)
			}
		}
		if err := errors.Join(errs...); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// tree lists the cgroup's folders, parents first.
func (g Group) tree() []string {
	var dirs []string
	for _, top := range g {
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				dirs = append(dirs, path)
			}
			return nil // what has vanished needs no removing
		})
	}
	return dirs
}

// RemoveRecorded removes the cgroup that Claim recorded, if any.
func RemoveRecorded(record string) error {
	text, err := os.ReadFile(record)
	if errors.Is(err, os.ErrNotExist) || err == nil && len(text) == 0 {
		return nil
	}
	var group Group
	if err == nil {
		err = json.Unmarshal(text, &group)
	}
	if err != nil {
		return fmt.Errorf("reading which cgroups to remove: %w", err)
	}
	return group.Remove()
}

// write sets a control file, and never creates one.
func write(path, value string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
