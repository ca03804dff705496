package manifest

import (
	"strings"
	"testing"
)

func TestSlipsAreNamed(t *testing.T) {
	const object = "{\n  \"apiVersion\": \"kops/v1alpha2\", \"kind\": \"SSHCredential\",\n  \"spec\": {\"publicKey\": \"k\"}\n}\n"
	for text, want := range map[string]string{
		"```yaml\n" + shop() + "```\n":                    "remove Markdown's",
		shop("  name: shop", "\tname: shop"):              "indent with spaces",
		shop("apiVersion: ", "apiVersion:\u00a0"):         "replace the no-break space",
		shop("  name: shop", "  # Jos\xe9\n  name: shop"): "shop.yaml:4: not valid YAML: invalid trailing UTF-8 octet; save the file as UTF-8",
		inCluster("{{- if .private }}"):                   "toolbox template",
		object + object:                                   "in one array",
		strings.Replace(object, "\n", "\n// key\n", 1):    "JSON has no comments",
		shop("\n---\n\n", ""):                             "shop.yaml:22: another object starts here",
		inWeb("instanceType: m5.large"):                   "did you mean machineType?",
		inCluster("region: eu-west-1"):                    "that of the subnets' zones",
		shop("maxSize: 5", "maxSize: 5.000"):              "not a whole number",
	} {
		_, err := Decode("shop.yaml", []byte(text))
		wantErrors(t, err, want)
	}
}

func TestNumbersAndTimesFromOtherPrograms(t *testing.T) {
	web := setOf(shop("maxSize: 5", "maxSize: 5.0", "  name: web", "  name: web\n  creationTimestamp: 2026-03-04T13:00:00+0100")).Group("web")
	equal(t, web.Spec.MaxSize, 5)
	equal(t, web.Metadata.CreationTimestamp.UTC(), noon)
}
