// Package metrics exports a server's figures to Prometheus. Only a game that imports it links Prometheus's client.
//
//   - Export a server: register what [New] returns.
//   - Tell apart several servers of one process: [Config.Labels].
//   - Count bytes by component and call as well: [Config.Usage].
//
// Every label's values come from a fixed list or from the schema, never from a player.
package metrics
