package instance

import (
	"context"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob"
	"github.com/prusik-k8s/prusik/internal/control"
	"github.com/prusik-k8s/prusik/internal/node/process"
)

// keepLogs saves the logs for as long as something ails the instance, since it may then be out of the API's reach.
// The faults of an ordinary boot pass before the first turn.
func (i *Instance) keepLogs(ctx context.Context) {
	const first, every = 4, 30
	for beats := 0; Sleep(ctx, i.Heartbeat); {
		if beats++; !i.Ailing() {
			beats = 0
		} else if beats%every == first {
			i.saveLogs(ctx)
		}
	}
}

func (i *Instance) saveLogs(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	logs := control.Logs{Saved: time.Now(), Tails: process.Tails(32 << 10)}
	_, _ = i.Store.Logs(i.Instance).Put(ctx, logs, blob.Any) // failing that, there is the console
}

// Fail says that a roll need not wait for this instance any longer. The logs go first, since the roll will end it.
func (i *Instance) Fail(ctx context.Context, part Part, err error) {
	if i.Current().Failure == "" {
		i.saveLogs(ctx)
		i.fail(part, err)
	}
}
