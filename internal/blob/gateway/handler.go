// Package gateway lends part of a Bucket to another process over HTTP.
//
// Keys and prefixes travel in the query, where no server or client tidies them as it would a path.
package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/prusik-k8s/prusik/internal/blob"
)

const (
	objectPath    = "/object"
	listPath      = "/list"
	versionHeader = "Blob-Version"
)

// Handler serves b to a Client. allow is asked about every key, and about a listing's prefix
// as a read. It only ever sees clean keys, so it may safely compare prefixes.
func Handler(b blob.Bucket, allow func(write bool, key string) bool) http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, write bool, check func(string) error, serve operation) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			key := r.URL.Query().Get("key")
			if err := check(key); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
			} else if !allow(write, key) {
				w.WriteHeader(http.StatusForbidden)
			} else if err := serve(w, r, b, key); err != nil {
				http.Error(w, err.Error(), status(err))
			}
		})
	}
	route("GET "+objectPath, false, blob.CheckKey, get)
	route("PUT "+objectPath, true, blob.CheckKey, put)
	route("DELETE "+objectPath, true, blob.CheckKey, remove)
	route("GET "+listPath, false, blob.CheckPrefix, list)
	return mux
}

type operation func(w http.ResponseWriter, r *http.Request, b blob.Bucket, key string) error

// status says 410 for an absent object, so that the 404 of a wrong URL is never taken for one.
func status(err error) int {
	switch {
	case errors.Is(err, blob.ErrNotFound):
		return http.StatusGone
	case errors.Is(err, blob.ErrConflict):
		return http.StatusPreconditionFailed
	}
	return http.StatusInternalServerError
}

func get(w http.ResponseWriter, r *http.Request, b blob.Bucket, key string) error {
	body, version, err := b.Get(r.Context(), key)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	w.Header().Set(versionHeader, string(version))
	if _, err := io.Copy(w, body); err != nil {
		panic(http.ErrAbortHandler) // Ending the response would pass off a part as the whole.
	}
	return nil
}

// put spools the body, because a Bucket may need to read it twice and a backup may not fit in memory.
func put(w http.ResponseWriter, r *http.Request, b blob.Bucket, key string) error {
	spool, err := os.CreateTemp("", "prusik-gateway-")
	if err != nil {
		return err
	}
	defer func() { _ = spool.Close() }()
	if err := os.Remove(spool.Name()); err != nil { // It lasts while it is open.
		return err
	}
	size, err := io.Copy(spool, r.Body)
	if err != nil {
		return fmt.Errorf("receiving %s: %w", key, err)
	}
	expect := blob.Version(r.Header.Get(versionHeader))
	version, err := b.Put(r.Context(), key, io.NewSectionReader(spool, 0, size), expect)
	w.Header().Set(versionHeader, string(version))
	return err
}

func remove(_ http.ResponseWriter, r *http.Request, b blob.Bucket, key string) error {
	return b.Delete(r.Context(), key)
}

func list(w http.ResponseWriter, r *http.Request, b blob.Bucket, prefix string) error {
	keys, err := b.List(r.Context(), prefix)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(keys)
}
