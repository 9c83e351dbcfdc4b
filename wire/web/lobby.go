//go:build !js

package web

import (
	"container/list"
	"sync"
	"time"
)

const (
	// maxHandshakes is how many may be under way. A further one pushes out the oldest: refusing it instead would let
	// idle sockets lock everyone out.
	maxHandshakes    = 1024
	handshakeTimeout = 10 * time.Second
)

// lobby holds the peers that have connected and have yet to show a token.
type lobby struct {
	mu        sync.Mutex
	guests    list.List // of *guest, oldest first
	abandoned uint64
	closed    bool
}

type guest struct {
	evict func()
	timer *time.Timer
	// place is nil once the guest has left.
	place *list.Element
}

// enter adds a guest. If it stays too long, evict runs on a goroutine of its own.
func (l *lobby) enter(evict func()) *guest {
	l.mu.Lock()
	defer l.mu.Unlock()
	g := &guest{evict: evict}
	g.place = l.guests.PushBack(g)
	g.timer = time.AfterFunc(handshakeTimeout, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.abandon(g)
	})
	if l.closed || l.guests.Len() > maxHandshakes {
		l.abandon(l.guests.Front().Value.(*guest))
	}
	return g
}

// leave removes a guest, and reports whether it was still there.
func (l *lobby) leave(g *guest) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.remove(g)
}

func (l *lobby) remove(g *guest) bool {
	if g.place == nil {
		return false
	}
	l.guests.Remove(g.place)
	g.place = nil
	g.timer.Stop()
	return true
}

func (l *lobby) abandon(g *guest) {
	if l.remove(g) {
		l.abandoned++
		go g.evict()
	}
}

func (l *lobby) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.closed = true; l.guests.Len() > 0; {
		l.abandon(l.guests.Front().Value.(*guest))
	}
}

func (l *lobby) stats() (waiting int, abandoned uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.guests.Len(), l.abandoned
}
