package aws

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/provider/aws/awstest"
)

// failing makes an action meet a fault some times, or always if that is negative.
func failing(action string, fault awstest.Fault, times int) func(awstest.Call) awstest.Fault {
	return func(c awstest.Call) awstest.Fault {
		if c.Action != action || times == 0 {
			return awstest.Fault{}
		}
		times--
		return fault
	}
}

// eachWriteOnce makes the first of all equal writes meet a fault.
func eachWriteOnce(fault awstest.Fault) func(awstest.Call) awstest.Fault {
	seen := map[string]bool{}
	return func(c awstest.Call) awstest.Fault {
		if !c.Writes() || seen[c.Body] {
			return awstest.Fault{}
		}
		seen[c.Body] = true
		return fault
	}
}

func TestNetworkFaults(t *testing.T) {
	account := awstest.Start(t)
	for name, fault := range map[string]func(awstest.Call) awstest.Fault{
		"every reply lost once": eachWriteOnce(awstest.LostReply),
		"a mixture":             awstest.Random(1, awstest.Rates{Throttle: 0.1, ServerError: 0.05, LostReply: 0.05, ShortPage: 0.5}),
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, account)
			before := s.census()
			account.Inject(fault)
			s.update(fullCluster, true)
			s.same(s.grown(before), fullGrowth)
			s.destroy()
			s.same(s.grown(before), "map[]")
		})
	}
	for name, story := range map[string]func(*site){
		"missing fields": missingFields, "interruptions": interruptions, "slow to know": slowToKnow, "says so": saysSo, "credentials": credentialSources,
	} {
		t.Run(name, func(t *testing.T) { story(newSite(t, account)) })
	}
}

// missingFields lets a plan fail, or repeat what is done, but never make or remove anything.
func missingFields(s *site) {
	s.update(fullCluster, true)
	before, noticed := s.census(), 0
	for seed := range uint64(30) {
		s.account.Inject(awstest.Random(seed, awstest.Rates{MissingField: 0.3}))
		n, err := s.provider().newNetwork(s.Context(), s.set, true)
		if err == nil {
			err = n.surveyBalancerSettings(s.Context(), n.have)
		}
		s.account.Inject(nil)
		if err != nil {
			noticed++
			s.has(err.Error(), "incompletely")
			continue
		}
		if n.converge(); len(n.refusals) == 0 {
			n.removeRest(n.steps)
			s.has(s.apply(n.plan), "!create ", "!delete ", "!replace ", "!- ")
		}
	}
	s.same([]any{s.grown(before), previewOf(s.plan(true)), noticed > 0}, "[map[]  true]")
}

// interruptions allows each run only a few steps.
func interruptions(s *site) {
	before := s.census()
	s.edit(fullCluster)
	finish := func(next func() *plan.Plan) (runs int) {
		for ; runs < 30; runs++ {
			var steps atomic.Int32
			if next().Apply(s.Context(), func(context.Context) error {
				if steps.Add(1) > 6 {
					return errors.New("killed")
				}
				return nil
			}) == nil {
				break
			}
		}
		return runs
	}
	s.same(finish(func() *plan.Plan { return s.plan(true) }) > 3, true)
	s.same([]any{s.grown(before), previewOf(s.plan(true))}, []any{fullGrowth, ""})
	s.same(finish(func() *plan.Plan { return sure(s.provider().PlanDestroy(s.Context())) }) > 3, true)
	s.same(s.grown(before), "map[]")

	// These stop a step half way.
	actions := []string{"AssociateDhcpOptions", "AttachInternetGateway", "AssociateRouteTable", "ModifyLoadBalancerAttributes"}
	for i, action := range actions {
		s.account.Inject(func(c awstest.Call) awstest.Fault {
			if slices.Contains(actions[i:], c.Action) {
				return awstest.Denied
			}
			return awstest.Fault{}
		})
		s.has(fmt.Sprint(s.plan(true).Apply(s.Context(), always)), action)
	}
	s.account.Inject(nil)
	s.update(fullCluster, true)
	s.same(s.grown(before), fullGrowth)
}

func slowToKnow(s *site) {
	codes := map[string]string{
		"ModifyVpcAttribute": "InvalidVpcID.NotFound", "CreateSubnet": "InvalidVpcID.NotFound", "CreateNatGateway": "InvalidAllocationID.NotFound",
		"CreateRoute": "InvalidRouteTableID.NotFound", "AuthorizeSecurityGroupIngress": "InvalidGroup.NotFound", "CreateLoadBalancer": "SubnetNotFound",
		"DeleteSubnet": "DependencyViolation", "ReleaseAddress": "AuthFailure", "DeleteTargetGroup": "ResourceInUse",
	}
	s.account.Inject(func(c awstest.Call) awstest.Fault {
		defer delete(codes, c.Action)
		return awstest.Fault{Status: http.StatusBadRequest, Code: codes[c.Action]}
	})
	s.update(privateCluster, true)
	s.destroy()
	s.account.Inject(nil)
	s.same(codes, "map[]")
}

func saysSo(s *site) {
	s.edit(publicCluster)
	s.account.Inject(failing("DescribeVpcs", awstest.ServerError, patience))
	pl := s.plan(true)
	s.account.Inject(failing("CreateVpc", awstest.Throttle, patience))
	s.apply(pl)
	s.account.Inject(failing("DeleteVpc", awstest.Fault{Status: http.StatusBadRequest, Code: "DependencyViolation"}, patience))
	s.destroy()
	s.has(strings.Join(s.said, "\n"), "keeps failing EC2 DescribeVpcs", "keeps failing to create VPC NAME", "Waiting for VPC NAME to fall out of use")

	s.account.Inject(failing("DescribeSubnets", awstest.Denied, -1))
	s.refuses(publicCluster, "looking for the cluster's subnet")
}

func credentialSources(s *site) {
	s.edit(publicCluster)
	s.Setenv("KOPS_AWS_ROLE_ARN", "arn:aws:iam::"+awstest.ID+":role/operator")
	s.account.Calls()
	s.plan(true)
	own := slices.DeleteFunc(s.account.Calls(), func(c awstest.Call) bool { return c.Key != os.Getenv("AWS_ACCESS_KEY_ID") })
	s.same([]any{len(own), own[0].Action}, "[1 AssumeRole]")

	metadata := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { s.Error("the metadata service was asked") }))
	defer metadata.Close()
	s.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", metadata.URL)
	for _, name := range []string{"KOPS_AWS_ROLE_ARN", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"} {
		s.Setenv(name, "")
	}
	s.refuses(publicCluster, "credentials")
}
