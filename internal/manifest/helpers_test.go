package manifest

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

const shopName = "shop.k8s.local"

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// shop returns the fixture with the first match of each old text replaced by the new text after it.
func shop(oldNew ...string) string {
	text := string(must(os.ReadFile("testdata/shop.yaml")))
	for i := 0; i < len(oldNew); i += 2 {
		if !strings.Contains(text, oldNew[i]) {
			panic("the fixture has no " + oldNew[i])
		}
		text = strings.Replace(text, oldNew[i], oldNew[i+1], 1)
	}
	return text
}

// inCluster and inWeb return the fixture with one more line in a spec.
func inCluster(line string) string { return shop("  cloudProvider:", "  "+line+"\n  cloudProvider:") }
func inWeb(line string) string     { return shop() + "  " + line + "\n" }

// onAWS moves a fixture to AWS.
func onAWS(text string) string {
	return strings.NewReplacer("cloudProvider: local", "cloudProvider: aws", "local-a", "eu-west-1a").Replace(text)
}

func decoded(text string) *Objects { return must(Decode("shop.yaml", []byte(text))) }
func setOf(text string) *Set       { return newSet(decoded(text).All()) }

// create does what create -f does to an empty store.
func create(file, text string) (map[string]*Set, error) {
	objects, decodeErr := Decode(file, []byte(text))
	sets, mergeErr := Merge(nil, objects, Create, noon)
	return sets, errors.Join(decodeErr, mergeErr)
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// wantErrors checks that err has one line for each of want, containing it.
func wantErrors(t *testing.T, err error, want ...string) {
	t.Helper()
	var lines []string
	if err != nil {
		lines = strings.Split(err.Error(), "\n")
	}
	if len(lines) != len(want) {
		t.Fatalf("got errors:\n%v\nwant %q", err, want)
	}
	for i, line := range lines {
		if !strings.Contains(line, want[i]) {
			t.Errorf("got  %s\nwant %s", line, want[i])
		}
	}
}
