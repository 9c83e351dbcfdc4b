package web

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/internal/admit"
	"github.com/cellcast/cellcast/wire/internal/netcode"
	"github.com/cellcast/cellcast/wire/internal/timing"
)

const (
	// maxUnsent and maxUnsentAge bound what waits for a slow peer. The newest state is worth more than the oldest.
	maxUnsent    = 128
	maxUnsentAge = 500 * time.Millisecond
	// trimInterval is how often the queues give back the memory of a burst.
	trimInterval = 2 * time.Second
	// linger is how long a connection that is hanging up waits for its peer to hear of it.
	linger = time.Second
	// closeWait is how long closing gives the last datagrams to leave, since the process may exit straight after.
	closeWait = 250 * time.Millisecond
	// stragglerWait lets the datagrams that were sent before a goodbye, and overtaken by it, arrive.
	stragglerWait  = 30 * time.Millisecond
	defaultTimeout = 90 * time.Second
)

// counts is what connections add to a listener's Stats.
type counts struct {
	malformed, forged, replayed, expired, misdirected atomic.Uint64
	throttled, floods, unsent                         atomic.Uint64
}

// refusal counts an error of package netcode, and reports whether it was one.
func (c *counts) refusal(err error) bool {
	switch {
	case errors.Is(err, netcode.ErrForged):
		c.forged.Add(1)
	case errors.Is(err, netcode.ErrReplayed):
		c.replayed.Add(1)
	case errors.Is(err, netcode.ErrExpired):
		c.expired.Add(1)
	case errors.Is(err, netcode.ErrMisdirected):
		c.misdirected.Add(1)
	case errors.Is(err, netcode.ErrMalformed):
		c.malformed.Add(1)
	default:
		return false
	}
	return true
}

// conn is either end of a connection after its handshake. Its goroutines do all that can block, and meet the tick at
// two bounded queues, under a lock that nobody holds for longer than a copy.
type conn struct {
	pipe    pipe
	channel *netcode.Channel
	counts  *counts
	opened  time.Time
	// wake tells the writer to look at the queue, and done is closed when the pipe is.
	wake, done chan struct{}

	// These belong to the tick.
	id        wire.ConnID
	lastSent  time.Time
	silence   timing.Timeout
	sinceTrim time.Duration

	mu      sync.Mutex
	in, out queue
	// meter counts all that came since the last tick, and heard is whether any of it was genuine.
	meter admit.FloodMeter
	heard bool
	// resume is closed, and replaced, to end the readers' pauses.
	resume                  chan struct{}
	needsKeepAlive, leaving bool
	ended                   error
}

func newConn(p pipe, channel *netcode.Channel, terms *netcode.Terms, burst int, counts *counts) *conn {
	c := &conn{
		pipe: p, channel: channel, counts: counts, opened: time.Now(),
		silence: timing.Timeout{Limit: defaultTimeout}, meter: admit.NewFloodMeter(burst, 0),
		wake: make(chan struct{}, 1), resume: make(chan struct{}), done: make(chan struct{}),
		in: queue{limit: burst}, out: queue{limit: maxUnsent},
	}
	if terms.TimeoutSeconds > 0 {
		c.silence.Limit = time.Duration(terms.TimeoutSeconds) * time.Second
	}
	return c
}

// run moves the connection's traffic until it ends.
func (c *conn) run() {
	var workers sync.WaitGroup
	workers.Go(c.writeAll)
	datagrams, _ := c.pipe.(datagramPipe)
	if datagrams != nil {
		workers.Go(func() { c.readDatagrams(datagrams) })
	}
	saidGoodbye := c.readPackets()
	if saidGoodbye && datagrams != nil {
		c.pause(stragglerWait)
	}
	// Without a goodbye, the pipe may have been lost to the network or to a proxy, and the peer may still be there.
	c.end(&wire.CloseError{Reason: wire.ErrTransport, Remote: saidGoodbye})
	c.pipe.close()
	workers.Wait()
}

// end records why the connection ended, unless that is known already.
func (c *conn) end(reason error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended == nil {
		c.ended = reason
		close(c.done)
	}
}

// abort ends the connection without a goodbye. It does not block.
func (c *conn) abort(reason error) {
	c.end(reason)
	go c.pipe.close()
}

func (c *conn) pause(d time.Duration) {
	select {
	case <-time.After(d):
	case <-c.done:
	}
}

func (c *conn) readPackets() (saidGoodbye bool) {
	var body []byte
	for {
		data, err := c.pipe.read()
		if err != nil {
			c.counts.refusal(err)
			return false
		}
		packet, err := netcode.ParsePacket(data)
		if err == nil && packet.Kind < netcode.KeepAlive {
			err = netcode.ErrMalformed
		}
		if err == nil {
			body, err = c.channel.Open(body[:0], packet)
		}
		switch {
		case c.counts.refusal(err):
			c.arrive(nil, false)
		case packet.Kind == netcode.Disconnect:
			return true
		case packet.Kind == netcode.Payload:
			c.arrive(body, true)
		default:
			c.arrive(nil, true)
		}
	}
}

func (c *conn) readDatagrams(from datagramPipe) {
	for {
		data, err := from.readDatagram()
		if err != nil {
			return
		}
		if !sendable(data) {
			c.counts.malformed.Add(1)
			data = nil
		}
		c.arrive(data, true)
	}
}

// arrive counts something that the peer sent, and queues its datagram if it has one. It stalls a flood.
func (c *conn) arrive(datagram []byte, genuine bool) {
	c.mu.Lock()
	c.heard = c.heard || genuine
	if datagram != nil && c.in.push(datagram, time.Time{}) {
		c.counts.throttled.Add(1)
	}
	flooding := c.meter.Count(time.Since(c.opened))
	resume := c.resume
	c.mu.Unlock()
	if !flooding {
		return
	}
	c.counts.floods.Add(1)
	select {
	case <-time.After(admit.FloodPause):
	case <-resume:
	case <-c.done:
	}
}

func (c *conn) writeAll() {
	var body, sealed []byte
	datagrams, _ := c.pipe.(datagramPipe)
	for {
		kind, leaving, ok := c.next(&body)
		if !ok {
			return
		}
		var sent bool
		var err error
		// The last datagrams say why the connection ends, so they take the reliable way.
		if kind == netcode.Payload && datagrams != nil && !leaving {
			sent, err = datagrams.writeDatagram(body)
		}
		if !sent && err == nil {
			sealed = c.channel.Seal(sealed[:0], kind, body)
			err = c.pipe.write(sealed)
		}
		if err != nil || kind == netcode.Disconnect {
			// The reader ends the connection, once it has read what the peer sent last.
			c.pause(linger)
			c.pipe.close()
			return
		}
	}
}

// next waits for something to send, and copies it to body. It fails once the connection has ended.
func (c *conn) next(body *[]byte) (kind netcode.Kind, leaving, ok bool) {
	for {
		c.mu.Lock()
		leaving, ok = c.leaving, true
		switch {
		case c.out.count > 0:
			kind, *body = netcode.Payload, append((*body)[:0], c.out.pop()...)
		case c.leaving:
			kind, *body = netcode.Disconnect, (*body)[:0]
		case c.needsKeepAlive:
			kind, *body = netcode.KeepAlive, append((*body)[:0], make([]byte, netcode.KeepAliveSize)...)
		default:
			ok = false
		}
		c.needsKeepAlive = false
		c.mu.Unlock()
		if ok {
			return kind, leaving, true
		}
		select {
		case <-c.wake:
		case <-c.done:
			return 0, false, false
		}
	}
}

func (c *conn) wakeWriter() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func sendable(data []byte) bool { return len(data) > 0 && len(data) <= wire.MaxDatagram }

// begin starts the connection's clocks, and returns the event that announces it.
func (c *conn) begin(now time.Time, id wire.ConnID, peer *wire.Peer) wire.Event {
	c.id, c.lastSent = id, now
	c.silence.Restart()
	return wire.Event{Kind: wire.Connected, Conn: id, Peer: peer}
}

func (c *conn) send(now time.Time, data []byte) {
	if !sendable(data) {
		return
	}
	c.lastSent = now
	c.mu.Lock()
	dropped := c.out.dropBefore(now.Add(-maxUnsentAge))
	if c.out.push(data, now) {
		dropped++
	}
	c.mu.Unlock()
	if dropped > 0 {
		c.counts.unsent.Add(dropped)
	}
	c.wakeWriter()
}

// poll appends what happened in the step since the last tick to events, with the bytes in arena, and keeps the
// connection alive.
func (c *conn) poll(now time.Time, step time.Duration, events []wire.Event, arena *[]byte) (_ []wire.Event, open bool) {
	// A jump back counts too, or this end would fall silent until its clock had caught up.
	idle := now.Sub(c.lastSent).Abs() >= min(time.Second, c.silence.Limit/4)
	c.mu.Lock()
	for c.in.count > 0 {
		start := len(*arena)
		*arena = append(*arena, c.in.pop()...)
		events = append(events, wire.Event{Kind: wire.Received, Conn: c.id, Data: (*arena)[start:len(*arena):len(*arena)]})
	}
	if c.heard {
		c.silence.Restart()
	}
	c.heard, c.needsKeepAlive = false, c.needsKeepAlive || idle
	c.beginRound(step)
	reason := c.ended
	c.mu.Unlock()

	if reason == nil && c.silence.Advance(step) {
		reason = &wire.CloseError{Reason: wire.ErrTimeout}
		c.abort(reason)
	}
	if reason != nil {
		return append(events, wire.Event{Kind: wire.Disconnected, Conn: c.id, Err: reason}), false
	}
	if idle {
		c.lastSent = now
		c.wakeWriter()
	}
	return events, true
}

// beginRound starts a tick's count of packets, and trims the queues when that is due. The caller holds the lock.
func (c *conn) beginRound(step time.Duration) {
	age := time.Since(c.opened)
	c.meter.BeginRound(age)
	// What looked like one tick's flood was sent over the whole of a late one.
	if c.meter.Excuse(age, step) {
		close(c.resume)
		c.resume = make(chan struct{})
	}
	c.sinceTrim += step
	if c.sinceTrim >= trimInterval {
		c.sinceTrim = 0
		c.in.trim()
		c.out.trim()
	}
}

// hangUp ends the connection after what is queued, or after the linger if the peer does not read that.
func (c *conn) hangUp() {
	c.mu.Lock()
	c.leaving = true
	c.mu.Unlock()
	c.wakeWriter()
	go func() {
		c.pause(linger)
		c.abort(&wire.CloseError{Reason: wire.ErrTransport})
	}()
}
