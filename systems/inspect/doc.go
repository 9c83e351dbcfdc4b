// Package inspect shows a running server in a browser: a live map, what each player is sent and why, bytes by
// component, field and call, tick time by stage, and each connection's round trip, loss and backlog.
//
//   - Mount it: [New], under any path that ends in a slash.
//   - Name players, actors and classes: [Config].
//   - Ask in Go why a player does or does not get an actor: [server.Player.Explain].
//   - Export to Prometheus: package [github.com/cellcast/cellcast/systems/inspect/metrics].
//
// The inspector changes nothing, but it shows everything, including what the game hides from its players. So it answers
// only its own machine, unless [Config.Allow] says who else may see it. It opens no socket.
package inspect
