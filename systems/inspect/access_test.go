package inspect_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/cellcast/cellcast/systems/inspect"
)

var everyPath = []string{"/", "/actors.bin", "/status.json", "/explain.json"}

// OPS-6
func TestByDefaultOnlyThisMachineIsAnswered(t *testing.T) {
	inspector := inspect.New(newServer(), inspect.Config{})
	for name, change := range map[string]func(*http.Request){
		"another machine": func(r *http.Request) { r.RemoteAddr = "203.0.113.7:50000" },
		"a rebound name":  func(r *http.Request) { r.Host = "example.com" },
		"a proxy":         func(r *http.Request) { r.Header.Set("X-Forwarded-For", "203.0.113.7") },
	} {
		for _, path := range everyPath {
			request, response := localRequest(http.MethodGet, path), httptest.NewRecorder()
			change(request)
			inspector.ServeHTTP(response, request)
			assert.Equal(t, http.StatusForbidden, response.Code, "%s from %s", path, name)
		}
	}
}

// OPS-6: Allow replaces the default, and no answer can be read by a page of another origin.
func TestAllowDecidesWhoIsAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, "Ada", inspect.Config{Allow: func(r *http.Request) bool { return r.Host == "admin.example.com" }})
		for _, path := range everyPath {
			assert.Equal(t, http.StatusForbidden, s.request(http.MethodGet, path).Code, path)
			response := s.request(http.MethodGet, "https://admin.example.com"+path)
			assert.Equal(t, http.StatusOK, response.Code, path)
			assert.Equal(t, "same-origin", response.Header().Get("Cross-Origin-Resource-Policy"), path)
			assert.Empty(t, response.Header().Get("Access-Control-Allow-Origin"), path)
		}
	})
}
