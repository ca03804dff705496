package sim

import (
	"context"
	"crypto/ed25519"
	"encoding/json"
	"runtime/metrics"
	"time"

	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/rollout"
)

// Cost is what a roll asks of the operator's machine, the state store and the cloud. The model's own work is left out.
type Cost struct {
	Ticks []Tick
	// Journal is the size of the largest record, and Written that of all of them, in bytes.
	Journal, Written int
	// Writes counts the records, CloudCalls the steps that went to the cloud, and NodeCalls those that went to Kubernetes.
	Writes, CloudCalls, NodeCalls int
}

// Tick is the cost of one call of the driver, which may take thousands of steps.
type Tick struct {
	// Deciding is all the time in the driver, copies and comparisons included.
	// Encoding is what a write then adds: making JSON of the record, and signing its orders.
	Deciding, Encoding time.Duration
	// Allocated is the bytes that both took from the heap.
	Allocated uint64
}

// Measure plays a scenario, and takes its cost with a clock of the caller's.
func Measure(s Scenario, clock func() time.Duration) (Result, Cost) {
	m := &meter{clock: clock, key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}
	m.heap[0].Name = "/gc/heap/allocs:bytes"
	w := newWorld(s, nil)
	w.tamper = func(o *operator) { m.operator, o.driver.World, o.tick = o, m, m.measure }
	result := w.run()
	return result, m.cost
}

// meter stands between the driver and the model, and runs only while the driver does.
type meter struct {
	*operator
	clock func() time.Duration
	key   ed25519.PrivateKey
	heap  [1]metrics.Sample
	cost  Cost

	current   Tick
	since     time.Duration
	allocated uint64
}

func (m *meter) start() {
	metrics.Read(m.heap[:])
	m.allocated, m.since = m.heap[0].Value.Uint64(), m.clock()
}

func (m *meter) stop(account *time.Duration) {
	*account += m.clock() - m.since
	metrics.Read(m.heap[:])
	m.current.Allocated += m.heap[0].Value.Uint64() - m.allocated
}

func (m *meter) measure(ctx context.Context, now time.Time) (rollout.Progress, error) {
	m.current = Tick{}
	m.start()
	progress, err := m.driver.Tick(ctx, now)
	m.stop(&m.current.Deciding)
	m.cost.Ticks = append(m.cost.Ticks, m.current)
	return progress, err
}

// Observe implements rollout.World.
func (m *meter) Observe(ctx context.Context, j rollout.Journal) (rollout.Observed, error) {
	m.stop(&m.current.Deciding)
	defer m.start()
	return m.operator.Observe(ctx, j)
}

// Save implements rollout.World. It encodes what the state store does.
func (m *meter) Save(ctx context.Context, r rollout.Record) error {
	m.stop(&m.current.Deciding)
	m.start()
	data, err := json.Marshal(r)
	if err == nil && r.Orders.Seq != m.w.published.Seq {
		_, err = control.Sign(r.Orders, m.key)
	}
	m.stop(&m.current.Encoding)
	defer m.start()
	if err != nil {
		return err
	}
	m.cost.Writes++
	m.cost.Journal, m.cost.Written = max(m.cost.Journal, len(data)), m.cost.Written+len(data)
	return m.operator.Save(ctx, r)
}

// Take implements rollout.World.
func (m *meter) Take(ctx context.Context, steps []rollout.Step) []error {
	m.stop(&m.current.Deciding)
	defer m.start()
	for _, step := range steps {
		switch step.(type) {
		case rollout.Mark, rollout.Evict:
			m.cost.NodeCalls++
		default:
			m.cost.CloudCalls++
		}
	}
	return m.operator.Take(ctx, steps)
}

// Large is a minor upgrade of three seats and many workers in three zones, with 30 pods on each.
// Every time varies as on AWS, so that the instances do not move in step, and the operator looks once a second.
func Large(workers, groups int) Scenario {
	s := Scenario{Seats: 3, Change: Minor, Platform: AWS(), Pods: 30, LongNames: true}
	s.Platform.Tick, s.Platform.Idle, s.Platform.LaunchEvery = time.Second, time.Second, ec2LaunchEvery
	for _, size := range (Timing{Workers: workers, Groups: groups}).Sizes() {
		s.Workers = append(s.Workers, Workers{Size: size, Subnets: 3})
	}
	return s
}
