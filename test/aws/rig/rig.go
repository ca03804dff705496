// Package rig boots every instance that the emulator launches as a real local machine, from its real user data,
// and plays what AWS puts around it: metadata, IAM, volumes, routes, DNS, load balancers and the cloud controller.
// It does not enforce security groups, and it serves one cluster at a time.
package rig

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/prusik-k8s/prusik/internal/pki"
	"github.com/prusik-k8s/prusik/internal/provider/aws/awstest"
	"github.com/prusik-k8s/prusik/internal/provider/local/cgroup"
	"github.com/prusik-k8s/prusik/internal/provider/local/machine"
)

// Rig is the part of AWS that the emulator only keeps records of.
type Rig struct {
	t      *testing.T
	dir    string
	region string
	front  *front

	ec2     *ec2.Client
	elb     *elb.Client
	iam     *iam.Client
	route53 *route53.Client

	network  *machine.Network
	cgroup   cgroup.Group
	registry http.Handler
	// certificate, from issuer, stands in for every certificate in ACM.
	issuer      pki.Authority
	certificate tls.Certificate
	// work counts the goroutines that must have ended before the rig is cleared away.
	work sync.WaitGroup

	// bootScripts are by image id, and logged holds the lines that have been logged.
	bootScripts, logged sync.Map
	deny                atomic.Pointer[func(instance, action string) bool]
	guestImage          atomic.Pointer[string]

	// These belong to the goroutine that follows the emulator.
	resolvers map[netip.Addr]bool
	routes    map[netip.Prefix]netip.Addr
	holders   map[string]*instance
	listeners map[string]*listener

	mu        sync.Mutex
	instances map[string]*instance
	// balancers holds the private addresses of each load balancer, by its DNS name.
	balancers map[string][]netip.Addr
}

// Init must be the first call of TestMain, since a machine's first process is the test binary again.
func Init() {
	if len(os.Args) == 2 && os.Args[1] == "init" {
		if err := machine.Init(); err != nil {
			fmt.Println(err)
		}
		os.Exit(1)
	}
}

// Start runs a rig until the test ends. It points the environment at its own front of the account,
// and at a scratch copy of the asset cache.
func Start(t *testing.T, account *awstest.Account, region string) *Rig {
	t.Helper()
	r := &Rig{
		t: t, region: region, instances: map[string]*instance{},
		resolvers: map[netip.Addr]bool{}, routes: map[netip.Prefix]netip.Addr{}, holders: map[string]*instance{}, listeners: map[string]*listener{},
	}
	if err := r.open(account); err != nil {
		t.Fatalf("starting the rig, which needs root: %v", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	r.atEnd(func() error {
		stop()
		r.work.Wait()
		return r.explain()
	})
	r.work.Go(func() { r.repeat(ctx, "following the emulator", 2*time.Second, r.front.changed, r.follow) })
	r.work.Go(func() {
		r.repeat(ctx, "initialising nodes", 500*time.Millisecond, nil, new(controller{Rig: r}).initialise)
	})
	return r
}

func (r *Rig) open(account *awstest.Account) (err error) {
	// Overlays need a real file system, which /tmp often is not.
	if r.dir, err = os.MkdirTemp("/var/tmp", "prusik-rig"); err != nil {
		return err
	}
	r.atEnd(func() error { return os.RemoveAll(r.dir) })
	if r.cgroup, err = cgroup.Claim("prusik-rig-"+rand.Text(), r.path("cgroups.json")); err != nil {
		return err
	}
	r.atEnd(r.cgroup.Remove)
	if r.network, err = machine.NewNetwork(); err != nil {
		return err
	}
	r.atEnd(r.network.Close)
	if r.registry, err = newRegistry(r.path("registry")); err != nil {
		return err
	}
	r.connect(account)
	return errors.Join(os.Mkdir(r.path("volumes"), 0o700), os.Mkdir(r.path("uploads"), 0o700), r.copyCache(), r.issueCertificate())
}

func (r *Rig) connect(account *awstest.Account) {
	r.front = &front{rig: r, account: account, changed: make(chan struct{}, 1)}
	server := httptest.NewServer(r.front)
	r.t.Cleanup(server.Close)
	r.t.Setenv("AWS_ENDPOINT_URL", server.URL)
	config := account.Config(r.region)
	config.BaseEndpoint = &server.URL
	r.ec2, r.elb, r.iam, r.route53 = ec2.NewFromConfig(config), elb.NewFromConfig(config), iam.NewFromConfig(config), route53.NewFromConfig(config)
}

// AtBoot makes an image run a shell script before its user data. If that fails, so does the status check.
func (r *Rig) AtBoot(image, script string) { r.bootScripts.Store(image, script) }

// Deny refuses the calls of instances for which denied is true, whatever their roles allow.
// An action is named as in a policy.
func (r *Rig) Deny(denied func(instance, action string) bool) { r.deny.Store(&denied) }

// follow brings the machines and their network into line with the emulator's records.
func (r *Rig) follow(ctx context.Context) error {
	described, err := r.followInstances(ctx)
	if err != nil {
		return err
	}
	return errors.Join(r.followVolumes(ctx), r.followRoutes(ctx, described), r.followBalancers(ctx))
}

// repeat runs a job at intervals, and sooner when it is woken, until ctx ends.
func (r *Rig) repeat(ctx context.Context, what string, interval time.Duration, wake <-chan struct{}, job func(context.Context) error) {
	for ctx.Err() == nil {
		if err := job(ctx); err != nil && ctx.Err() == nil {
			r.logOnce("%s: %v", what, err)
		}
		time.Sleep(200 * time.Millisecond) // a burst of changes is worth one look
		select {
		case <-ctx.Done():
		case <-wake:
		case <-time.After(interval):
		}
	}
}

func (r *Rig) logOnce(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	if _, seen := r.logged.LoadOrStore(line, true); !seen {
		r.t.Logf("%s rig: %s", time.Now().UTC().Format(time.TimeOnly), line)
	}
}

func (r *Rig) atEnd(undo func() error) {
	r.t.Cleanup(func() {
		if err := undo(); err != nil {
			r.t.Errorf("clearing the rig away: %v", err)
		}
	})
}

func (r *Rig) path(names ...string) string { return filepath.Join(r.dir, filepath.Join(names...)) }
