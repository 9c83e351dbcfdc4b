package simnet

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/cellcast/cellcast/wire"
)

// Config sets up a [Network]. The zero value is a perfect network.
type Config struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	// Seed decides every random draw.
	Seed uint64
	// Conditions apply to both directions of each link, until [Dialer.SetConditions] changes them.
	Conditions Conditions
}

// Network is a simulated network. Its transports keep the network's time, and ignore the time that they are passed.
//
// It is safe for concurrent use. A run repeats exactly if the calls that affect each link come in the same order.
type Network struct {
	config Config
	// hookMu keeps hooks from running at the same time. It is apart from mu so that a hook may call the network.
	hookMu sync.Mutex

	mu        sync.Mutex // guards the fields below, and every dialer, host and end
	now       time.Time
	listeners map[string]*host
	dials     []*dial
	links     uint64
}

// New returns a network whose clock stands at the start of 2000, UTC.
// It panics if the conditions fail [Conditions.Validate].
func New(config Config) *Network {
	mustBeValid(config.Conditions)
	return &Network{
		config:    config,
		now:       time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC),
		listeners: map[string]*host{},
	}
}

// Now returns the network's time.
func (n *Network) Now() time.Time {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.now
}

// Advance moves the clock on by d and returns the new time. It panics if d is negative.
func (n *Network) Advance(d time.Duration) time.Time {
	if d < 0 {
		panic(fmt.Sprintf("simnet: the clock cannot go back by %v: pass Advance a duration of zero or more", -d))
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.now = n.now.Add(d)
	n.completeDials()
	return n.now
}

// Listen returns a server's transport, which dialers reach by name. Closing it frees the name.
// It panics if the name is in use.
func (n *Network) Listen(name string) wire.Transport {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.listeners[name] != nil {
		panic(fmt.Sprintf("simnet: %q already has a listener: close that one, or choose another name", name))
	}
	h := &host{network: n, name: name}
	n.listeners[name] = h
	return h
}

// Dialer returns the link of a new client machine, whose own server is the listener with that name.
// A link's random draws depend only on the seed, on how many dialers came before it, and on its own traffic.
func (n *Network) Dialer(name string) *Dialer {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.links++
	return &Dialer{
		network:    n,
		server:     name,
		peer:       wire.Peer{Address: fmt.Sprintf("simnet:%d", n.links)},
		conditions: [2]Conditions{n.config.Conditions, n.config.Conditions},
		shapers:    newShapers(n.config.Seed, n.links),
	}
}

// dial is a connection on its way to a listener.
type dial struct {
	client  *end
	server  string
	peer    wire.Peer
	arrival time.Time
}

// completeDials opens or fails each dial that has arrived.
func (n *Network) completeDials() {
	n.dials = slices.DeleteFunc(n.dials, func(d *dial) bool {
		client := d.client
		if client.hungUp {
			return true
		}
		if client.link.isCut() || d.arrival.After(n.now) {
			return false
		}
		listener := n.listeners[d.server]
		if listener == nil {
			message := fmt.Sprintf("nothing listens at %q", d.server)
			client.expectClose(d.arrival, &wire.CloseError{Reason: wire.ErrTransport, Message: message})
			return true
		}
		server := listener.newEnd(client.link, Down)
		server.open(d.arrival, client, d.peer)
		client.open(d.arrival, server, wire.Peer{Address: d.server})
		client.link.newest = [2]*end{Up: server, Down: client}
		return true
	})
}
