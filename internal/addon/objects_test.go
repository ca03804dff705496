package addon

import (
	"fmt"
	"strings"
	"testing"
)

const network = `
{apiVersion: v1, kind: Namespace, metadata: {name: net, labels: null}}
---
# nothing
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: net, namespace: net}, data: {mtu: "1500"}}
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: net, namespace: net}, spec: {minReadySeconds: 9007199254740993, template: {spec: {}}}}
`

func claimed(t *testing.T, text string) (Objects, string) {
	t.Helper()
	objects, err := Decode(text)
	if err == nil {
		err = objects.Claim("net", true)
	}
	if err == nil {
		text, err = objects.Encode()
	}
	if err != nil {
		t.Fatal(err)
	}
	return objects, text
}

func TestAChangeOfSettingsReachesPodsAndNodes(t *testing.T) {
	old, oldText := claimed(t, network)
	next, nextText := claimed(t, strings.Replace(network, "1500", "9001", 1))
	if !strings.Contains(oldText, "9007199254740993") {
		t.Errorf("a number has changed:\n%s", oldText)
	}
	was, _ := NodeDigest(oldText)
	now, _ := NodeDigest(nextText)
	if was == now || len(NewPods(old, next)) != 1 || NewPods(old, old) != nil {
		t.Errorf("the digest went from %q to %q, with new pods %v", was, now, NewPods(old, next))
	}
	for want, got := range map[string]map[string][]string{
		"map[net:[~ DaemonSet net/net ~ ConfigMap net/net]]":                     Diff(old, next),
		"map[net:[- DaemonSet net/net leave Namespace net - ConfigMap net/net]]": Diff(old, nil),
		"map[]": Diff(old, old),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
