package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/systems/internal/snapshot"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// The source's side of a player's handoff:
//
//	offer      the target reserves a place, or refuses
//	prepare    a checkpoint shows that the store works, and the record names the target so that the door issues a token
//	dial       the client logs in to the target, and waits there; the target says ready
//	answer     the source answers the requests that it has read, and leaves later ones for the target
//	let go     in one step: the snapshot, the end of the connection, the end of the entities, and a cut of the zone
//	release    the record is stored as free, for the target, which claims it and lets the client in
//
// Before letting go the source can give up with no harm done. After it, the player can only come back by a login, so
// there is no moment at which a copy of the state lies in a world where it could be changed.

// maxMoves is the most handoffs that a zone has under way.
const maxMoves = 1 << 14

// Departure is the result of a handoff.
type Departure struct {
	// Player is nil for an actor. It has left unless Stayed is set, and the entity is then gone or a ghost.
	Player *server.Player
	Actor  ecs.Entity
	To     string
	// Err is nil if the player has joined the target, or if the actor is stored for it.
	Err error
	// Stayed is whether the handoff failed and left the player or the actor in this zone.
	Stayed bool
	// Returned is whether the player stayed by coming back, after the zone had let go. It has then left and joined
	// again, so Player and Actor are those of a new [Arrival].
	Returned bool
}

// move is one handoff, as its source sees it.
type move struct {
	// hold is nil for an actor, and user zero.
	hold     *hold
	user     uint64
	player   *server.Player
	actor    ecs.Entity
	target   string
	ticket   uint64
	step     step
	deadline time.Time
	// placeholder is an actor's record, while it has no state.
	placeholder version

	// The rest is used once the zone has let go of a player. Epoch is that of the record which it released.
	epoch uint64
	// shown is as in that record.
	shown string
	// failure is why the player will not join the target, once that is known.
	failure error
	// nextPoll is when the record is read in case a signal was lost. It is zero during a read.
	nextPoll time.Time
}

type step uint8

const (
	offering step = iota
	preparing
	dialling
	ready
	// A move is over once the zone has let go or given up.
	over
)

// moveTable has the handoffs that a zone has started and whose result is open.
type moveTable struct {
	// active has those in which the zone has yet to let go, and actors their actors, other than players'.
	active []*move
	actors map[ecs.Entity]bool
	// departed has, by user, those in which it has let go of a player.
	departed map[uint64]*move
}

// end marks a move as over, so that its player or its actor can start another.
func (mt *moveTable) end(m *move) {
	m.step = over
	if m.hold != nil {
		m.hold.move = nil
	}
	delete(mt.actors, m.actor)
}

// OnDepart adds a hook that runs once with the result of each handoff that this zone started. For a player that is
// when it has joined the target, has come back, or has done neither in time.
func (z *Zone) OnDepart(hook func(Departure)) (remove func()) { return z.onDepart.Add(hook) }

// Handoff starts to move a player to another zone, with its controller, all that the controller owns and their
// subobjects. The player plays on here until the target and the client are ready. Unless Handoff returns an error,
// the result comes to the hooks of [Zone.OnDepart]. While one is under way the error is [ErrBusy].
func (z *Zone) Handoff(p *server.Player, target string) error {
	h, err := z.holdOf(p)
	if err == nil {
		err = z.checkMove(target, h.move != nil)
	}
	if err != nil {
		return fmt.Errorf("cluster: Handoff to %.80q: %w", target, err)
	}
	m := &move{hold: h, user: h.user, player: p, actor: p.Controller(), target: target}
	h.move = m
	offer := z.beginMove(m)
	z.jobs.start(func() func() {
		dialTarget, err := offer()
		return func() { z.offered(m, dialTarget, err) }
	})
	return nil
}

func (z *Zone) checkMove(target string, isMoving bool) error {
	switch {
	case !z.isOpen():
		return ErrNoLease
	case isMoving || z.replacement != nil || len(z.moves.active) >= maxMoves:
		return ErrBusy
	case target == z.config.Name:
		return errors.New("the target is this zone")
	case !z.directory.find(target).isUp():
		return ErrNoZone
	default:
		return nil
	}
}

// beginMove lists a move, and returns what makes its offer, in the background.
func (z *Zone) beginMove(m *move) (offer func() (dialTarget string, err error)) {
	deadline, t := time.Now().Add(z.config.Timeout), z.term
	m.ticket = random()
	m.deadline = deadline
	z.moves.active = append(z.moves.active, m)
	schema := z.server.Schema()
	request := z.signalTo(m.target, kindOffer, signal{
		User: m.user, Ticket: m.ticket, Schema: schema.Fingerprint(), SchemaName: schema.Name(), Timeout: z.config.Timeout,
	})
	return func() (string, error) {
		ctx, cancel := context.WithDeadline(t.ctx, deadline)
		defer cancel()
		reply, err := z.store.ask(ctx, request.subject, request.data)
		switch {
		case err == nil:
			return reply.DialTarget, reply.Verdict.err()
		case t.ctx.Err() != nil:
			return "", ErrNoLease
		case ctx.Err() != nil:
			return "", wire.ErrTimeout
		default:
			return "", err
		}
	}
}

func (z *Zone) offered(m *move, dialTarget string, err error) {
	if err != nil || m.step == over {
		z.cancelMove(m, err)
		return
	}
	m.step = preparing
	pending := 2
	prepared := func(err error) {
		pending--
		if m.step == over || err == nil && pending > 0 {
			return
		}
		if err == nil {
			err = m.player.Handoff(dialTarget, m.ticketBytes())
		}
		m.step = dialling
		if err != nil {
			z.cancelMove(m, err)
		}
	}
	z.wantCut(m.hold, prepared)
	z.setDestination(m.hold, m.target, prepared)
}

func (m *move) ticketBytes() []byte { return binary.LittleEndian.AppendUint64(nil, m.ticket) }

// setDestination has a player's record name the zone that it is being handed to, or none. Done may be nil.
func (z *Zone) setDestination(h *hold, target string, done func(error)) {
	j, o, c := h.term.journal, h.record, z.custodyIn(h.term)
	c.Destination = target
	j.setCustody(o, c)
	z.jobs.start(func() func() {
		err := j.flush(o)
		if errors.Is(err, errSuperseded) {
			err = ErrNotHeld
		}
		return func() {
			if done != nil {
				done(err)
			}
		}
	})
}

// clientFailed is the server's hook for a client that could not log in to the target.
func (z *Zone) clientFailed(failure server.HandoffFailure) {
	if h := z.holds.byPlayer[failure.Player]; h != nil && h.move != nil {
		z.cancelMove(h.move, failure.Err)
	}
}

// advanceMoves lets go only in a tick that ends with a cut, so that a player's gap in updates never waits for one.
func (z *Zone) advanceMoves() {
	mayLetGo := z.Leased() && z.mayCut(z.term)
	// A leave hook may start more.
	for i := 0; i < len(z.moves.active); i++ {
		switch m := z.moves.active[i]; {
		case m.step == over:
		case time.Now().After(m.deadline):
			z.cancelMove(m, wire.ErrTimeout)
		case m.step == ready && z.finishRequests(m) && mayLetGo:
			z.letGo(m)
		}
	}
	z.moves.active = slices.DeleteFunc(z.moves.active, func(m *move) bool { return m.step == over })
}

// finishRequests reports whether a move need wait no longer for the answers to its player's requests. The wait ends ahead
// of the move's deadline, so that a client cannot make the move fail by asking.
func (z *Zone) finishRequests(m *move) bool {
	return m.player == nil || m.player.FinishRequests() || time.Until(m.deadline) < z.config.Timeout/5
}

func (z *Zone) letGo(m *move) {
	h := m.hold
	if z.server.ID(m.actor) == 0 || h == nil && !z.isTransferable(m.actor) || h != nil && h.record.isGone.Load() {
		z.cancelMove(m, ErrNotHeld)
		return
	}
	if z.term.saver.isFull {
		z.cancelMove(m, ErrStoreFull)
		return
	}
	// The leave hooks of the player before may have given this one something.
	z.snapshots.IndexOwners()
	var entities []ecs.Entity
	if h == nil {
		entities = z.gatherCrossing(m.actor)
	} else {
		entities = z.snapshots.Gather(m.actor, ecs.Entity{})
	}
	z.notePassengers(entities, m.target)
	state, err := z.captureCrossing(entities, m.player, m.target)
	if err != nil {
		z.cancelMove(m, err)
		return
	}
	z.calls.noteDeparture(entities, m.target)
	if h == nil {
		z.releaseActor(m, state)
		z.vacate(entities, m.target)
	} else if !z.releasePlayer(m, state, entities) {
		z.cancelMove(m, wire.ErrKicked)
		return
	}
	z.moves.end(m)
}

// releasePlayer reports false if the player is already being logged out. The zone's leave hook takes another snapshot,
// with what the game's have done; the one given here stands if that fails.
func (z *Zone) releasePlayer(m *move, state []byte, entities []ecs.Entity) bool {
	h := m.hold
	if m.player.AllowReturn(z.config.DialTarget, m.ticketBytes()) != nil {
		return false
	}
	h.state = leaving
	h.snapshot, h.restored, h.memo = state, entities, snapshot.Memo{}
	z.moveLeaveHookLast()
	z.panics.Try(m.player.CompleteHandoff)
	if m.player.InPlay() {
		h.state = playing
		return false
	}
	m.shown = z.describeShown()
	z.release(h, custody{Zone: z.config.Name, Destination: m.target, Ticket: m.ticket, Shown: m.shown})
	z.awaitOutcome(m)
	return true
}

// cancelMove gives up a move that has not reached letting go.
func (z *Zone) cancelMove(m *move, why error) {
	if m.step == over {
		return
	}
	if h := m.hold; h != nil {
		m.player.CancelHandoff()
		z.signals.send(z.signalTo(m.target, kindCancel, signal{User: h.user, Ticket: m.ticket}))
		if m.step > offering {
			// The record must stop naming the target, or the door would go on giving tokens for it.
			z.setDestination(h, "", nil)
		}
	} else {
		z.discardPlaceholder(m)
	}
	z.moves.end(m)
	z.jobs.later(func() { z.depart(m, Departure{Err: why, Stayed: true}) })
}

// depart completes the result of a move, and gives it to the game.
func (z *Zone) depart(m *move, d Departure) {
	d.Player, d.Actor, d.To = m.player, m.actor, m.target
	if d.Err != nil {
		d.Err = fmt.Errorf("cluster: handoff to %s: %w", m.target, d.Err)
	}
	hooks.TryEach(&z.panics, &z.onDepart, d)
}
