package daemon

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAnUnfinishedLoadStopsNoPull(t *testing.T) {
	upstream := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	got := httptest.NewRecorder()
	loadedFirst(t.TempDir(), upstream)(got, httptest.NewRequest(http.MethodGet, "/v2/web/manifests/1?ns=registry.invalid", nil))
	if got.Code != http.StatusTeapot {
		t.Errorf("got %d: %s", got.Code, got.Body)
	}
}
