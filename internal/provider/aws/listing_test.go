package aws

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
)

// canned answers each action with the content of its reply, for what moto cannot hold.
type canned map[string]string

func (c canned) Do(r *http.Request) (*http.Response, error) {
	action := r.FormValue("Action")
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("<" + action + "Response>" + c[action] + "</" + action + "Response>"))}, nil
}

func TestWhatElseASharedVPCHoldsIsNotIncomplete(t *testing.T) {
	cfg := aws.Config{Region: siteRegion, Credentials: aws.AnonymousCredentials{}, HTTPClient: canned{
		"DescribeLoadBalancers": `<DescribeLoadBalancersResult><LoadBalancers><member><LoadBalancerArn>arn</LoadBalancerArn>
			<LoadBalancerName>firewall</LoadBalancerName><Type>gateway</Type><VpcId>vpc-1</VpcId></member></LoadBalancers></DescribeLoadBalancersResult>`,
		"DescribeTargetGroups": `<DescribeTargetGroupsResult/>`,
		"DescribeRouteTables": `<routeTableSet><item><routeTableId>rtb-1</routeTableId><vpcId>vpc-1</vpcId><associationSet><item>
			<routeTableAssociationId>rtbassoc-1</routeTableAssociationId><publicIpv4Pool>ipv4pool-ec2-1</publicIpv4Pool></item></associationSet></item></routeTableSet>`,
	}}
	p := &Provider{ec2: ec2.NewFromConfig(cfg), elb: elb.NewFromConfig(cfg)}
	if _, _, err := p.listBalancers(t.Context(), func(_, vpc string) bool { return vpc == "vpc-1" }); err != nil {
		t.Error(err)
	}
	if tables, err := p.listRouteTables(t.Context()); len(tables) != 1 {
		t.Errorf("got %d route tables: %v", len(tables), err)
	}
}
