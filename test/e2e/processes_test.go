package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// findProcess returns the PID of the first process that matches, by its folder in /proc and its command line, or 0.
func findProcess(matches func(dir, command string) bool) int {
	for _, dir := range must(filepath.Glob("/proc/[0-9]*")) {
		if command, _ := os.ReadFile(dir + "/cmdline"); matches(dir, strings.ReplaceAll(string(command), "\x00", " ")) {
			return must(strconv.Atoi(filepath.Base(dir)))
		}
	}
	return 0
}

// daemon returns the PID of the cluster's daemon, or 0.
func (c *cluster) daemon(uid string) int {
	return findProcess(func(_, command string) bool {
		return strings.Contains(command, " cloud ") && strings.Contains(command, uid)
	})
}

// processIn returns the process of an instance whose command line has this text.
func processIn(i instance, text string) int {
	own := must(os.Readlink(fmt.Sprintf("/proc/%d/ns/pid", i.PID)))
	pid := findProcess(func(dir, command string) bool {
		namespace, _ := os.Readlink(dir + "/ns/pid")
		return namespace == own && strings.Contains(command, text)
	})
	if pid == 0 {
		panic("instance " + i.ID + " runs no " + text)
	}
	return pid
}

// dnsProcess returns the PID of one of the cluster's DNS servers.
func (c *cluster) dnsProcess() int {
	uid := c.state().UID
	pid := findProcess(func(dir, command string) bool {
		cgroups, _ := os.ReadFile(dir + "/cgroup")
		return strings.Contains(command, "Corefile") && strings.Contains(string(cgroups), uid)
	})
	if pid == 0 {
		c.Fatal("no DNS server runs")
	}
	return pid
}
