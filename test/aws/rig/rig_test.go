package rig

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/provider/aws/awstest"
	"github.com/prusik-k8s/prusik/internal/provider/aws/boot"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/store"
)

func TestMain(m *testing.M) {
	Init()
	os.Exit(m.Run())
}

// The store's prefix has characters that the user data must escape before it signs.
func TestUserDataStartsTheAgentOnceItsRoleAllows(t *testing.T) {
	const region, agent = "eu-west-1", "#!/bin/sh\necho \"agent: $* offline=$PRUSIK_OFFLINE\"; exec sleep infinity\n"
	ctx, account := t.Context(), awstest.Start(t)
	r := Start(t, account, region)
	config := boot.Config{Cluster: "shop.example.com", Store: "s3://" + account.Bucket + "/a+b=c", StoreRegion: region}
	node := revision.Node{Agent: asset.Asset{SHA256: digest([]byte(agent))}}
	files := must(store.Open(ctx, config.Store)).Cluster(config.Cluster)
	must(blob.Write(ctx, files.Bucket, store.AssetKey(node.Agent.SHA256), []byte(agent), blob.Any))

	role := new("nodes")
	must(r.iam.CreateRole(ctx, &iam.CreateRoleInput{RoleName: role, AssumeRolePolicyDocument: new("{}")}))
	must(r.iam.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: role}))
	must(r.iam.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: role, RoleName: role}))
	id := *must(r.ec2.RunInstances(ctx, &ec2.RunInstancesInput{
		ImageId: new("ami-00000000000002404"), MinCount: new(int32(1)), MaxCount: new(int32(1)),
		SubnetId:           must(r.ec2.DescribeSubnets(ctx, nil)).Subnets[0].SubnetId,
		IamInstanceProfile: &types.IamInstanceProfileSpecification{Name: role},
		UserData:           new(base64.StdEncoding.EncodeToString(must(boot.UserData(config, node)))),
	})).Instances[0].InstanceId
	eventually(t, "the refusal", func() bool { return strings.Contains(r.Console(id), "cannot get the agent") })

	grant := `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::%s/*"}]}`
	must(r.iam.PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: role, PolicyName: role, PolicyDocument: new(fmt.Sprintf(grant, account.Bucket))}))
	eventually(t, "the agent", func() bool { return strings.Contains(r.Console(id), "agent: run aws offline=1") })

	r.PullPlug(id)
	eventually(t, "the emulator to be told", func() bool {
		described := must(r.ec2.DescribeInstances(ctx, nil)).Reservations[0].Instances[0]
		return described.State.Name == types.InstanceStateNameTerminated
	})
}

func TestSignatureCoversTheRequest(t *testing.T) {
	key := mintKey()
	for name, change := range map[string]func(*http.Request){
		"":       func(*http.Request) {},
		"header": func(r *http.Request) { r.Header.Set("Extra", "other") },
		"host":   func(r *http.Request) { r.Host = "127.0.0.2" },
		"query":  func(r *http.Request) { r.URL.RawQuery += "&More=1" },
	} {
		request := httptest.NewRequest(http.MethodGet, "http://127.0.0.1/?Action=GetCallerIdentity", nil)
		request.Header.Set("Extra", "signed")
		if err := v4.NewSigner().SignHTTP(t.Context(), key, request, digest(nil), "sts", "eu-west-1", time.Now()); err != nil {
			t.Fatal(err)
		}
		change(request)
		if err := signatureOf(request).verify(request, nil, key); (err == nil) != (name == "") {
			t.Errorf("with a change of %q: %v", name, err)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting for " + what)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
