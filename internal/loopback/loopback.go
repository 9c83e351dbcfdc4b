// Package loopback tells the HTTP requests of this machine's own programs and pages from everyone else's.
package loopback

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// proxyHeaders are those by which a proxy says that it speaks for someone else.
var proxyHeaders = []string{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip"}

// IsLocal reports whether a request was made on this machine, and for it.
//
// The peer's address is not enough. A reverse proxy connects from loopback too, and so does a browser that shows a page
// whose site has pointed its own name at 127.0.0.1 (DNS rebinding).
func IsLocal(r *http.Request) bool {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	return err == nil && peer.Addr().IsLoopback() && IsHost(r.Host) && !isProxied(r)
}

// IsHost reports whether a host, which may have a port, can only mean this machine.
func IsHost(hostAndPort string) bool {
	host := strings.ToLower((&url.URL{Host: hostAndPort}).Hostname())
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback() || address.IsUnspecified()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// isProxied counts HTTP/1.0 as a proxy's. No browser or dialer speaks it, and a bare proxy_pass of nginx may show no other sign.
func isProxied(r *http.Request) bool {
	return !r.ProtoAtLeast(1, 1) || slices.ContainsFunc(proxyHeaders, func(name string) bool { return len(r.Header[name]) > 0 })
}
