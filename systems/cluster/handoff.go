package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// The source's side of a player's handoff:
//
//	offer      the target reserves a place, or refuses
//	prepare    a checkpoint names the target, which shows that the store works and lets the door issue a token
//	dial       the client logs in to the target, and waits there; the target says ready
//	let go     in one step: the snapshot, the end of the connection, and the end of the entities
//	release    the record is stored as free, for the target, which claims it and lets the client in
//
// Before letting go the source can give up with no harm done. After it, it never takes the player back, so there is
// no moment at which a copy of the state lies in a world where it could be changed.

// maxMoves is the most handoffs that a zone has under way.
const maxMoves = 1 << 14

// Departure is the result of a handoff.
type Departure struct {
	// Player is nil for an actor. It has left unless Stayed is set, and the entity is then gone.
	Player *server.Player
	Actor  ecs.Entity
	To     string
	// Err is nil if the state is stored for the target.
	Err error
	// Stayed is whether the handoff failed before the zone let go, so that it changed nothing.
	Stayed bool
}

type move struct {
	// hold is nil for an actor.
	hold     *hold
	player   *server.Player
	actor    ecs.Entity
	target   string
	ticket   uint64
	step     step
	deadline time.Time
	// revision is that of an actor's record.
	revision uint64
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

type moves struct {
	moving []*move
	// movingActors has the actors, other than players', that are being handed over.
	movingActors map[ecs.Entity]bool
	tickets      tickets
	onDepart     hooks.List[func(Departure)]
}

// OnDepart adds a hook that runs once with the result of each handoff that this zone started.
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
	m := &move{hold: h, player: p, actor: p.Controller(), target: target}
	h.move = m
	offer := z.beginMove(m, h.user)
	z.start(func() func() {
		dialTarget, err := offer()
		return func() { z.offered(m, dialTarget, err) }
	})
	return nil
}

func (z *Zone) checkMove(target string, isMoving bool) error {
	switch {
	case !z.isOpen():
		return ErrNoLease
	case isMoving || len(z.moving) >= maxMoves:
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
func (z *Zone) beginMove(m *move, user uint64) (offer func() (dialTarget string, err error)) {
	deadline, t := time.Now().Add(z.config.Timeout), z.term
	m.ticket, m.deadline, z.moving = random(), deadline, append(z.moving, m)
	request := z.signalTo(m.target, kindOffer, signal{User: user, Ticket: m.ticket, Schema: z.cargo.fingerprint, Timeout: z.config.Timeout})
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
	z.wantCheckpoint(m.hold, func(err error) {
		if m.step == over {
			return
		}
		if err == nil {
			err = m.player.Handoff(dialTarget, binary.LittleEndian.AppendUint64(nil, m.ticket))
		}
		if m.step = dialling; err != nil {
			z.cancelMove(m, err)
		}
	})
}

// clientFailed is the server's hook for a client that could not log in to the target.
func (z *Zone) clientFailed(failure server.HandoffFailure) {
	if h := z.byPlayer[failure.Player]; h != nil && h.move != nil {
		z.cancelMove(h.move, failure.Err)
	}
}

func (z *Zone) advanceMoves() {
	var leaving []*move
	for _, m := range z.moving {
		if m.step != over && time.Now().After(m.deadline) {
			z.cancelMove(m, wire.ErrTimeout)
		} else if m.step == ready {
			leaving = append(leaving, m)
		}
	}
	if len(leaving) > 0 {
		z.cargo.survey()
	}
	for _, m := range leaving {
		if m.step == ready && z.Leased() {
			z.letGo(m)
		}
	}
	z.moving = slices.DeleteFunc(z.moving, func(m *move) bool { return m.step == over })
}

func (z *Zone) letGo(m *move) {
	h := m.hold
	if z.server.ID(m.actor) == 0 || h == nil && !z.isLoose(m.actor) || h != nil && h.isLost {
		z.cancelMove(m, ErrNotHeld)
		return
	}
	entities := z.cargo.gather(m.actor, ecs.Entity{})
	state, err := z.cargo.capture(entities, m.player, z.store.limit)
	if err != nil {
		z.cancelMove(m, err)
		return
	}
	if h == nil {
		z.releaseActor(m, state)
	} else if !z.releasePlayer(m, state) {
		z.cancelMove(m, wire.ErrKicked)
		return
	}
	z.endMove(m)
	z.cargo.destroy(entities)
}

// releasePlayer reports false, having done nothing, if the player is already being logged out.
func (z *Zone) releasePlayer(m *move, state []byte) bool {
	h := m.hold
	h.state = releasing
	if m.player.CompleteHandoff(); m.player.InPlay() {
		h.state = playing
		return false
	}
	z.wantCheckpoint(h, func(err error) { z.depart(m, err, false) })
	z.release(h, state, m)
	return true
}

func (z *Zone) endMove(m *move) {
	if m.step = over; m.hold != nil {
		m.hold.move = nil
	}
	delete(z.movingActors, m.actor)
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
			z.wantCheckpoint(h, nil)
		}
	} else if m.revision != 0 {
		go z.store.discard(z.ctx, m.revision)
	}
	z.endMove(m)
	z.deferred = append(z.deferred, func() { z.depart(m, why, true) })
}

func (z *Zone) depart(m *move, err error, stayed bool) {
	if err != nil {
		err = fmt.Errorf("cluster: handoff to %s: %w", m.target, err)
	}
	hooks.Run(&z.onDepart, Departure{Player: m.player, Actor: m.actor, To: m.target, Err: err, Stayed: stayed})
}
