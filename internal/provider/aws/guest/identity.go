package guest

import (
	"context"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
)

// digestHeader binds a proof to one request to one cluster. It is signed but does not travel:
// the verifier supplies its own, and STS then refuses a proof that was made for anything else.
const digestHeader = "Prusik-Request"

func (c *Cloud) binding(digest []byte) string { return c.config.UID + ":" + hex.EncodeToString(digest) }

func (c *Cloud) presign(ctx context.Context, digest []byte) (*url.URL, error) {
	request, err := sts.NewPresignClient(c.sts).PresignGetCallerIdentity(ctx, &sts.GetCallerIdentityInput{}, func(o *sts.PresignOptions) {
		o.ClientOptions = append(o.ClientOptions, sts.WithAPIOptions(smithyhttp.SetHeaderValue(digestHeader, c.binding(digest))))
	})
	if err != nil {
		return nil, err
	}
	return url.Parse(request.URL)
}

// Prove implements instance.Cloud. The proof is the query of a signed call that asks STS who made it.
func (c *Cloud) Prove(ctx context.Context, digest []byte) (string, error) {
	signed, err := c.presign(ctx, digest)
	if err != nil {
		return "", err
	}
	return signed.RawQuery, nil
}

// Verify implements instance.Cloud.
func (c *Cloud) Verify(ctx context.Context, proof string, digest []byte) (fleet.Instance, error) {
	query, err := url.ParseQuery(proof)
	signedHeaders := strings.Split(query.Get("X-Amz-SignedHeaders"), ";")
	if err != nil || !slices.Equal(query["Action"], []string{"GetCallerIdentity"}) ||
		len(query["X-Amz-SignedHeaders"]) != 1 || !slices.Contains(signedHeaders, strings.ToLower(digestHeader)) {
		return fleet.Instance{}, errors.New("the proof is not a call of GetCallerIdentity that covers this request")
	}
	endpoint, err := c.presign(ctx, digest) // for its address alone: the caller never chooses whom we ask
	if err != nil {
		return fleet.Instance{}, err
	}
	endpoint.RawQuery = query.Encode()
	caller, err := c.askSTS(ctx, endpoint, digest)
	if err != nil {
		return fleet.Instance{}, fmt.Errorf("checking the proof with STS: %w", err)
	}
	return c.instanceOf(ctx, caller)
}

func (c *Cloud) askSTS(ctx context.Context, call *url.URL, digest []byte) (arn.ARN, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, call.String(), nil)
	if err != nil {
		return arn.ARN{}, err
	}
	request.Header.Set(digestHeader, c.binding(digest))
	client := http.Client{Timeout: 15 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return arn.ARN{}, failure.Err // without the URL, which holds a session token
	}
	defer response.Body.Close()
	var answer struct {
		ARN  string `xml:"GetCallerIdentityResult>Arn"`
		Code string `xml:"Error>Code"`
	}
	if err := xml.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&answer); err != nil || response.StatusCode != http.StatusOK {
		return arn.ARN{}, fmt.Errorf("%s %s", response.Status, answer.Code)
	}
	return arn.Parse(answer.ARN)
}

// instanceOf takes the session's name for an instance's ID only if the role is that instance's own.
// Anybody who may assume some other role can call their session what they like.
func (c *Cloud) instanceOf(ctx context.Context, caller arn.ARN) (fleet.Instance, error) {
	parts := strings.Split(caller.Resource, "/")
	if caller.AccountID != c.account || len(parts) != 3 || parts[0] != "assumed-role" {
		return fleet.Instance{}, fmt.Errorf("%s is not an instance of this account", caller)
	}
	described, err := c.describeOne(ctx, parts[2])
	if err != nil {
		return fleet.Instance{}, err
	}
	i := tags.Instance(described)
	if described.IamInstanceProfile == nil || i.Bastion {
		return fleet.Instance{}, fmt.Errorf("instance %s has no role in Kubernetes", i.ID)
	}
	name := path.Base(aws.ToString(described.IamInstanceProfile.Arn))
	profile, err := c.iam.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	if err != nil {
		return fleet.Instance{}, err
	}
	if p := profile.InstanceProfile; p == nil || len(p.Roles) != 1 || aws.ToString(p.Roles[0].RoleName) != parts[1] {
		return fleet.Instance{}, fmt.Errorf("role %s is not that of instance %s", parts[1], i.ID)
	}
	return i, nil
}
