//go:build !ark

package main

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/cellcast/cellcast/examples/internal/mmo/realm"
	"github.com/cellcast/cellcast/systems/inspect"
	"github.com/cellcast/cellcast/systems/inspect/metrics"
	"github.com/cellcast/cellcast/wire/udp"
	"github.com/cellcast/cellcast/wire/web"
)

// tokenPath is where a UDP client gets the token that it connects with.
const tokenPath = "/token"

// routes is all that the zone serves over HTTP. A shared zone lets in anyone who can reach it. A real game would authorise
// the two ways to connect, and keep the inspector, which shows what players must not see, behind a login.
func routes(r *realm.Realm, native *udp.Listener, browsers *web.Listener, pages http.Handler, isShared bool) http.Handler {
	var authorize udp.Authorizer
	inspector := inspect.Config{PlayerName: r.PlayerName, ActorName: r.NameOf, ClassNames: realm.ClassNames()}
	if isShared {
		authorize, inspector.Allow = udp.Anyone, func(*http.Request) bool { return true }
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.New(r.Server, metrics.Config{}))

	mux := http.NewServeMux()
	mux.Handle("/", pages)
	mux.Handle(tokenPath, native.TokenHandler(authorize))
	mux.Handle("/connect", browsers.Handler(authorize))
	mux.Handle("/inspect/", inspect.New(r.Server, inspector))
	mux.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return mux
}
