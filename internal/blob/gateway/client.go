package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/prusik-k8s/prusik/internal/blob"
)

// Client returns the Bucket that a Handler serves at baseURL. What the Handler does not allow
// fails with fs.ErrPermission.
func Client(httpClient *http.Client, baseURL string) blob.Bucket {
	return client{httpClient, strings.TrimSuffix(baseURL, "/")}
}

type client struct {
	http *http.Client
	base string
}

func (c client) Get(ctx context.Context, key string) (io.ReadCloser, blob.Version, error) {
	body, version, err := c.do(ctx, http.MethodGet, objectPath, key, nil, blob.Absent)
	if err != nil {
		return nil, blob.Absent, fmt.Errorf("reading %s: %w", key, err)
	}
	return body, version, nil
}

func (c client) Put(ctx context.Context, key string, body io.ReadSeeker, expect blob.Version) (blob.Version, error) {
	// net/http would close a file that is the caller's.
	reply, version, err := c.do(ctx, http.MethodPut, objectPath, key, io.NopCloser(body), expect)
	if err != nil {
		return blob.Absent, fmt.Errorf("writing %s: %w", key, err)
	}
	return version, reply.Close()
}

func (c client) Delete(ctx context.Context, key string) error {
	reply, _, err := c.do(ctx, http.MethodDelete, objectPath, key, nil, blob.Absent)
	if err != nil {
		return fmt.Errorf("deleting %s: %w", key, err)
	}
	return reply.Close()
}

func (c client) List(ctx context.Context, prefix string) ([]string, error) {
	reply, _, err := c.do(ctx, http.MethodGet, listPath, prefix, nil, blob.Absent)
	if err != nil {
		return nil, fmt.Errorf("listing %q: %w", prefix, err)
	}
	defer func() { _ = reply.Close() }()
	var keys []string
	if err := json.NewDecoder(reply).Decode(&keys); err != nil {
		return nil, fmt.Errorf("listing %q: %w", prefix, err)
	}
	return keys, nil
}

func (c client) do(ctx context.Context, method, path, key string, body io.Reader, expect blob.Version) (io.ReadCloser, blob.Version, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base+path+"?key="+url.QueryEscape(key), body)
	if err != nil {
		return nil, blob.Absent, err
	}
	req.Header.Set(versionHeader, string(expect))
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, blob.Absent, err
	}
	if resp.StatusCode != http.StatusOK {
		return nil, blob.Absent, refusal(resp)
	}
	return resp.Body, blob.Version(resp.Header.Get(versionHeader)), nil
}

func refusal(resp *http.Response) error {
	message, _ := io.ReadAll(io.LimitReader(resp.Body, 4<<10))
	_ = resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusGone:
		return blob.ErrNotFound
	case http.StatusPreconditionFailed:
		return blob.ErrConflict
	case http.StatusForbidden:
		return fmt.Errorf("this instance has no such access to the state store: %w", fs.ErrPermission)
	}
	return fmt.Errorf("the state store's gateway answered %s: %s", resp.Status, bytes.TrimSpace(message))
}
