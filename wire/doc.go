// Package wire holds what cellcast's two ends and its transports agree on.
//
//   - Carry datagrams: implement [Transport] and [Dialer], or use wire/udp, wire/simnet or [Local].
//   - Tell why a connection closed: errors.Is with a [Reason], errors.As with a [CloseError].
//   - Name an actor or a tick on both ends: [NetID], [Tick].
//   - Give a field its own encoding: [BitWriter], [BitReader].
package wire
