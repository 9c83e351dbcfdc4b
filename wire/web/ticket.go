package web

const (
	ticketVersion = 1
	// noTokenQuery asks the handler for a ticket without a token.
	noTokenQuery = "cellcast-directions"
)

// ticket is the handler's answer to a GET, as JSON. The WebSocket is at the handler's own URL.
type ticket struct {
	Version int    `json:"version"`
	Token   []byte `json:"token,omitempty"`
	// Port is that of WebTransport, or empty if the client cannot reach it. An empty Host is the handler's.
	Host string `json:"host,omitempty"`
	Port string `json:"port,omitempty"`
	// Path vouches for the origin that asked, since WebTransport's own address says nothing of the page's.
	Path string `json:"path,omitempty"`
	// Certificates are the SHA-256 hashes to pin, if the certificate is self-signed.
	Certificates [][]byte `json:"certificates,omitempty"`
}
