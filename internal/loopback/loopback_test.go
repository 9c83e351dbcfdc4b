package loopback_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cellcast/cellcast/internal/loopback"
)

func request(peer, host string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.RemoteAddr, r.Host = peer, host
	return r
}

// NET-15, OPS-6
func TestOnlyThisMachinesRequestsAreLocal(t *testing.T) {
	for peer, isLocal := range map[string]bool{
		"127.0.0.1:5": true, "[::1]:5": true, "[::ffff:127.0.0.1]:5": true, "192.168.1.2:5": false, "203.0.113.7:5": false, "@": false, "": false,
	} {
		assert.Equal(t, isLocal, loopback.IsLocal(request(peer, "localhost")), "from %q", peer)
	}
	for host, isLocal := range map[string]bool{
		"localhost:80": true, "LOCALHOST": true, "game.localhost": true, "127.0.0.1:80": true, "[::1]:80": true, "[::]:80": true,
		"example.com": false, "localhost.example.com": false, "127.0.0.1.example.com": false, "notlocalhost": false, "203.0.113.7": false, "": false,
	} {
		assert.Equal(t, isLocal, loopback.IsLocal(request("127.0.0.1:5", host)), "for %q", host)
	}
	for _, header := range []string{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP"} {
		proxied := request("127.0.0.1:5", "localhost")
		proxied.Header.Set(header, "127.0.0.1")
		assert.False(t, loopback.IsLocal(proxied), header)
	}
	old := request("127.0.0.1:5", "localhost")
	old.ProtoMinor = 0
	assert.False(t, loopback.IsLocal(old))
}
