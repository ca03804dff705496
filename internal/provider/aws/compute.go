package aws

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/manifest"
	"github.com/prusik-k8s/prusik/internal/plan"
	"github.com/prusik-k8s/prusik/internal/provider/aws/tags"
	"github.com/prusik-k8s/prusik/internal/revision"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// compute is what a Provider remembers about machines. None of it changes once it is known.
type compute struct {
	images       memo[ec2types.Image]
	machineTypes memo[ec2types.InstanceTypeInfo]
	offerings    memo[[]ec2types.InstanceTypeOffering]
	extraGroups  memo[bool]
	nodes        memo[revision.Node]
	versions     memo[templateVersion]
	scaledIn     memo[bool]
	storeRegion  cached[string]
	// groupLocks and templateLocks are keyed by instance group. The first may be held while the second is taken.
	groupLocks, templateLocks keyed[sync.Mutex]
}

// Pace implements provider.Provider.
func (p *Provider) Pace() rollout.Pace {
	return rollout.Pace{
		Soak: 30 * time.Second, Grace: 30 * time.Second, Timeout: 15 * time.Minute, Drain: 15 * time.Minute,
		Typical: rollout.Typical{
			Boot: 90 * time.Second, Launch: 500 * time.Millisecond, Join: 10 * time.Second,
			Swap: 30 * time.Second, Lift: 15 * time.Second, Drain: 30 * time.Second, Errand: 3 * time.Second,
		},
	}
}

// planCompute plans what instances need beside the network: roles and the key pair. It reads concurrently
// and adds in order, so that a preview reads the same each time.
func (p *Provider) planCompute(ctx context.Context, set *manifest.Set, prune bool) (additions, error) {
	readers := []func(context.Context) (additions, error){
		func(ctx context.Context) (additions, error) { return p.planRoles(ctx, set, prune) },
		func(ctx context.Context) (additions, error) { return p.planKeyPairs(ctx, set, prune) },
		func(ctx context.Context) (additions, error) { return nil, p.checkTemplates(ctx, set) },
	}
	found, err := inParallel(ctx, readers, func(ctx context.Context, read func(context.Context) (additions, error)) (additions, error) {
		return read(ctx)
	})
	return inOrder(found), err
}

// additions are the steps that a reader has decided on.
type additions func(*plan.Plan)

func inOrder(all []additions) additions {
	return func(pl *plan.Plan) {
		for _, add := range all {
			if add != nil {
				add(pl)
			}
		}
	}
}

// inParallel returns the result of read for each item, or the first error.
func inParallel[Item, Result any](ctx context.Context, items []Item, read func(context.Context, Item) (Result, error)) ([]Result, error) {
	results := make([]Result, len(items))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(8) // more would only be throttled
	for n, item := range items {
		readers.Go(func() (err error) {
			results[n], err = read(ctx, item)
			return err
		})
	}
	return results, readers.Wait()
}

// node returns a stored node revision that was built for AWS.
func (p *Provider) node(ctx context.Context, id string) (revision.Node, error) {
	return p.nodes.at(id).get(func() (revision.Node, error) {
		node, err := p.Files.Node(id).Read(ctx)
		if err != nil {
			return node, err
		}
		return node, builtForEC2(node)
	})
}

// mine is the filter for what prusik made for this cluster.
func (p *Provider) mine(more ...ec2types.Filter) []ec2types.Filter {
	return append(more, where("tag:"+tags.UID, p.UID))
}

// digest returns 64 characters, the most that every call takes as a client token.
func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}

// keyed makes a value for each key when it is first asked for.
type keyed[T any] struct{ values sync.Map }

func (k *keyed[T]) at(key string) *T {
	value, _ := k.values.LoadOrStore(key, new(T))
	return value.(*T)
}

// memo reads each key's value once, however many ask at the same time.
type memo[T any] = keyed[cached[T]]

// optional leaves a zero value out of a request.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// without returns the items of a list that another lacks.
func without(list, other []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(other, item) })
}
