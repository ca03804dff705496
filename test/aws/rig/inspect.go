package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Running returns how many machines there are.
func (r *Rig) Running() int { return len(r.running()) }

// PullPlug ends a machine as a power cut would. The rig then tells the emulator.
func (r *Rig) PullPlug(id string) { r.instance(id).machine.Kill() }

// UserData returns what an instance was booted from.
func (r *Rig) UserData(id string) []byte { return r.instance(id).UserData }

// ReadFile returns a file as a running machine sees it.
func (r *Rig) ReadFile(id, name string) ([]byte, error) {
	return os.ReadFile(fmt.Sprintf("/proc/%d/root%s", r.instance(id).machine.PID(), name))
}

// Sysctl returns one of a running machine's network settings, such as net/ipv4/ip_forward.
func (r *Rig) Sysctl(id, name string) (value string, err error) {
	err = r.instance(id).machine.Inside(func() error {
		text, err := os.ReadFile("/proc/sys/" + name)
		value = strings.TrimSpace(string(text))
		return err
	})
	return value, err
}

// Console returns all that a machine has printed.
func (r *Rig) Console(id string) string {
	text, _ := os.ReadFile(r.path("instances", id, "console.log")) // one that never booted has printed nothing
	return string(text)
}

// explain gives a test that has failed every console, and keeps the logs if it was run with -artifacts.
func (r *Rig) explain() error {
	if !r.t.Failed() {
		return nil
	}
	for id, i := range r.instances {
		r.t.Logf("the console of %s, in group %s at %s:\n%s", id, i.Group, i.Address, r.Console(id))
		if err := os.CopyFS(filepath.Join(r.t.ArtifactDir(), id), os.DirFS(i.path("logs"))); err != nil {
			return err
		}
	}
	return nil
}
