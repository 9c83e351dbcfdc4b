// Package udp carries a game over encrypted UDP, by the netcode 1.02 standard. A client first gets a token, usually
// over HTTPS. It holds the server's address and the keys of one connection.
//
//   - Serve: [Listen], and mount [Listener.TokenHandler] on a web server.
//   - Connect: [NewDialer].
//   - Say who may join, and as whom: [Authorizer], or [Anyone].
//   - Issue tokens from another machine: [NewIssuer].
//   - Send credentials, or get tokens some other way: the fields of [Dialer].
//   - See what was dropped, and why: [Listener.Stats].
//
// Timeouts run on the time that the caller passes in. Tokens expire by the system's clock.
package udp
