package netcode

import (
	"errors"
	"net/netip"
	"slices"
	"sync"
)

// maxTokensRemembered bounds the record of used tokens.
const maxTokensRemembered = 1 << 16

// ErrMisdirected means that a token is genuine, and for another server.
var ErrMisdirected = errors.New("for another server")

// Gate issues one server's tokens and admits their bearers. The server's transports share it, so that a token is good
// for one connection among them all. It is safe for concurrent use. Its times are Unix seconds.
type Gate struct {
	authority *Authority
	terms     Terms
	lifetime  uint64

	mu     sync.Mutex
	ledger *Ledger
}

// NewGate returns the gate of the server at the terms' addresses, whose tokens last for lifetime seconds.
func NewGate(authority *Authority, terms Terms, lifetime uint64) *Gate {
	return &Gate{authority: authority, terms: terms, lifetime: lifetime, ledger: NewLedger(maxTokensRemembered)}
}

// Issue returns a token for a user, whose data must not be longer than [MaxUserData].
func (g *Gate) Issue(userID uint64, data []byte, now uint64) *Token {
	grant := Grant{Terms: g.terms}
	grant.SetUser(userID, data)
	// The current second is partly gone, so it does not count.
	return g.authority.Issue(grant, now, now+1+g.lifetime)
}

// Open is [Authority.OpenRequest], and also checks that the token names this server.
func (g *Gate) Open(request []byte, now uint64, grant *Grant) error {
	if err := g.authority.OpenRequest(request, now, grant); err != nil {
		return err
	}
	if !slices.ContainsFunc(grant.Addresses, func(a netip.AddrPort) bool { return slices.Contains(g.terms.Addresses, a) }) {
		return ErrMisdirected
	}
	return nil
}

// Channel returns the server's end of a grant's connection.
func (g *Gate) Channel(grant *Grant) (*Channel, error) {
	return NewChannel(g.authority.protocolID, &grant.ServerKey, &grant.ClientKey)
}

// Claim is [Ledger.Claim].
func (g *Gate) Claim(grant *Grant, from netip.AddrPort) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.ledger.Claim(grant, from)
}

// Spend is [Ledger.Spend].
func (g *Gate) Spend(id TokenID) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.ledger.Spend(id)
}

// Redeem claims and spends a token in one step, for a bearer on a stream who has shown that it holds the token's keys.
func (g *Gate) Redeem(grant *Grant) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	// No UDP packet comes from the zero address, so a token that one has claimed is refused.
	err := g.ledger.Claim(grant, netip.AddrPort{})
	if err == nil {
		g.ledger.Spend(grant.ID)
	}
	return err
}

// Expire is [Ledger.Expire].
func (g *Gate) Expire(now uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.ledger.Expire(now)
}
