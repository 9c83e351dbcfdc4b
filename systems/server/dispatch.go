package server

import (
	"fmt"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/relevancy"
	"github.com/cellcast/cellcast/internal/rpc"
	"github.com/cellcast/cellcast/internal/schema"
	"github.com/cellcast/cellcast/internal/store"
)

// Limits on the calls that a game makes in one tick.
const (
	maxQueuedCalls     = 1 << 20
	maxQueuedArguments = 64 << 20
)

// outgoing holds this tick's calls until the graph knows their audiences.
type outgoing struct {
	queue      []queuedCall
	arguments  []byte
	references []store.Index
}

type queuedCall struct {
	call int
	// target is zero for a channel's message, and player nil for a multicast.
	target                store.Index
	player                *Player
	arguments, references extent
}

type extent struct{ start, end int }

func (s *Server) enqueue(queued queuedCall, p *Player, target store.Index) {
	queued.player, queued.target = p, target
	s.queue = append(s.queue, queued)
	if target != 0 {
		s.store.Pin(target, !s.schema.Calls()[queued.call].Unreliable)
	}
}

// pinTargets keeps a client call's target relevant to the player who owned it when the call was made.
func (s *Server) pinTargets() {
	for _, queued := range s.queue {
		p, actor := queued.player, s.store.ActorOf(queued.target)
		if p != nil && p.state == inPlay && s.graph.Exists(actor) && s.OwningPlayer(s.store.Entity(actor)) != p {
			s.graph.Pin(p.conn.index, actor)
		}
	}
}

// dispatchCalls gives each call to the links of its audience.
func (s *Server) dispatchCalls() {
	for i := range s.queue {
		queued := &s.queue[i]
		p, actor := queued.player, s.store.ActorOf(queued.target)
		switch {
		case s.store.IsOversize(actor):
			s.fault(s.store.Entity(actor), func() error {
				return fmt.Errorf("call %q was dropped, since its target is %w", s.schema.Calls()[queued.call].Name, rep.ErrTooLarge)
			})
		case p == nil:
			s.graph.Holders(actor, func(c relevancy.Conn, slot int32) { s.dispatch(s.conns[c], slot, queued) })
		case p.state != inPlay:
		case queued.target == 0:
			s.dispatch(p.conn, 0, queued)
		default:
			if slot, held := s.graph.Slot(p.conn.index, actor); held {
				s.dispatch(p.conn, slot, queued)
			}
		}
		if p != nil && p.state == inPlay {
			s.graph.Unpin(p.conn.index)
		}
	}
	clear(s.queue)
	s.queue, s.arguments, s.references = emptied(s.queue), emptied(s.arguments), emptied(s.references)
}

// emptied keeps a list's memory for the next tick, unless a burst has made it far larger than this tick needed.
func emptied[T any](list []T) []T {
	const burst = 1 << 18
	if cap(list) > burst && len(list) < cap(list)/16 {
		return nil
	}
	return list[:0]
}

// dispatch sends a call after whatever the client lacks of its target, so that the call never has to wait.
func (s *Server) dispatch(c *conn, slot int32, queued *queuedCall) {
	call, scratch := s.schema.Calls()[queued.call], &s.lanes[0].scratch
	isChannel, seat := call.Kind == schema.Channel, 0
	if isChannel {
		seat = queued.player.seat
	} else if !s.store.Sees(c.view.Viewer(slot), queued.target) {
		return
	}
	s.meterCall(queued.call, queued.arguments.end-queued.arguments.start)
	w := rpc.Header{Index: queued.call, Target: s.store.ID(queued.target), Seat: seat}.Start(&s.writer, call)
	if call.Unreliable {
		if isChannel || c.view.WriteInlineRecord(w, slot, scratch) {
			w.WriteBytes(s.arguments[queued.arguments.start:queued.arguments.end])
			c.link.SendUnreliable(w.Bytes())
		} else {
			c.link.Stats.UnreliableDropped++
		}
		return
	}

	w.WriteBytes(s.arguments[queued.arguments.start:queued.arguments.end])
	for _, index := range s.references[queued.references.start:queued.references.end] {
		s.streamIfAbsent(c, index)
	}
	if isChannel {
		s.sendMessage(c)
		return
	}
	c.view.StreamRecord(slot, scratch)
	c.view.NoteCall(slot, s.sendMessage(c), s.store.IsSubobject(queued.target))
}

// streamIfAbsent puts an object that is relevant to a connection, but may not have arrived, on its message stream.
func (s *Server) streamIfAbsent(c *conn, index store.Index) {
	slot, seen := s.sees(c, index)
	if seen && !s.store.IsOversize(s.store.ActorOf(index)) && (s.store.IsSubobject(index) || !c.view.Status(slot).Arrived) {
		c.view.StreamRecord(slot, &s.lanes[0].scratch)
	}
}
