package check

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/prusik-k8s/prusik/internal/finding"
	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/release"
)

// Binary runs one of the target version's programs, and returns what it printed and whether it succeeded.
type Binary func(args ...string) (output string, ok bool)

const (
	gatesFlag = "feature-gates"
	// noConfig stops a kubelet just after it has read its gates, and before it touches the machine.
	noConfig = "/dev/null/absent"
)

var programs = map[string]string{
	"kubeAPIServer": "kube-apiserver", "kubeControllerManager": "kube-controller-manager", "kubeScheduler": "kube-scheduler",
	"kubelet": "kubelet", "masterKubelet": "kubelet", "kubeProxy": "kube-proxy",
}

// Settings asks a version's own binaries about the manifest's component settings, since any table of them goes stale.
// Only the programs that have settings are opened.
func Settings(set *manifest.Set, target release.Version, open func(program string) (Binary, error)) finding.List {
	byProgram := map[string][]manifest.Setting{}
	for _, s := range set.Settings() {
		byProgram[programs[s.Block]] = append(byProgram[programs[s.Block]], s)
	}
	var mu sync.Mutex
	var found finding.List
	var unchecked []string
	var asking sync.WaitGroup
	for program, settings := range byProgram {
		asking.Go(func() {
			run, err := open(program)
			var answers finding.List
			if err == nil {
				answers = examiner{program: program, target: target, run: run}.examine(settings)
			}
			mu.Lock()
			defer mu.Unlock()
			if found = append(found, answers...); err != nil {
				unchecked = append(unchecked, err.Error())
			}
		})
	}
	asking.Wait()
	slices.SortFunc(found, func(a, b finding.Finding) int { return cmp.Compare(a.Subject, b.Subject) })
	if slices.Sort(unchecked); unchecked != nil {
		found = append(found, finding.FlagsUnchecked.Of(set.Cluster.Name(), "component settings were not tried on Kubernetes %s", target).Seen(unchecked...))
	}
	return found
}

type examiner struct {
	program string
	target  release.Version
	run     Binary
}

func (e examiner) examine(settings []manifest.Setting) finding.List {
	var flags, gates, plugins []manifest.Setting
	for _, s := range settings {
		if s.Flag == gatesFlag {
			gates = append(gates, s)
			continue
		}
		if flags = append(flags, s); s.Flag == "admission-control" || strings.HasSuffix(s.Flag, "-admission-plugins") {
			plugins = append(plugins, s)
		}
	}
	return slices.Concat(e.bisect(flags, e.tryFlags), e.bisect(gates, e.tryGates), e.plugins(plugins))
}

// bisect finds every setting that is refused. A program names only the first, and each in its own words.
func (e examiner) bisect(settings []manifest.Setting, try Binary) finding.List {
	if len(settings) == 0 {
		return nil
	}
	args := make([]string, len(settings))
	for n, s := range settings {
		args[n] = "--" + s.Flag + "=" + s.Value
	}
	switch output, ok := try(args...); {
	case ok:
		return e.deprecations(settings, output)
	case len(settings) == 1:
		return finding.List{finding.FlagRejected.Of(settings[0].Place, "%s %s does not accept %s", e.program, e.target, args[0]).Seen(finding.LastWords(output))}
	}
	half := len(settings) / 2
	return slices.Concat(e.bisect(settings[:half], try), e.bisect(settings[half:], try))
}

func (e examiner) tryFlags(args ...string) (string, bool) { return e.run(append(args, "--version")...) }

// tryGates lets the two programs that would print their version first get as far as their gates.
func (e examiner) tryGates(args ...string) (string, bool) {
	switch e.program {
	case "kubelet":
		output, _ := e.run(append(args, "--config="+noConfig)...)
		return output, strings.Contains(output, noConfig)
	case "kube-proxy":
		return e.run(append(args, "--write-config-to=/dev/null")...)
	}
	return e.tryFlags(args...)
}

// deprecations leaves out the kubelet's wish for a configuration file, which it has voiced for every flag since 1.10.
func (e examiner) deprecations(settings []manifest.Setting, output string) finding.List {
	var found finding.List
	for _, s := range settings {
		notice := "Flag --" + s.Flag + " has been deprecated"
		if gate, _, _ := strings.Cut(s.Value, "="); s.Flag == gatesFlag {
			notice = "feature gate " + gate + "="
		}
		for line := range strings.Lines(output) {
			if strings.Contains(line, notice) && !strings.Contains(line, "should be set via the config file") {
				found = append(found, finding.FlagDeprecated.Of(s.Place, "%s %s still accepts --%s=%s", e.program, e.target, s.Flag, s.Value).Seen(finding.LastWords(line)))
				break
			}
		}
	}
	return found
}

var pluginList = regexp.MustCompile(`list of admission plugins: ([\w,\s]+)\.`)

// plugins reads the help text, since an API server checks plugins only when it is about to serve.
func (e examiner) plugins(settings []manifest.Setting) finding.List {
	if len(settings) == 0 {
		return nil
	}
	help, _ := e.run("--help")
	match := pluginList.FindStringSubmatch(help)
	if match == nil {
		return finding.List{finding.FlagsUnchecked.Of(settings[0].Place, "%s %s does not list its admission plugins", e.program, e.target)}
	}
	known := strings.Fields(strings.ReplaceAll(match[1], ",", " "))
	var found finding.List
	for _, s := range settings {
		for plugin := range strings.SplitSeq(s.Value, ",") {
			if !slices.Contains(known, plugin) {
				found = append(found, finding.FlagRejected.Of(s.Place, "%s %s has no admission plugin %s", e.program, e.target, plugin).
					Seen("It has "+strings.Join(known, ", ")+"."))
			}
		}
	}
	return found
}
