package kube

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"k8s.io/client-go/rest"
)

func TestFreshConnectionsTakeTheKubeconfigsProxy(t *testing.T) {
	api := httptest.NewServer(http.NotFoundHandler())
	defer api.Close()
	proxy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer proxy.Close()
	client, err := FreshConnections(&rest.Config{Host: api.URL, Proxy: func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) }})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := readMetrics(t.Context(), client, api.URL); err != nil {
		t.Errorf("the request went past the proxy: %v", err)
	}
}
