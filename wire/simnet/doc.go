// Package simnet is a seeded in-memory network on its own clock, for tests. The same seed and the same calls give the
// same run, and no test has to sleep.
//
//   - Make a network and move its clock: [New], [Network.Advance].
//   - Put a server and clients on it: [Network.Listen], [Network.Dialer].
//   - Add latency, jitter, loss, duplicates, a bandwidth limit or a cut: [Conditions], [Dialer.SetConditions].
//   - Watch, drop, delay or repeat chosen datagrams: [Dialer.Intercept].
//   - Deliver bytes that no peer sent: [Dialer.Inject].
//   - Put the same conditions on a real connection: [Impair].
//
// At most 4,096 datagrams are in flight or unread in each direction of a connection. Later ones are dropped, as by a
// socket whose buffer is full.
package simnet
