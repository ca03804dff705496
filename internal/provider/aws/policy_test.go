package aws

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheDocumentedPolicyAllowsEveryCall(t *testing.T) {
	documented := string(sure(os.ReadFile("../../../docs/operator-policy.json")))
	call := regexp.MustCompile(`\b(autoscaling|classic|ec2|elb|iam|route53|ssm)\.([A-Z]\w+)Input\b`)
	services := map[string]string{"elb": "elasticloadbalancing", "classic": "elasticloadbalancing"}
	calls := 0
	for _, file := range sure(filepath.Glob("*.go")) {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		for _, match := range call.FindAllStringSubmatch(string(sure(os.ReadFile(file))), -1) {
			calls++
			if action := cmp.Or(services[match[1]], match[1]) + ":" + match[2]; !strings.Contains(documented, `"`+action+`"`) {
				t.Errorf("%s calls %s, which the policy lacks", file, action)
			}
		}
	}
	if calls == 0 {
		t.Error("no call was found")
	}
}
