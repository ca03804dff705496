package guest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/prusik-k8s/prusik/internal/provider/aws/boot"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// callers maps an access key to whom STS takes it for.
var callers = map[string]string{
	"worker":   "arn:aws:sts::111:assumed-role/nodes/i-worker",
	"impostor": "arn:aws:sts::111:assumed-role/nodes/i-seated",
	"stranger": "arn:aws:sts::222:assumed-role/nodes/i-worker",
	"foreign":  "arn:aws:sts::111:assumed-role/nodes/i-foreign",
	"person":   "arn:aws:iam::111:user/nodes/i-worker",
}

// account answers as STS, EC2 and IAM. It checks signatures, which the emulator does not.
func account(w http.ResponseWriter, r *http.Request) {
	type instance struct{ id, cluster, role string }
	switch r.FormValue("Action") {
	case "GetCallerIdentity":
		key, _, _ := strings.Cut(r.FormValue("X-Amz-Credential"), "/")
		if signature(r, key) != r.FormValue("X-Amz-Signature") {
			http.Error(w, "<R><Error><Code>SignatureDoesNotMatch</Code></Error></R>", http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, "<R><GetCallerIdentityResult><Arn>%s</Arn></GetCallerIdentityResult></R>", callers[key])
	case "DescribeInstances":
		filters := map[string]string{}
		for n := range 4 {
			filters[r.FormValue(fmt.Sprint("Filter.", n, ".Name"))] = r.FormValue(fmt.Sprint("Filter.", n, ".Value.1"))
		}
		fmt.Fprint(w, "<DescribeInstancesResponse><reservationSet><item><instancesSet>")
		for _, i := range []instance{{"i-worker", "ours", "nodes"}, {"i-seated", "ours", "masters"}, {"i-foreign", "theirs", "nodes"}} {
			if filters["instance-id"] == i.id && slices.Contains([]string{"", i.cluster}, filters["tag:"+tags.UID]) {
				fmt.Fprintf(w, "<item><instanceId>%s</instanceId><iamInstanceProfile><arn>p/%s</arn></iamInstanceProfile></item>", i.id, i.role)
			}
		}
		fmt.Fprint(w, "</instancesSet></item></reservationSet></DescribeInstancesResponse>")
	case "GetInstanceProfile":
		fmt.Fprintf(w, "<R><GetInstanceProfileResult><InstanceProfile><Roles><member><RoleName>%s</RoleName></member></Roles></InstanceProfile></GetInstanceProfileResult></R>",
			r.FormValue("InstanceProfileName"))
	}
}

// signature signs what has arrived again.
func signature(r *http.Request, key string) string {
	const ofNoBody = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	query := r.URL.Query()
	query.Del("X-Amz-Signature")
	again := &http.Request{Method: r.Method, URL: &url.URL{Host: r.Host, Path: r.URL.Path, RawQuery: query.Encode()}, Header: http.Header{}}
	again.Header.Set(digestHeader, r.Header.Get(digestHeader))
	at, _ := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
	signed, _, _ := v4.NewSigner().PresignHTTP(r.Context(), aws.Credentials{AccessKeyID: key, SecretAccessKey: key}, again, ofNoBody, "sts", "eu-west-1", at)
	query, _ = url.ParseQuery(signed)
	return query.Get("X-Amz-Signature")
}

func TestOnlyTheClustersOwnInstanceProvesItsOwnRequest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(account))
	defer server.Close()
	cloud := func(key, cluster string) *Cloud {
		sdk := aws.Config{Region: "eu-west-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider(key, key, "")}
		return &Cloud{config: boot.Config{UID: cluster}, account: "111", ec2: ec2.NewFromConfig(sdk), iam: iam.NewFromConfig(sdk), sts: sts.NewFromConfig(sdk)}
	}
	prove := func(key, cluster, request string) string {
		proof, err := cloud(key, cluster).Prove(t.Context(), []byte(request))
		if err != nil {
			t.Fatal(err)
		}
		return proof
	}
	verifier, genuine := cloud("seated", "ours"), prove("worker", "ours", "keys")
	if i, err := verifier.Verify(t.Context(), genuine, []byte("keys")); err != nil || i.ID != "i-worker" || i.ControlPlane {
		t.Fatalf("a worker is taken for %q, with error %v", i.ID, err)
	}
	for name, c := range map[string]struct{ proof, refusal string }{
		"replayed for other keys":     {prove("worker", "ours", "other keys"), "SignatureDoesNotMatch"},
		"made for another cluster":    {prove("worker", "theirs", "keys"), "SignatureDoesNotMatch"},
		"covering no request":         {strings.Replace(genuine, "%3Bprusik-request", "", 1), "covers this request"},
		"of another call":             {genuine + "&Action=AssumeRole", "not a call of GetCallerIdentity"},
		"naming another instance":     {prove("impostor", "ours", "keys"), "role nodes is not that of instance i-seated"},
		"from another account":        {prove("stranger", "ours", "keys"), "not an instance of this account"},
		"from another cluster's node": {prove("foreign", "ours", "keys"), "does not list i-foreign"},
		"from a person":               {prove("person", "ours", "keys"), "not an instance of this account"},
	} {
		if _, err := verifier.Verify(t.Context(), c.proof, []byte("keys")); !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("a proof %s gave %v, want %q", name, err, c.refusal)
		}
	}
}
