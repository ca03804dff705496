package aws_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func fixture(name string) string {
	return string(must(os.ReadFile(filepath.Join("testdata", name+".yaml"))))
}

var etcdVersions = []string{"spec.etcdClusters[0].version", "spec.etcdClusters[1].version"}

func TestApply(t *testing.T) {
	for name, noEffect := range map[string][]string{"shared": nil, "public": nil, "private": etcdVersions} {
		t.Run(name, func(t *testing.T) { testLifeCycle(t, fixture(name), noEffect) })
	}
}

func TestCorpusApplies(t *testing.T) {
	root := os.Getenv("PRUSIK_CORPUS")
	if root == "" {
		t.Skip("PRUSIK_CORPUS is not set")
	}
	bench := []string{"spec.kubeProxy.enabled"}
	for name, noEffect := range map[string][]string{
		"incidents/api-name-lost": nil, "incidents/image-does-not-boot": nil, "incidents/operator-locked-out": etcdVersions,
		"bench/aws-ha": bench, "bench/aws-50-groups": bench,
	} {
		t.Run(filepath.Base(name), func(t *testing.T) {
			text := string(must(os.ReadFile(filepath.Join(root, "manifests", name+".yaml"))))
			text = regexp.MustCompile(`(?m)^  networking:\n(    .*\n)+`).ReplaceAllString(text, "  networking:\n    kubenet: {}\n")
			text = regexp.MustCompile(`kubernetesVersion: 1\.(8|11)\..*`).ReplaceAllString(text, "kubernetesVersion: "+oldVersion)
			testLifeCycle(t, text, noEffect)
		})
	}
}

// testLifeCycle takes a manifest from its preview to its deletion. Only the fields in noEffect may go without an effect.
func testLifeCycle(t *testing.T, text string, noEffect []string) {
	a := newAccount(t, text)
	a.useStandIns(a.set.Cluster.Spec.KubernetesVersion)
	shared := a.inventory()
	a.run("create", "-f", a.file)

	a.wantNoWrites("the preview", func() {
		p := a.preview()
		a.wantNotes(p.Notes, noEffect)
		a.wantCreation(p, a.run("update", "cluster"))
	})

	a.run("update", "cluster", "--yes", "--admin")
	a.wantEffects(text, noEffect)

	applied := a.inventory()
	a.wantNoWrites("a second update", func() {
		a.equal("changes after the update", len(a.preview().Changes), 0)
		if output := a.run("update", "cluster", "--yes"); !strings.Contains(output, "No changes need to be applied") {
			t.Errorf("a second update said:\n%s", output)
		}
	}, "lease.json", "state.json", "orders.json") // Taking the lease raises its epoch.
	a.wantNoWrites("the preview of delete", func() { a.run("delete", "cluster") })
	a.wantInventory(applied)

	a.run("delete", "cluster", "--yes")
	a.wantInventory(shared)
	a.equal("the store after delete", slices.Collect(maps.Keys(a.objects())), []string{"prusik/format.json"})
}

// wantNoWrites checks that commands change nothing in the cloud, nor in the store but for the files of these names.
func (a *account) wantNoWrites(what string, commands func(), except ...string) {
	a.Helper()
	objects := func() map[string]string {
		all := a.objects()
		maps.DeleteFunc(all, func(key, _ string) bool { return slices.Contains(except, filepath.Base(key)) })
		return all
	}
	before, _ := objects(), a.writes()
	commands()
	a.equal("calls of "+what+" that write", a.writes(), []string(nil))
	a.equal("the store after "+what, objects(), before)
}

func (a *account) wantNotes(notes, noEffect []string) {
	a.Helper()
	var paths []string
	for _, note := range notes {
		if subject, _, ok := strings.Cut(note, " has no effect"); ok {
			paths = append(paths, subject[strings.LastIndex(subject, " ")+1:])
		}
	}
	a.equal("fields that are said to have no effect", paths, noEffect)
	balancer := a.set.Cluster.Spec.API.LoadBalancer
	saysClassic := slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, "Classic") })
	a.equal("a note on Classic load balancers", saysClassic, balancer != nil && balancer.Class == "Classic")
}

// wantCreation checks that both forms of a first preview name each resource once, and that the text gives it one line.
func (a *account) wantCreation(p preview, text string) {
	a.Helper()
	lines := map[string]int{}
	for line := range strings.Lines(text) {
		resource, _, _ := strings.Cut(strings.TrimSpace(line), "  ")
		lines[resource]++
	}
	var groups int
	for _, change := range p.Changes {
		a.equal("lines for "+change.Kind+" "+change.Name, lines[change.Kind+" "+change.Name], 1)
		if change.Kind == "instance group" && change.Action == "create" {
			groups++
		}
	}
	a.equal("groups to create", groups, len(a.set.Groups))
	const headings, perFinding = 8, 5
	if n := strings.Count(text, "\n"); n > len(p.Changes)+len(p.Notes)+perFinding*len(p.Findings)+headings {
		a.Errorf("the preview takes %d lines for %d changes:\n%s", n, len(p.Changes), text)
	}
}

func TestUpgradeIsOnlyStaged(t *testing.T) {
	a := newAccount(t, fixture("private"))
	a.useStandIns(oldVersion, newVersion)
	a.run("create", "-f", a.file)
	a.run("update", "cluster", "--yes")
	before, proven := a.inventory(), a.state().Proven

	a.run("edit", "cluster", "--set", "spec.kubernetesVersion="+newVersion)
	var staged []string
	for _, change := range a.preview().Changes {
		a.equal("the action on "+change.Kind+" "+change.Name, change.Action, "stage")
		if change.Kind == "instance group" && strings.Contains(strings.Join(change.Details, ";"), oldVersion+" -> "+newVersion) {
			staged = append(staged, change.Name)
		}
	}
	a.equal("groups that change their version", staged, []string{"brain", "web"})
	a.run("update", "cluster", "--yes")

	state, after := a.state(), a.inventory()
	a.equal("the proven revision", state.Proven, proven)
	a.equal("the staged version", a.nodes(state.Staged)["web"].Kubernetes.Version.String(), newVersion)
	a.equal("instances", after.Instances, before.Instances)
	for i, group := range after.Groups {
		version := str(templateOf(group).Version)
		a.equal("the template version of "+*group.AutoScalingGroupName, version, str(templateOf(before.Groups[i]).Version))
		if strings.HasPrefix(version, "$") {
			t.Errorf("%s follows %s, not a number", *group.AutoScalingGroupName, version)
		}
	}
	a.equal("changes once it is staged", len(a.preview().Changes), 0)
}

func TestBastionIsReplacedAndOldAccessGoesAfterTheRoll(t *testing.T) {
	const bastions, office = "door", "203.0.113.0/24"
	a := newAccount(t, fixture("private"))
	a.useStandIns(oldVersion)
	a.run("create", "-f", a.file)
	a.run("update", "cluster", "--yes")
	const group = "bastion-elb"
	old, oldAccess := a.applied().instancesOf(bastions), a.set.Cluster.Spec.SSHAccess[0]

	a.run("edit", "ig", bastions, "--set", "spec.machineType=t3.small")
	a.run("edit", "cluster", "--set", "spec.sshAccess="+office)
	a.run("update", "cluster", "--yes")
	staged := a.applied()
	a.equal("the bastions before the roll", staged.instancesOf(bastions), old)
	staged.has(staged.sources(group, 22), office)
	staged.has(staged.sources(group, 22), oldAccess)

	a.run("rolling-update", "cluster", "--yes", "--cloudonly")
	rolled := a.applied()
	if now := rolled.instancesOf(bastions); len(now) != 1 || now[0].InstanceType != "t3.small" {
		a.Errorf("the bastions are %+v", now)
	}
	a.equal("old access after the roll", slices.Contains(rolled.sources(group, 22), oldAccess), false)
	a.equal("changes after the roll", len(a.preview().Changes), 0)
	a.equal("the proven revision", a.state().Proven, a.state().Staged)
}
