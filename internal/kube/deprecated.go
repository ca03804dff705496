package kube

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"golang.org/x/sync/errgroup"

	"github.com/prusik-k8s/prusik/internal/finding/check"
	"github.com/prusik-k8s/prusik/internal/release"
)

const (
	deprecatedMetric = "apiserver_requested_deprecated_apis"
	requestsMetric   = "apiserver_request_total"
)

// DeprecatedAPIs returns those that clients have called since the API servers started.
// Each server counts for itself and a load balancer picks one, so it takes several samples.
func (c *Client) DeprecatedAPIs(ctx context.Context, samples int) ([]check.APIUse, error) {
	client, err := FreshConnections(c.config)
	if err != nil {
		return nil, err
	}
	texts := make([][]byte, samples)
	var reads errgroup.Group
	for n := range texts {
		reads.Go(func() (err error) {
			texts[n], err = readMetrics(ctx, client, c.config.Host)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, fmt.Errorf("reading the API server's metrics: %w", err)
	}
	return deprecatedIn(bytes.Join(texts, nil))
}

func readMetrics(ctx context.Context, client *http.Client, host string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, host+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the answer is %s", response.Status)
	}
	return io.ReadAll(response.Body)
}

func deprecatedIn(metrics []byte) ([]check.APIUse, error) {
	var wanted bytes.Buffer // two of the hundreds of metrics, which take megabytes
	for line := range bytes.Lines(metrics) {
		if bytes.HasPrefix(line, []byte(deprecatedMetric+"{")) || bytes.HasPrefix(line, []byte(requestsMetric+"{")) {
			wanted.Write(line)
		}
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&wanted)
	if err != nil {
		return nil, err
	}
	verbs, removals := map[string][]string{}, map[string]int{}
	for _, m := range families[requestsMetric].GetMetric() {
		verbs[resourceOf(m)] = append(verbs[resourceOf(m)], label(m, "verb"))
	}
	for _, m := range families[deprecatedMetric].GetMetric() {
		if removed, announced := release.MinorOf(label(m, "removed_release")); announced {
			removals[resourceOf(m)] = removed.Minor
		}
	}
	var uses []check.APIUse
	for _, resource := range slices.Sorted(maps.Keys(removals)) {
		slices.Sort(verbs[resource])
		uses = append(uses, check.APIUse{Resource: resource, RemovedIn: removals[resource], Verbs: slices.Compact(verbs[resource])})
	}
	return uses, nil
}

func resourceOf(m *dto.Metric) string {
	return path.Join(label(m, "group"), label(m, "version"), label(m, "resource"))
}

func label(m *dto.Metric, name string) string {
	for _, pair := range m.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}
