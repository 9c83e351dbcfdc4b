package inspect

import (
	"cmp"
	"embed"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/cellcast/cellcast/wire"
)

const (
	// tickTimeout is how long a request waits for the tick, and writeTimeout how long its answer waits to be read.
	tickTimeout  = 4 * time.Second
	writeTimeout = 10 * time.Second

	jsonType = "application/json"
)

//go:embed page
var page embed.FS

// fileTypes replaces mime.TypeByExtension, which reads a system table that is wrong for scripts on some machines.
var fileTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8",
}

// ServeHTTP serves the page and its data, by the last element of the path, so the inspector works under any prefix
// that ends in a slash. It answers only GET and HEAD, and only what [Config.Allow] allows. Any goroutine may call it.
func (in *Inspector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	// Trusted types make it an error for any script to treat text as markup.
	header.Set("Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "+
		"frame-ancestors 'self'; require-trusted-types-for 'script'")
	if !in.config.Allow(r) {
		http.Error(w, "this request is not allowed; unless Config.Allow is set, the inspector answers only its own machine, at localhost", http.StatusForbidden)
		return
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "the inspector is read-only", http.StatusMethodNotAllowed)
		return
	}
	name := cmp.Or(r.URL.Path[strings.LastIndexByte(r.URL.Path, '/')+1:], "index.html")
	if file, err := page.ReadFile("page/" + name); err == nil {
		respond(w, fileTypes[path.Ext(name)], file)
		return
	}
	select {
	case in.requests <- struct{}{}:
		defer func() { <-in.requests }()
		in.serveData(w, r, name)
	default:
		http.Error(w, "too many pages are open", http.StatusTooManyRequests)
	}
}

func (in *Inspector) serveData(w http.ResponseWriter, r *http.Request, name string) {
	switch name {
	case "actors.bin":
		if next := in.actors.join(); in.await(w, r, next.ready) {
			respond(w, "application/octet-stream", next.body())
		}
	case "status.json":
		if next := in.status.join(); in.await(w, r, next.ready) {
			respond(w, jsonType, next.body())
		}
	case "explain.json":
		in.serveAnswer(w, r)
	default:
		http.Error(w, "not found: the inspector's page is at a path that ends in a slash", http.StatusNotFound)
	}
}

func (in *Inspector) serveAnswer(w http.ResponseWriter, r *http.Request) {
	player, playerErr := strconv.ParseUint(cmp.Or(r.URL.Query().Get("player"), "0"), 10, 64)
	actor, actorErr := strconv.ParseUint(cmp.Or(r.URL.Query().Get("actor"), "0"), 10, 64)
	if playerErr != nil || actorErr != nil {
		http.Error(w, "a player's or an actor's id is a whole number", http.StatusBadRequest)
		return
	}
	q := &question{player: wire.NetID(player), actor: wire.NetID(actor), ready: make(chan struct{})}
	select {
	case in.questions <- q:
		if in.await(w, r, q.ready) {
			respond(w, jsonType, toJSON(&q.answer))
		}
	default:
		in.asked.Store(true) // so that the tick drains the queue
		http.Error(w, "too many questions wait for the server", http.StatusTooManyRequests)
	}
}

// await wakes the tick and waits for its answer. If none comes, it says so.
func (in *Inspector) await(w http.ResponseWriter, r *http.Request, ready <-chan struct{}) bool {
	in.asked.Store(true)
	select {
	case <-ready:
		return true
	case <-in.closed:
		http.Error(w, "the inspector is closed", http.StatusServiceUnavailable)
	case <-time.After(tickTimeout):
		http.Error(w, "the server is not ticking", http.StatusServiceUnavailable)
	case <-r.Context().Done():
	}
	return false
}

func respond(w http.ResponseWriter, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	// A writer without deadlines is still bounded by maxRequests, and a page that has gone needs no answer.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	_, _ = w.Write(body)
}
