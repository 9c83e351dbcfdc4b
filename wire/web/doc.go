// Package web carries a game to browsers, over WebTransport where it works and a WebSocket where it does not. It takes
// the tokens of package udp, under the same rules. The listener does not build for js/wasm; the dialer builds for
// both, and outside a browser suits bots and tests.
//
//   - Serve: Listen, mount Listener.Handler on a web server, and pass the listener to the server's AddTransport.
//   - Connect: [NewDialer].
//   - Share tokens with a UDP listener: [Config.Issuer].
//   - Let in pages from another origin: [Config.Origins].
//   - Use a real certificate for WebTransport: [Config.TLS].
//   - Force a protocol, or learn which was used: [Dialer.Only], [Dialer.OnConnect].
//   - See what was dropped, and why: Listener.Stats.
//
// An open connection times out by the time that the caller passes in. Tokens and handshakes go by the system's clock.
package web
