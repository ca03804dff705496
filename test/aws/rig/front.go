package rig

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/prusik-k8s/prusik/internal/store"
)

// freshFor bounds how long a change goes unseen if a test makes it behind the front's back.
const freshFor = 5 * time.Second

// front stands before the emulator. It answers for the machines, and spares the emulator what it is slow at:
// large objects, and reads of what has not changed.
type front struct {
	rig     *Rig
	account http.Handler
	// changed wakes the rig after a write.
	changed chan struct{}
	// scopes holds a *scope for each S3 object and each service.
	scopes sync.Map
}

// scope remembers replies until the next write to it.
type scope struct {
	mu      sync.Mutex
	replies map[string]*httptest.ResponseRecorder
	since   time.Time
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if c, err := readCall(r); err == nil {
		f.serve(w, c)
	}
}

func (f *front) serve(w http.ResponseWriter, c call) {
	switch action := c.action(); {
	case action == "ec2:DescribeInstanceStatus":
		f.rig.describeStatus(w, c)
	case action == "ec2:GetConsoleOutput":
		f.rig.consoleOutput(w, c)
	case c.service() == "s3" && strings.HasSuffix(c.URL.Path, "/"+store.AssetKey(path.Base(c.URL.Path))):
		f.serveAsset(w, c)
	default:
		f.forward(w, c)
	}
}

// serveAsset keeps an asset's bytes in a file, and leaves the emulator an empty object to list and delete.
func (f *front) serveAsset(w http.ResponseWriter, c call) {
	file := f.rig.path("uploads", path.Base(c.URL.Path))
	switch {
	case c.Method == http.MethodPut:
		if err := os.WriteFile(file, c.body, 0o600); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		c.Body, c.ContentLength = http.NoBody, 0
		c.Header.Del("Expect")
	case c.reads() && f.reply(c).Code == http.StatusOK:
		w.Header().Set("ETag", `"`+path.Base(file)+`"`)
		http.ServeFile(w, c.Request, file)
		return
	}
	f.forward(w, c)
}

func (f *front) forward(w http.ResponseWriter, c call) {
	reply := f.reply(c)
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes()) // the caller may have gone
}

func (f *front) reply(c call) *httptest.ResponseRecorder {
	name := scopeOf(c)
	if name == "" {
		return f.ask(c)
	}
	found, _ := f.scopes.LoadOrStore(name, new(scope))
	s := found.(*scope)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !c.reads() || time.Since(s.since) > freshFor {
		s.replies, s.since = map[string]*httptest.ResponseRecorder{}, time.Now()
	}
	if !c.reads() {
		return f.ask(c)
	}
	question := strings.Join([]string{c.Method, c.RequestURI, c.Header.Get("Range"), c.Header.Get("If-None-Match"), string(c.body)}, "\n")
	reply := s.replies[question]
	if reply == nil {
		if reply = f.ask(c); reply.Code == http.StatusOK || reply.Code == http.StatusNotFound {
			s.replies[question] = reply
		}
	}
	return reply
}

// scopeOf names all that a call can read or change. A bucket's listing has no scope.
func scopeOf(c call) string {
	switch _, key := c.object(); {
	case c.service() == "s3" && key == "":
		return ""
	case c.service() == "s3":
		return c.URL.Path
	case c.service() == "iam" || c.service() == "route53":
		return c.service()
	}
	return "ec2" // groups and load balancers change instances, and the other way round
}

func (f *front) ask(c call) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	f.account.ServeHTTP(reply, c.WithContext(context.WithoutCancel(c.Context())))
	if c.service() == "elasticloadbalancing" {
		reply.Body = bytes.NewBuffer(f.rig.renameBalancers(reply.Body.Bytes()))
	}
	if !c.reads() && scopeOf(c) == "ec2" {
		select {
		case f.changed <- struct{}{}:
		default:
		}
	}
	return reply
}
