// Package inspect shows a running server in a browser: a live map, what each player is sent and why, bytes by
// component, field and call, tick time by stage, and each connection's round trip, loss and backlog.
//
//   - Mount it: [New], under any path that ends in a slash.
//   - Name players, actors and classes: [Config].
//   - Ask in Go why a player does or does not get an actor: [server.Player.Explain].
//   - Export to Prometheus: package [github.com/cellcast/cellcast/systems/inspect/metrics].
//
// The inspector changes nothing, but it shows everything, including what the game hides from its players. It has no
// login and opens no socket: serve it on loopback, or behind your own authentication.
package inspect
