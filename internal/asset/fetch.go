package asset

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
)

// maxChecksumFile is far more than a list of hashes needs, should a mirror serve something else.
const maxChecksumFile = 1 << 20

// locate learns a release's URL and hash.
func (c *Cache) locate(ctx context.Context, name, version, arch string) (Asset, error) {
	file, sumsURL, err := upstream(name, version, arch)
	if err != nil {
		return Asset{}, err
	}
	body, err := c.get(ctx, sumsURL)
	if err != nil {
		return Asset{}, err
	}
	defer func() { _ = body.Close() }()
	sums, err := io.ReadAll(io.LimitReader(body, maxChecksumFile))
	if err != nil {
		return Asset{}, fmt.Errorf("reading %s: %w", path.Base(sumsURL), err)
	}
	hash, ok := findHash(string(sums), path.Base(file))
	if !ok {
		return Asset{}, fmt.Errorf("%s holds no SHA-256 for %s", path.Base(sumsURL), path.Base(file))
	}
	return Asset{Name: name, Version: version, Arch: arch, SHA256: hash, URL: file}, nil
}

type noticeKey struct{}

// WithNotice returns a context under which notice is told of each download as it begins, from any goroutine.
func WithNotice(ctx context.Context, notice func(Asset)) context.Context {
	return context.WithValue(ctx, noticeKey{}, notice)
}

// fetch downloads and publishes an asset. Nothing is unpacked before its hash is verified.
func (c *Cache) fetch(ctx context.Context, a Asset) error {
	return c.stage(ctx, a.Name, func(dir string) error {
		if c.has(a) { // Whoever held the stage before fetched it.
			return nil
		}
		if notice, ok := ctx.Value(noticeKey{}).(func(Asset)); ok {
			notice(a)
		}
		file, err := os.CreateTemp(dir, "download")
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		if err := os.Remove(file.Name()); err != nil { // It lasts while it is open.
			return err
		}
		if err := c.download(ctx, a, file); err != nil {
			return err
		}
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if err := unpack(a, file, dir); err != nil {
			return fmt.Errorf("unpacking %s: %w", path.Base(a.URL), err)
		}
		return c.publish(a, dir)
	})
}

func (c *Cache) download(ctx context.Context, a Asset, w io.Writer) error {
	body, err := c.get(ctx, a.URL)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w, hash), body); err != nil {
		return fmt.Errorf("downloading %s: %w", path.Base(a.URL), err)
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != a.SHA256 {
		return fmt.Errorf("%s has SHA-256 %s, want %s", path.Base(a.URL), got, a.SHA256)
	}
	return nil
}

// Reachable returns why a machine with an empty cache could not download an asset. Offline, only a mirror on loopback is asked.
func (c *Cache) Reachable(ctx context.Context, a Asset) error {
	body, err := c.get(ctx, a.URL)
	if errors.Is(err, errOffline) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", a, err)
	}
	return body.Close()
}

// get opens an upstream URL, through the mirror if there is one.
func (c *Cache) get(ctx context.Context, upstreamURL string) (io.ReadCloser, error) {
	source, err := c.Source(upstreamURL)
	if err != nil {
		return nil, err
	}
	body, err := c.open(ctx, source)
	if errors.Is(err, errOffline) {
		return nil, fmt.Errorf("not cached, and %w: unset the variable, set assets.fileRepository to a mirror on loopback, or fill the cache with `make setup` in a checkout", errors.Unwrap(err))
	}
	if _, unanswered := errors.AsType[*url.Error](err); unanswered && ctx.Err() == nil {
		return nil, fmt.Errorf("%w: check the network and HTTPS_PROXY, or set assets.fileRepository to a mirror", err)
	}
	return body, err
}

// Source returns where an upstream URL is fetched from: its path under the mirror, or itself.
func (c *Cache) Source(upstreamURL string) (string, error) {
	if c.Mirror == "" {
		return upstreamURL, nil
	}
	u, err := url.Parse(upstreamURL)
	if err != nil {
		return "", err
	}
	return url.JoinPath(c.Mirror, u.EscapedPath())
}
