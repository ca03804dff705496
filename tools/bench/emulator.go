package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prusik-k8s/prusik/internal/blob/blobtest"
	"github.com/prusik-k8s/prusik/internal/harness"
	"github.com/prusik-k8s/prusik/internal/provider/aws/awstest"
)

// awsLatency is added to each call, as it was for the baseline.
const awsLatency = 50 * time.Millisecond

const onEmulator = "On the emulator (moto), with 50 ms added to each call and the state store on its S3."

// emulator is an AWS account with a state store, and a mirror of all that is downloaded.
type emulator struct {
	*awstest.Account
	dir    string
	mirror *mirror
	calls  atomic.Int64
}

// withEmulator points this process and its children at an empty account while use runs.
func withEmulator(use func(*emulator) error) error {
	dir, err := os.MkdirTemp("", "prusik-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	account, stop, err := awstest.Run(filepath.Join(dir, "moto"))
	if err != nil {
		return err
	}
	defer stop()
	e := &emulator{Account: account, dir: dir, mirror: startMirror()}
	defer e.mirror.Close()
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e.calls.Add(1)
		time.Sleep(awsLatency)
		account.ServeHTTP(w, r)
	}))
	defer front.Close()
	defer blobtest.PointAt(front.URL)()
	return use(e)
}

func (e *emulator) store() string { return "s3://" + e.Bucket }

// cost is what one run of a command took.
type cost struct {
	took  time.Duration
	calls int64
}

// run runs prusik or kops, with a home and a cache that are the emulator's. Variables may follow the command line.
func (e *emulator) run(ctx context.Context, program, line string, variables ...string) (cost, string, error) {
	cmd := harness.Sandbox{Binary: program, Dir: e.dir, Cluster: benchCluster, Store: e.store()}.Command(ctx, strings.Fields(line)...)
	cmd.Dir = e.dir
	cmd.Env = append(cmd.Env, "HOME="+e.dir, "XDG_CACHE_HOME="+e.dir, "PRUSIK_CACHE="+filepath.Join(e.dir, "cache"), "KOPS_STATE_STORE="+e.store(),
		// kops has no offline mode. Go takes no proxy to loopback, and the mirror forwards nothing.
		"KOPS_BASE_URL="+e.mirror.URL+"/kops", "HTTP_PROXY="+e.mirror.URL, "HTTPS_PROXY="+e.mirror.URL, "NO_PROXY=", "no_proxy=")
	cmd.Env = append(cmd.Env, variables...)
	before, began := e.calls.Load(), time.Now()
	output, err := cmd.CombinedOutput()
	c := cost{time.Since(began), e.calls.Load() - before}
	if err != nil {
		return c, "", fmt.Errorf("%s %s: %w\n%s", filepath.Base(program), line, err, output)
	}
	return c, string(output), nil
}

// timedCommand is a command line, in which ROUND counts the runs, and a text that shows that it has done its work.
type timedCommand struct {
	line, says string
	variables  []string
}

// medianCosts runs the commands in turn, three times over, and returns the median run of each.
func (e *emulator) medianCosts(ctx context.Context, program string, commands []timedCommand) ([]cost, error) {
	runs := make([][]cost, len(commands))
	for round := range 3 {
		for n, command := range commands {
			c, output, err := e.run(ctx, program, strings.ReplaceAll(command.line, "ROUND", fmt.Sprint(round)), command.variables...)
			if err != nil {
				return nil, err
			}
			if !strings.Contains(output, command.says) {
				return nil, fmt.Errorf("%s %s did not say %q:\n%s", filepath.Base(program), command.line, command.says, output)
			}
			runs[n] = append(runs[n], c)
		}
	}
	medians := make([]cost, len(commands))
	for n, costs := range runs {
		medians[n] = slices.SortedFunc(slices.Values(costs), func(a, b cost) int { return cmp.Compare(a.took, b.took) })[1]
	}
	return medians, nil
}
