package aws_test

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
)

func withSpec(lines string) string {
	text := strings.Replace(fixture("public"), "  iam: {legacy: false}\n", "", 1)
	return strings.Replace(text, "\nspec:\n", "\nspec:\n"+lines, 1)
}

func (a *account) object(bucket, key string) string {
	a.Helper()
	body := must(a.s3.GetObject(a.Context(), &s3.GetObjectInput{Bucket: &bucket, Key: &key})).Body
	defer body.Close()
	return string(must(io.ReadAll(body)))
}

func TestServiceAccountRolesAndAChannelInS3(t *testing.T) {
	const issuer, bucket = "open.s3.us-east-2.amazonaws.com/shop", "open"
	a := newAccount(t, withSpec(`  networking: {cni: {}}
  addons: [{manifest: "s3://open/addons/channel.yaml"}]
  serviceAccountIssuerDiscovery: {discoveryStore: "s3://open//shop/", enableAWSOIDCProvider: true, additionalAudiences: [vault]}
  iam:
    serviceAccountExternalPermissions:
    - {name: till, namespace: shop, aws: {inlinePolicy: '[{"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": "*"}]'}}
    - {name: audit, namespace: "team-*", aws: {inlinePolicy: '[{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}]'}}
`))
	ctx := a.Context()
	a.useStandIns(oldVersion)
	must(a.s3.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(bucket), CreateBucketConfiguration: &s3types.CreateBucketConfiguration{LocationConstraint: "us-east-2"}}))
	put := func(key, text string) {
		must(a.s3.PutObject(ctx, &s3.PutObjectInput{Bucket: new(bucket), Key: &key, Body: strings.NewReader(text)}))
	}
	put("addons/channel.yaml", "{kind: Addons, spec: {addons: [{name: motd, manifest: motd.yaml}]}}")
	put("addons/motd.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: motd}}")
	a.run("create", "-f", a.file)

	put("shop/openid/v1/jwks", `{"keys": []}`)
	if output, err := a.Prusik(ctx, "update", "cluster"); err == nil || !strings.Contains(output, "another cluster's keys") {
		t.Errorf("with keys in the store already: %v\n%s", err, output)
	}
	must(a.s3.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: new(bucket), Key: new("shop/openid/v1/jwks")}))

	a.wantNoWrites("the preview", func() { a.wantCreation(a.preview(), a.run("update", "cluster")) })
	a.run("update", "cluster", "--yes")
	a.equal("changes after the update", len(a.preview().Changes), 0)
	c := a.applied()
	c.contains(must(c.files().Addons(c.state().Orders.Addons).Read(ctx)).Objects, "name: motd")
	c.has(c.sources("masters", 10250), "100.72.0.0/13")
	a.equal("the issuer", c.nodesIn(controlPlane)[0].ControlPlane.APIServer.Flags["service-account-issuer"], []string{"https://" + issuer})
	c.contains(a.object(bucket, "shop/.well-known/openid-configuration"), `"jwks_uri":"https://`+issuer+`/openid/v1/jwks"`)
	var published struct{ Keys []map[string]string }
	if err := json.Unmarshal([]byte(a.object(bucket, "shop/openid/v1/jwks")), &published); err != nil || len(published.Keys) == 0 {
		t.Fatalf("the published keys are %v: %v", published, err)
	}
	a.equal("the parts of a published key", slices.Sorted(maps.Keys(published.Keys[0])), []string{"alg", "e", "kid", "kty", "n", "use"})

	provider := must(a.iam.ListOpenIDConnectProviders(ctx, nil)).OpenIDConnectProviderList[0].Arn
	c.has(must(a.iam.GetOpenIDConnectProvider(ctx, &iam.GetOpenIDConnectProviderInput{OpenIDConnectProviderArn: provider})).ClientIDList, "vault")
	till, audit := "till.shop.sa."+a.Cluster, "audit.team-wildcard.sa."+a.Cluster
	trust := must(url.PathUnescape(*must(a.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: &till})).Role.AssumeRolePolicyDocument))
	c.contains(trust, *provider)
	c.contains(trust, `"`+issuer+`:sub":["system:serviceaccount:shop:till"]`)
	c.contains(*must(a.iam.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &till, PolicyName: &till})).PolicyDocument, "SendMessage")

	roles := func() (names []string) {
		for _, role := range must(a.iam.ListRoles(ctx, nil)).Roles {
			if strings.Contains(*role.RoleName, ".sa.") {
				names = append(names, *role.RoleName)
			}
		}
		return slices.Sorted(slices.Values(names))
	}
	a.equal("roles", roles(), []string{audit, till})
	a.run("edit", "cluster", "--unset", "spec.iam.serviceAccountExternalPermissions[1]")
	a.run("update", "cluster", "--yes")
	a.equal("roles once one is dropped", roles(), []string{till})

	a.run("delete", "cluster", "--yes")
	a.equal("roles after delete", roles(), []string(nil))
	a.equal("providers after delete", len(must(a.iam.ListOpenIDConnectProviders(ctx, nil)).OpenIDConnectProviderList), 0)
	a.equal("published files after delete", len(must(a.s3.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: new(bucket), Prefix: new("shop")})).Contents), 0)
}

// TestMakersAddonsGetWhatTheyNeed needs the makers' own files, in the mirror that PRUSIK_ADDON_MIRROR names.
func TestMakersAddonsGetWhatTheyNeed(t *testing.T) {
	dir := os.Getenv("PRUSIK_ADDON_MIRROR")
	if dir == "" {
		t.Skip("PRUSIK_ADDON_MIRROR is not set")
	}
	mirror := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer mirror.Close()
	a := newAccount(t, withSpec(`  assets: {fileRepository: "`+mirror.URL+`"}
  networking: {amazonvpc: {}}
  metricsServer: {enabled: true}
  clusterAutoscaler: {enabled: true}
  nodeTerminationHandler: {enabled: true}
  awsLoadBalancerController: {enabled: true, enableShield: true, enableWAF: true, enableWAFv2: true}
`))
	a.useStandIns(oldVersion)
	a.run("create", "-f", a.file)
	t.Log(a.run("update", "cluster"))
	a.run("update", "cluster", "--yes")
	a.equal("changes after the update", len(a.preview().Changes), 0)

	c := a.applied()
	objects := must(c.files().Addons(c.state().Orders.Addons).Read(a.Context())).Objects
	for _, group := range c.groupsIn(worker) {
		c.contains(objects, ":"+*c.group(group).AutoScalingGroupName+"\n")
		c.is(c.boot(group).PodsInVPC, true)
	}
	c.contains(a.run("get", "assets"), mirror.URL+"/kubernetes/autoscaler/archive/")
	c.contains(c.policy("node"), "ec2:AssignPrivateIpAddresses")
	for _, action := range []string{"autoscaling:SetDesiredCapacity", "elasticloadbalancing:CreateRule", "wafv2:AssociateWebACL"} {
		c.contains(c.policy("master"), action)
		c.is(strings.Contains(c.policy("node"), action), false)
	}
}
