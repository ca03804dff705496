package awstest_test

import (
	"bytes"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/blob/s3"
	"github.com/prusik-k8s/prusik/internal/provider/aws/awstest"
)

func TestAccount(t *testing.T) {
	account := awstest.Start(t)

	t.Run("gives a chosen id", func(t *testing.T) {
		client := ec2.NewFromConfig(account.Config("us-west-2"))
		out, err := client.CreateVpc(t.Context(), &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")}, awstest.WithID("vpc-00000001"))
		if err != nil || *out.Vpc.VpcId != "vpc-00000001" {
			t.Fatalf("got %+v, %v", out, err)
		}
		if all, err := client.DescribeVpcs(t.Context(), nil); err != nil || len(all.Vpcs) != 2 {
			t.Errorf("got %+v, %v, want it beside the default VPC", all, err)
		}
	})
	t.Run("gives no address twice", func(t *testing.T) {
		const usable = 11 // of the 16 in a /28
		client := ec2.NewFromConfig(account.Config("us-west-1"))
		vpc, err := client.CreateVpc(t.Context(), &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})
		if err != nil {
			t.Fatal(err)
		}
		subnet, err := client.CreateSubnet(t.Context(), &ec2.CreateSubnetInput{VpcId: vpc.Vpc.VpcId, CidrBlock: new("10.0.0.0/28")})
		if err != nil {
			t.Fatal(err)
		}
		given := map[string]bool{}
		for range usable {
			out, err := client.CreateNetworkInterface(t.Context(), &ec2.CreateNetworkInterfaceInput{SubnetId: subnet.Subnet.SubnetId})
			if err != nil {
				t.Fatal(err)
			}
			given[*out.NetworkInterface.PrivateIpAddress] = true
		}
		if len(given) != usable || given["10.0.0.1"] {
			t.Errorf("got %v, want %d addresses, and not the router's", given, usable)
		}
	})
	t.Run("holds an object as large as an API server", func(t *testing.T) {
		bucket, err := s3.Open(t.Context(), account.Bucket, "assets")
		if err != nil {
			t.Fatal(err)
		}
		binary := bytes.Repeat([]byte("0123456789"), 11<<20)
		if _, err := blob.Write(t.Context(), bucket, "binary", binary, blob.Any); err != nil {
			t.Fatal(err)
		}
		if got, _, err := blob.Read(t.Context(), bucket, "binary"); err != nil || !bytes.Equal(got, binary) {
			t.Errorf("read %d bytes of %d: %v", len(got), len(binary), err)
		}
	})
}
