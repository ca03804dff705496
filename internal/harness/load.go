package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/prusik-k8s/prusik/internal/kube"
	"github.com/prusik-k8s/prusik/internal/probe"
)

const (
	loadEvery = 100 * time.Millisecond
	// WriteLabel is on the ConfigMaps that a Load writes.
	WriteLabel = "harness.prusik.io/write"
)

// Load makes ten API writes and ten web requests a second, each on a new connection and never retried.
type Load struct {
	writes, web *probe.Probe

	mu           sync.Mutex
	acknowledged []string
}

// Tally is what a Load saw.
type Tally struct {
	Writes, Web probe.Score
	// Acknowledged names the ConfigMaps that the API said it had stored.
	Acknowledged []string
}

// StartLoad writes ConfigMaps whose names start with prefix, and fetches webURL unless that is empty.
func StartLoad(ctx context.Context, user *rest.Config, prefix, webURL string) (*Load, error) {
	client, err := kube.FreshConnections(user)
	if err != nil {
		return nil, err
	}
	l := &Load{}
	var written atomic.Int64
	l.writes = probe.Start(ctx, "API writes", loadEvery, func(ctx context.Context) error {
		name := fmt.Sprintf("%s-%d", prefix, written.Add(1))
		body := fmt.Sprintf(`{"metadata": {"name": %q, "labels": {%q: ""}}}`, name, WriteLabel)
		err := probe.Request(client, http.MethodPost, user.Host+"/api/v1/namespaces/default/configmaps", body)(ctx)
		if err == nil {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.acknowledged = append(l.acknowledged, name)
		}
		return err
	})
	if webURL != "" {
		l.web = probe.Start(ctx, "web requests", loadEvery, probe.Get(client, webURL))
	}
	return l, nil
}

// Stop waits for the requests under way.
func (l *Load) Stop() Tally {
	tally := Tally{Writes: l.writes.Stop()}
	if l.web != nil {
		tally.Web = l.web.Stop()
	}
	tally.Acknowledged = l.acknowledged
	return tally
}

// WebURL reaches Web's Service from outside the cluster, whose network the host has no route to.
func WebURL(user *rest.Config) string {
	return user.Host + "/api/v1/namespaces/default/services/web:80/proxy/"
}

// User returns the credential of a ServiceAccount. An admin would hide an API server
// that takes requests before it has read the RBAC rules.
func User(ctx context.Context, admin *rest.Config, account string) (*rest.Config, error) {
	client, err := kube.New(admin)
	if err != nil {
		return nil, err
	}
	var token authenticationv1.TokenRequest
	body, err := client.Core.RESTClient().Post().Namespace(metav1.NamespaceDefault).Resource("serviceaccounts").Name(account).SubResource("token").
		SetHeader("Content-Type", "application/json").SetHeader("Accept", "application/json").Body([]byte("{}")).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &token)
	}
	if err != nil {
		return nil, fmt.Errorf("getting a token for %s: %w", account, err)
	}
	user := rest.AnonymousClientConfig(admin)
	user.BearerToken = token.Status.Token
	return user, nil
}

// Lost returns the acknowledged writes that the cluster does not have.
func Lost(ctx context.Context, client *kube.Client, acknowledged []string) ([]string, error) {
	list, err := client.Core.ConfigMaps(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{LabelSelector: WriteLabel})
	if err != nil {
		return nil, err
	}
	stored := map[string]bool{}
	for _, item := range list.Items {
		stored[item.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(acknowledged), func(name string) bool { return stored[name] }), nil
}
