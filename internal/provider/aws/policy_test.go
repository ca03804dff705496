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

func TestWhoeverMakesLoadBalancersMayReadTheVPC(t *testing.T) {
	for who, document := range map[string]string{
		"the operator":         string(sure(os.ReadFile("../../../docs/operator-policy.json"))),
		"the cloud controller": grants{}.cloudController().document(),
	} {
		for _, action := range []string{"ec2:DescribeAccountAttributes", "ec2:DescribeInternetGateways", "ec2:GetSecurityGroupsForVpc"} {
			if !strings.Contains(document, `"`+action+`"`) {
				t.Errorf("%s lacks %s", who, action)
			}
		}
	}
}

func TestPoliciesCompareByAction(t *testing.T) {
	except := statement{"Effect": "Allow", "NotAction": "iam:*", "Resource": []string{"*"}}
	narrow := allow("ec2:C", "*").when("Null", "key", "true")
	older := policy{except, allow("ec2:A", "*"), narrow, allow("ec2:B A", "*")}.merged()
	if want := (policy{except, allow("ec2:A B", "*"), narrow}); older.document() != want.document() {
		t.Errorf("merged to %s", older.document())
	}
	newer := policy{allow("ec2:B C", "*")}
	both := newer.keeping(sure(parsePolicy(older.document())))
	if want := (policy{newer[0], except, allow("ec2:A", "*"), narrow}); policyChange("p", both, want) != "" || len(both) != len(want) {
		t.Errorf("kept %s", both.document())
	}
	if got := policyChange("p", both, newer); got != "policy p -ec2:A,ec2:C" {
		t.Errorf("the preview of pruning is %q", got)
	}
}
