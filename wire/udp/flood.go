package udp

import (
	"net/netip"
	"slices"
	"time"
)

const (
	// floodFactor times [Config.MaxBurst] packets in one Receive are a flood.
	floodFactor  = 8
	muteDuration = 3 * time.Second
	// maxMuted keeps the kernel's filter small.
	maxMuted = 16
)

// floodGuard mutes the addresses that flood a listener. All clients share the socket's buffer, so dropping a flood
// after reading it would be too late: it would already have pushed their packets out.
type floodGuard struct {
	// round counts the calls of Receive.
	round     uint64
	threshold int
	// junkThreshold is for junk from a client's address. Anyone can forge that, so it mutes the client only when the
	// buffer is in danger and the client would lose packets anyway.
	junkThreshold int
	// strangers counts this round's packets by unconnected address. The limit on a round's packets bounds it.
	strangers map[netip.AddrPort]int
	// muted and until go together, oldest first. The entries of muted past the end of until are new this round.
	muted []netip.AddrPort
	until []time.Time
}

// traffic counts a connection's packets in one round.
type traffic struct {
	round        uint64
	all, genuine int
}

func newFloodGuard(config Config) floodGuard {
	threshold := floodFactor * config.MaxBurst
	return floodGuard{
		threshold:     threshold,
		junkThreshold: max(threshold, config.SocketBuffer/packetOverhead/4),
		strangers:     map[netip.AddrPort]int{},
	}
}

func (g *floodGuard) countStranger(from netip.AddrPort) {
	count := g.strangers[from] + 1
	g.strangers[from] = count
	if count == g.threshold {
		g.mute(from)
	}
}

// countPacket counts whatever comes from a client's address.
func (g *floodGuard) countPacket(c *connection) {
	if c.traffic.round != g.round {
		c.traffic = traffic{round: g.round}
	}
	if c.traffic.all++; c.traffic.all == g.junkThreshold {
		g.mute(c.to)
	}
}

// countGenuine follows countPacket for a packet that the client did send. It returns the round's count of those.
func (g *floodGuard) countGenuine(c *connection) int {
	if c.traffic.genuine++; c.traffic.genuine == g.threshold {
		g.mute(c.to)
	}
	return c.traffic.genuine
}

func (g *floodGuard) mute(from netip.AddrPort) {
	if len(g.muted) < maxMuted && !slices.Contains(g.muted, from) {
		g.muted = append(g.muted, from)
	}
}

// endRound brings the reader's list up to date, and returns how many addresses are newly on it.
func (g *floodGuard) endRound(now time.Time, r reader) uint64 {
	g.round++
	clear(g.strangers)
	added := len(g.muted) - len(g.until)
	for range added {
		g.until = append(g.until, now.Add(muteDuration))
	}
	served := 0
	for served < len(g.until) && !now.Before(g.until[served]) {
		served++
	}
	if added > 0 || served > 0 {
		g.muted, g.until = slices.Delete(g.muted, 0, served), slices.Delete(g.until, 0, served)
		r.mute(g.muted)
	}
	return uint64(added)
}
