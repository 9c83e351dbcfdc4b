package simnet

import (
	"slices"
	"time"
)

// Packet is a datagram as a hook of [Dialer.Intercept] sees it.
type Packet struct {
	Direction Direction
	// Data belongs to the sender: do not change it, and copy it to keep it.
	Data []byte
}

// Verdict is what a hook does to a datagram, on top of the link's [Conditions]. The zero value lets it pass.
type Verdict struct {
	// Drop loses the datagram.
	Drop bool
	// Delay is added to its latency. Less than zero counts as zero.
	Delay time.Duration
	// Duplicates is how many more copies arrive with it. Less than zero counts as zero.
	Duplicates int
}

type hook struct {
	judge func(Packet) Verdict
}

// Intercept adds a hook that sees each datagram sent on the link, even one that the conditions go on to lose, and
// returns a function that removes it. The verdicts of several hooks add up.
//
// The hook runs inside the sender's Send, never at the same time as another of the network's hooks. It may call the
// methods of [Network] and [Dialer], but not those of a transport.
func (d *Dialer) Intercept(judge func(Packet) Verdict) (remove func()) {
	h := &hook{judge}
	d.network.mu.Lock()
	defer d.network.mu.Unlock()
	d.hooks = append(slices.Clip(d.hooks), h)
	return func() {
		d.network.mu.Lock()
		defer d.network.mu.Unlock()
		d.hooks = slices.DeleteFunc(slices.Clone(d.hooks), func(other *hook) bool { return other == h })
	}
}

// judge runs the link's hooks. The caller holds the network's lock, which is released meanwhile.
func (d *Dialer) judge(p Packet) (sum Verdict) {
	hooks := d.hooks
	if len(hooks) == 0 {
		return sum
	}
	d.network.mu.Unlock()
	defer d.network.mu.Lock()
	d.network.hookMu.Lock()
	defer d.network.hookMu.Unlock()
	for _, h := range hooks {
		v := h.judge(p)
		sum.Drop = sum.Drop || v.Drop
		sum.Delay += min(max(v.Delay, 0), maxDelay)
		sum.Duplicates += min(max(v.Duplicates, 0), maxInFlight)
	}
	return sum
}
