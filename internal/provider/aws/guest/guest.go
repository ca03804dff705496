// Package guest is AWS as an agent sees it.
package guest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/prusik-k8s/prusik/internal/asset"
	"github.com/prusik-k8s/prusik/internal/blob/s3"
	"github.com/prusik-k8s/prusik/internal/fleet"
	"github.com/prusik-k8s/prusik/internal/node/instance"
	"github.com/prusik-k8s/prusik/internal/provider/aws/boot"
	"github.com/prusik-k8s/prusik/internal/store"
)

// Cloud implements instance.Cloud.
type Cloud struct {
	config      boot.Config
	id, account string
	files       store.Cluster
	// maxPods is 0 where the network sets no limit.
	maxPods int

	ec2     *ec2.Client
	iam     *iam.Client
	route53 *route53.Client
	sts     *sts.Client
}

// New returns the cloud of the instance that this process runs on.
func New(ctx context.Context) (*Cloud, error) {
	c := &Cloud{}
	text, err := os.ReadFile(boot.ConfigFile)
	if err == nil {
		err = json.Unmarshal(text, &c.config)
	}
	if err != nil {
		return nil, fmt.Errorf("reading what the user data left: %w", err)
	}
	client := s3.WithReplyTimeout(awshttp.NewBuildableClient()) // a silent call would hold one of the agent's jobs for ever
	sdk, err := config.LoadDefaultConfig(ctx, config.WithRegion(c.config.Region), config.WithRetryMode(aws.RetryModeAdaptive), config.WithHTTPClient(client))
	if err != nil {
		return nil, err
	}
	identity, err := imds.NewFromConfig(sdk).GetInstanceIdentityDocument(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("reading the instance's metadata: %w", err)
	}
	c.id, c.account = identity.InstanceID, identity.AccountID
	c.ec2, c.iam, c.route53, c.sts = ec2.NewFromConfig(sdk), iam.NewFromConfig(sdk), route53.NewFromConfig(sdk), sts.NewFromConfig(sdk)
	if c.config.PodsInVPC { // a group may mix types, so only the instance knows its own
		if c.maxPods, err = c.podsThatFit(ctx, identity.InstanceType); err != nil {
			return nil, err
		}
	}

	sdk = sdk.Copy()
	sdk.Region = c.config.StoreRegion
	bucket, prefix, _ := store.S3Location(c.config.Store, c.config.Cluster)
	c.files.Bucket = s3.In(sdk, bucket, prefix)
	return c, nil
}

// Platform implements instance.Cloud.
func (c *Cloud) Platform() instance.Platform {
	return instance.Platform{
		Store: c.files,
		Cache: &asset.Cache{Dir: "/var/cache/prusik", Offline: os.Getenv("PRUSIK_OFFLINE") == "1"},
		Poll:  time.Second, Heartbeat: 2 * time.Second,
		// Route 53 takes up to a minute to spread a change.
		Patience: 90 * time.Second,
	}
}

// ProviderID implements instance.Cloud.
func (*Cloud) ProviderID(i fleet.Instance) string { return "aws:///" + i.Zone + "/" + i.ID }

// KubeletFlags implements instance.Cloud.
func (c *Cloud) KubeletFlags(string) ([]string, error) {
	var flags []string
	if c.maxPods > 0 {
		flags = append(flags, fmt.Sprint("max-pods=", c.maxPods))
	}
	// The stub that systemd puts in /etc/resolv.conf is on the host's loopback, out of the pods' reach.
	const upstream = "/run/systemd/resolve/resolv.conf"
	if _, err := os.Stat(upstream); err == nil {
		flags = append(flags, "resolv-conf="+upstream)
	}
	return flags, nil
}
