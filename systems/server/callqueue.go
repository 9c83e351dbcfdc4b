package server

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/rpc"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/border"
	"github.com/cellcast/cellcast/systems/server/internal/store"
	"github.com/cellcast/cellcast/wire"
)

// Limits on the calls that a game makes in one tick.
const (
	maxQueuedCalls     = 1 << 20
	maxQueuedArguments = 64 << 20
)

// callQueue holds this tick's calls to clients until the graph knows their audiences.
type callQueue struct {
	*core
	actors     *actorTable
	conns      *connTable
	players    *roster
	replicator *replicator
	table      *rpc.Table[Request]
	// borders is nil unless the server has a region, and only then has any call a madeUnder.
	borders *borderTable

	queue      []queuedCall
	arguments  []byte
	references []store.Index
	// recipients lists the connections of the reliable call that is being made.
	recipients []*conn
	// newbornBytes counts the reliable multicasts on actors made in this tick, whose audiences are not known yet.
	newbornBytes int
	// congestedBytes counts the bytes of this tick's calls that went to any congested connection.
	congestedBytes int
	// sparePanics saves each multicast an allocation. It is nil while in use, since a handler may make another multicast.
	sparePanics *hooks.Panics
	requests    requestTable
	held        []heldCall
}

func newCallQueue(players *roster, r *replicator) *callQueue {
	return &callQueue{core: r.core, actors: r.actors, conns: r.conns, players: players, replicator: r}
}

type queuedCall struct {
	call int
	// target is zero for a channel's message and an answer, and player nil for a multicast.
	target                store.Index
	player                *Player
	arguments, references extent
	// serial and failure are those of an answer.
	serial  uint64
	failure rpc.Failure
	// isForwarded is set for a multicast that a neighbour has made, and origin then says which and when.
	isForwarded bool
	origin      callOrigin
	// madeUnder has the rules that concealed its target then.
	madeUnder []border.Concealment
}

type extent struct{ start, end int }

func (c *queuedCall) size() int { return c.arguments.end - c.arguments.start + callHeaderBytes }

func encodeCall[T any](q *callQueue, h schema.Handle, target store.Index, arguments T) (queuedCall, error) {
	entry, firstReference := rpc.Of[T](q.table, h), len(q.references)
	encoded, err := entry.Encode(arguments)
	switch {
	case err != nil:
	case q.actors.store.IsOversize(q.actors.store.ActorOf(target)):
		err = rep.ErrTooLarge
	case len(q.arguments)+len(encoded) > maxQueuedArguments || len(q.queue) >= maxQueuedCalls:
		err = wire.ErrOverflow
	}
	if err != nil {
		q.references = q.references[:firstReference]
		return queuedCall{}, rpc.Error(h, err)
	}
	q.arguments = append(q.arguments, encoded...)
	return queuedCall{
		call:       entry.Index,
		arguments:  extent{len(q.arguments) - len(encoded), len(q.arguments)},
		references: extent{firstReference, len(q.references)},
	}, nil
}

func (q *callQueue) identify(reference layout.Address) wire.NetID {
	index := q.actors.track(*layout.At[ecs.Entity](reference))
	if index != 0 {
		q.references = append(q.references, index)
	}
	return q.actors.store.ID(index)
}

// admit reserves room for the call just encoded with the connections in recipients, or takes the call back.
// It returns the connections that it must skip.
func (q *callQueue) admit(queued queuedCall) (skipped []*conn, err error) {
	skipped, reserved := q.reserve(q.recipients, queued.size())
	clear(q.recipients)
	q.recipients = q.recipients[:0]
	if !reserved {
		return nil, q.refuse(queued)
	}
	for _, c := range skipped {
		c.backlog.skipsFrom = cmp.Or(c.backlog.skipsFrom, len(q.queue)+1)
	}
	return skipped, nil
}

func (q *callQueue) refuse(queued queuedCall) error {
	q.arguments, q.references = q.arguments[:queued.arguments.start], q.references[:queued.references.start]
	return wire.ErrOverflow
}

// admitMulticast is admit for those who had the target at the last Send. It returns the players that it skips.
func (q *callQueue) admitMulticast(queued queuedCall, target store.Index) (left []*Player, err error) {
	actor := q.actors.store.Find(q.actors.actorOf(q.actors.store.Entity(target)))
	if actor == 0 || q.actors.store.IsNewborn(actor) {
		if q.newbornBytes+queued.size() > q.config.MaxBacklog {
			return nil, q.refuse(queued)
		}
		q.newbornBytes += queued.size()
		return nil, nil
	}
	for id, slot := range q.actors.graph.Holders(actor) {
		if c := q.conns.byIndex[id]; target == actor || q.actors.store.IsNewborn(target) || q.actors.store.Sees(c.view.Viewer(slot), target) {
			q.recipients = append(q.recipients, c)
		}
	}
	skipped, err := q.admit(queued)
	for _, c := range skipped {
		left = append(left, c.seats[0])
	}
	return left, err
}

func (q *callQueue) enqueue(queued queuedCall, p *Player, target store.Index) {
	queued.player, queued.target = p, target
	q.queue = append(q.queue, queued)
	if target == 0 {
		return
	}
	isReliable := !q.schema.Calls()[queued.call].Unreliable
	// A new target has no earlier state that the call could run on, should it be destroyed in this tick.
	mustCapture := isReliable || q.actors.store.IsNewborn(target)
	if mustCapture {
		q.actors.captureNewborn(target)
	}
	q.actors.pin(target, mustCapture)
}

// secureAudiences keeps a client call's target relevant to the player who owned it when the call was made. The actors
// that a reliable call names do not wait for their turn to enter a view, so a player who is still catching up misses none.
func (q *callQueue) secureAudiences() {
	for _, queued := range q.queue {
		p, actor := queued.player, q.actors.store.ActorOf(queued.target)
		if !q.schema.Calls()[queued.call].Unreliable {
			audience := repgraph.Conn(0)
			if p == nil {
				q.actors.graph.Hasten(audience, actor)
			} else {
				audience = p.conn.index
			}
			for _, index := range q.references[queued.references.start:queued.references.end] {
				q.actors.graph.Hasten(audience, q.actors.store.ActorOf(index))
			}
		}
		if p != nil && p.state == inPlay && q.actors.graph.Has(actor) && q.players.owning(q.actors.store.Entity(actor)) != p {
			q.actors.graph.Pin(p.conn.index, actor)
		}
	}
}

// dispatch gives each call to the links of its audience.
func (q *callQueue) dispatch() {
	q.releaseHeld()
	for i := range q.queue {
		queued := &q.queue[i]
		p, actor := queued.player, q.actors.store.ActorOf(queued.target)
		switch {
		case q.actors.store.IsOversize(actor):
			q.fault(q.actors.store.Entity(actor), func() error {
				return fmt.Errorf("call %q was dropped, since its target is %w", q.schema.Calls()[queued.call].Name, rep.ErrTooLarge)
			})
		case p == nil:
			former := q.borders.formerRules(queued.madeUnder, queued.target)
			for id, slot := range q.actors.graph.Holders(actor) {
				if c := q.conns.byIndex[id]; !q.skips(c, i) && !c.crossing.hasHad(queued) && !q.borders.wouldReveal(former, c) {
					q.send(c, slot, queued)
				}
			}
		case p.state != inPlay:
		case q.schema.Calls()[queued.call].Kind == schema.Answer:
			q.sendAnswer(p.conn, queued)
		case queued.target == 0:
			q.send(p.conn, 0, queued)
		default:
			if slot, held := q.actors.graph.Slot(p.conn.index, actor); held {
				q.send(p.conn, slot, queued)
			}
		}
	}
	clear(q.queue)
	clear(q.requests.caughtUp)
	q.newbornBytes, q.congestedBytes = 0, 0
	q.queue, q.arguments, q.references = emptied(q.queue), emptied(q.arguments), emptied(q.references)
}

// dispatchEarly gives a connection that is leaving now the reliable calls made so far in this tick. The targets' changes
// have not been detected, so each goes behind a full record, of the values that were read when the call was made.
func (q *callQueue) dispatchEarly(c *conn) {
	if c.phase != playing {
		return
	}
	q.collectAnswersFor(c)
	for i := range q.queue {
		queued := &q.queue[i]
		call, p := q.schema.Calls()[queued.call], queued.player
		if call.Unreliable || p != nil && p.conn != c || p == nil && q.skips(c, i) || q.borders.wouldReveal(queued.madeUnder, c) {
			continue
		}
		slot, seen := q.replicator.sees(c, queued.target)
		switch {
		case call.Kind == schema.Answer:
			q.sendAnswerEarly(c, queued)
		case queued.target == 0:
			q.send(c, 0, queued)
		case seen && q.actors.store.Fits(q.actors.store.ActorOf(queued.target)):
			c.view.Reset(slot)
			q.send(c, slot, queued)
		case p != nil:
			q.fault(q.actors.store.Entity(queued.target), func() error {
				return fmt.Errorf("call %q was dropped, since its player left before it got the target: %w", call.Name, rep.ErrNoTarget)
			})
		}
	}
}

// isWaitingFor reports whether a call has been made to a player since the last Send.
func (q *callQueue) isWaitingFor(p *Player) bool {
	return slices.ContainsFunc(q.queue, func(queued queuedCall) bool { return queued.player == p })
}

// isIdle reports whether no call or answer can be waiting for the next Send.
func (q *callQueue) isIdle() bool { return len(q.queue) == 0 && len(q.requests.conns) == 0 }

// isEnding reports whether an object stays only for this tick's calls.
func (q *callQueue) isEnding(index store.Index) bool {
	return q.actors.store.IsVanished(index) || q.actors.store.IsVanished(q.actors.store.ActorOf(index))
}

// skips reports whether the multicast at a place in the queue passes a lagging connection by, as its caller was told.
func (q *callQueue) skips(c *conn, place int) bool {
	b := &c.backlog
	return b.tick == q.tick && b.skipsFrom != 0 && place+1 >= b.skipsFrom && !q.schema.Calls()[q.queue[place].call].Unreliable
}

// emptied keeps a list's memory for the next tick, unless a burst has made it far larger than this tick needed.
func emptied[T any](list []T) []T {
	const burst = 1 << 18
	if cap(list) > burst && len(list) < cap(list)/16 {
		return nil
	}
	return list[:0]
}

// send sends a call after whatever the client lacks of its target, so that the call never has to wait.
func (q *callQueue) send(c *conn, slot int32, queued *queuedCall) {
	call, scratch := q.schema.Calls()[queued.call], &q.replicator.workers[0].scratch
	isChannel, seat := call.Kind == schema.Channel, 0
	if isChannel {
		seat = queued.player.seat
	} else if !q.actors.store.Sees(c.view.Viewer(slot), queued.target) {
		return
	}
	q.replicator.meter.countCall(queued.call, queued.arguments.end-queued.arguments.start)
	w := rpc.Header{Index: queued.call, Target: q.actors.store.ID(queued.target), Seat: seat}.Start(&q.writer, call)
	if call.Unreliable {
		if isChannel || c.view.WriteInlineRecord(w, slot, q.isEnding(queued.target), scratch) {
			w.WriteBytes(q.arguments[queued.arguments.start:queued.arguments.end])
			c.sendUnreliable(w)
		} else {
			q.hold(c, slot, queued)
		}
		return
	}

	w.WriteBytes(q.arguments[queued.arguments.start:queued.arguments.end])
	for _, index := range q.references[queued.references.start:queued.references.end] {
		q.replicator.streamIfAbsent(c, index)
	}
	if isChannel {
		c.send(w)
		return
	}
	q.replicator.streamRecord(c, slot)
	c.send(w)
	c.view.NoteCall(slot, q.actors.store.IsSubobject(queued.target))
}
