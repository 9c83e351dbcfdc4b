package inspect_test

import (
	"crypto/subtle"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/systems/inspect"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// Mount the inspector before the game's loop starts. It answers only this machine, and only under that machine's own name.
func Example() {
	srv, mux := newServer(), http.NewServeMux()

	mux.Handle("/inspect/", inspect.New(srv, inspect.Config{}))

	fmt.Println(statusOf(mux, "http://localhost/inspect/"), statusOf(mux, "http://example.com/inspect/"))
	// Output: 200 403
}

// To open it from other machines, give it a login, and serve it over HTTPS.
func Example_password() {
	srv, mux, password := newServer(), http.NewServeMux(), "from your secret store"

	hasPassword := func(r *http.Request) bool {
		_, given, ok := r.BasicAuth()
		return ok && subtle.ConstantTimeCompare([]byte(given), []byte(password)) == 1
	}
	inspector := inspect.New(srv, inspect.Config{Allow: hasPassword})
	mux.HandleFunc("/inspect/", func(w http.ResponseWriter, r *http.Request) {
		if !hasPassword(r) {
			w.Header().Set("WWW-Authenticate", `Basic realm="inspector"`)
			http.Error(w, "log in", http.StatusUnauthorized)
			return
		}
		inspector.ServeHTTP(w, r)
	})

	fmt.Println(statusOf(mux, "https://example.com/inspect/"))
	// Output: 401
}

func newServer() *server.Server {
	world := ecs.NewWorld()
	srv, err := server.New(world, schema, wire.NewLocal(), server.Config{})
	if err != nil {
		log.Fatal(err)
	}
	return srv
}

func statusOf(handler http.Handler, url string) int {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, localRequest(http.MethodGet, url))
	return response.Code
}
