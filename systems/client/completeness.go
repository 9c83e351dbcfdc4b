package client

import (
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/bunch"
)

// CompleteTicks returns the latest run of the server's ticks in which no update was lost or held back, except by an
// update rate. An actor that had no update in [Client.UpdatePeriod] of them in a row was at rest. In a hook, the run
// ends before the tick that is being applied. Both ticks are zero until there is such a run. A run says nothing of
// removals, or of the last state that comes with one, as when an actor is torn off.
func (c *Client) CompleteTicks() (first, last wire.Tick) {
	if c.conns.current == nil {
		return 0, 0
	}
	run := c.conns.current.complete
	if run.applying {
		run.addQuietTicks(c.mirror.Flags)
	}
	return run.first, run.last
}

// UpdatePeriod returns the most ticks that the update rate of an actor, or of a subobject's actor, puts between two of
// its updates. It is 1 if there is no such limit.
func (c *Client) UpdatePeriod(e ecs.Entity) int {
	if o := c.mirror.ByEntity(e); o != nil {
		return int(o.Actor.Skips) + 1
	}
	return 1
}

// A packet with nothing in it, after this long with no state, is a keep-alive.
const shortestKeepAlive = 900 * time.Millisecond

// completeTicks follows a connection's packets, to find the ticks of which the client has every update.
//
// Only state and keep-alives are reports of that. Any other packet may have left state waiting, and has no flags to say so.
type completeTicks struct {
	first, last wire.Tick
	// sequence is that of the newest packet, and tick that of the newest report.
	sequence uint64
	tick     wire.Tick
	// quiet is how many ticks just before that report had no state, as far as the client can tell.
	quiet wire.Tick
	// missed is whether a packet has been lost since the report, and damaged whether one of its own tick may have been.
	missed, damaged bool
	// more is whether updates may be waiting at the server.
	more bool
	// hasHadState is unset while a login holds state back. A keep-alive then has no flags to go by.
	hasHadState bool
	// applying is set while a report's state is being applied.
	applying bool
}

// begin notes a packet, before its state is applied. One that is refused, or is not the newest, counts as lost.
func (t *completeTicks) begin(sequence uint64, packet *bunch.Packet, interval time.Duration) {
	if sequence <= t.sequence || packet.Refused {
		return
	}
	t.missed = t.missed || sequence > t.sequence+1
	t.sequence = sequence
	isKeepAlive := !packet.HasBunches() && time.Duration(packet.Tick-t.tick)*interval >= shortestKeepAlive
	if len(packet.State) == 0 && (!isKeepAlive || !t.hasHadState) {
		return
	}
	t.hasHadState = true
	t.quiet = 0
	if packet.Tick > t.tick {
		t.damaged = false
		if !t.missed && !t.more {
			t.quiet = packet.Tick - t.tick - 1
		}
	}
	t.tick, t.damaged, t.missed, t.applying = packet.Tick, t.damaged || t.missed, false, true
}

// end finishes a packet, given the flags of the last state. A keep-alive goes by those too.
func (t *completeTicks) end(flags uint64) {
	if !t.applying {
		return
	}
	t.applying, t.more = false, flags&protocol.FlagMore != 0
	t.addQuietTicks(flags)
	if !t.damaged && !t.more {
		t.add(t.tick, t.tick)
	}
}

// restartAt forgets the runs up to the tick of a crossing, in which this server sent the client nothing of what changed.
func (t *completeTicks) restartAt(tick wire.Tick) {
	*t = completeTicks{sequence: t.sequence, tick: tick, more: true}
}

// noteRecord notes a record on a stream. It may be an update that went that way for its size, and holds up the next.
func (t *completeTicks) noteRecord() { t.more = true }

// addQuietTicks counts the ticks that had no state, unless that was because the server could not send.
func (t *completeTicks) addQuietTicks(flags uint64) {
	if t.quiet > 0 && flags&protocol.FlagLate == 0 {
		t.add(t.tick-t.quiet, t.tick-1)
	}
}

func (t *completeTicks) add(first, last wire.Tick) {
	if t.first == 0 || first > t.last+1 {
		t.first = first
	}
	t.last = last
}
