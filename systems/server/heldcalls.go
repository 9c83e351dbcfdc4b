package server

import (
	"slices"
	"time"

	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/rpc"
	"github.com/cellcast/cellcast/wire"
)

// An unreliable call carries what its client may lack of its target. If that is too much to repeat with every call, the
// state goes its usual way, and the server holds the call until the client has acknowledged it.

const (
	// maxHold is how long a call may be held. By then the link has shown that it has no room for it.
	maxHold = 2 * time.Second
	// maxHeldBytes bounds the calls that are held for one connection. Each counts as heldCallBytes and its arguments.
	maxHeldBytes  = 128 << 10
	heldCallBytes = 64
)

// heldCall is an unreliable call that waits for its target's state to reach one client.
type heldCall struct {
	conn      *conn
	call      int
	target    wire.NetID
	arguments []byte
	// epoch has the call's tick.
	epoch    layout.Epoch
	deadline time.Duration
}

func (h *heldCall) size() int { return heldCallBytes + len(h.arguments) }

func (q *callQueue) hold(c *conn, slot int32, queued *queuedCall) {
	h := heldCall{
		conn: c, call: queued.call, target: q.actors.store.ID(queued.target), arguments: q.arguments[queued.arguments.start:queued.arguments.end],
		epoch: q.actors.store.Epoch(), deadline: q.clock.Elapsed + maxHold,
	}
	if c.heldBytes+h.size() > maxHeldBytes {
		c.droppedCalls++
		return
	}
	h.arguments = slices.Clone(h.arguments)
	c.heldBytes += h.size()
	q.held = append(q.held, h)
	c.view.Unthrottle(slot)
}

// releaseHeld sends the held calls whose state has arrived, and drops those that are too late or have lost their targets.
func (q *callQueue) releaseHeld() {
	q.held = slices.DeleteFunc(q.held, func(h heldCall) bool {
		isOver := h.conn.phase != playing || q.tryToRelease(&h)
		if isOver {
			h.conn.heldBytes -= h.size()
		}
		return isOver
	})
	if len(q.held) == 0 {
		q.held = nil
	}
}

// tryToRelease reports whether the call has been sent or dropped.
func (q *callQueue) tryToRelease(h *heldCall) bool {
	c := h.conn
	slot, seen := q.replicator.sees(c, q.actors.store.ByID(h.target))
	switch {
	case !seen || q.clock.Elapsed > h.deadline:
		c.droppedCalls++
	case c.view.HasChangesOf(slot, h.epoch):
		w := rpc.Header{Index: h.call, Target: h.target}.Start(&q.writer, q.schema.Calls()[h.call])
		// It carries no record.
		w.WriteBool(false)
		w.WriteBytes(h.arguments)
		c.sendUnreliable(w)
	default:
		return false
	}
	return true
}
