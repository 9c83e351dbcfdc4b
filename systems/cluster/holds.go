package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// Arrival says that a player has joined the zone, or that an actor has been handed to it. Its entities are in the
// world, as they were saved.
type Arrival struct {
	// Player is nil for an actor.
	Player *server.Player
	// Actor is the actor that was handed over, or the player's controller.
	Actor ecs.Entity
	// From is the zone that had it last, which may be this one. It is empty for a player's first login.
	From string
	// Handoff is whether it was handed over, rather than logged in.
	Handoff bool
	// New is whether the player has never been saved, and so has only a bare controller.
	New bool
	// Epoch grows with each arrival of a player anywhere. A game's own database can use it to refuse stale writes.
	Epoch uint64
}

// hold is a zone's part in one user's record, from reserving a place until the record is given back.
type hold struct {
	user  uint64
	term  *term
	state holdState
	// record and revision are as last stored, once it is claimed.
	record   record
	revision uint64

	// login is the one that waits for the claim, and ticket that of the handoff which it comes by, or zero.
	login  *server.Login
	ticket uint64
	// deadline ends the states before playing, and stopClaim the wait for a claim.
	deadline  time.Time
	stopClaim context.CancelCauseFunc
	arrival   Arrival
	restored  restored

	player *server.Player
	// isLost is set if the record has been taken from under the zone.
	isLost bool
	saving
	move *move
}

type holdState uint8

const (
	// An expected player has been offered by another zone.
	expected holdState = iota
	claiming
	// An admitted player's record is the zone's, and its client has yet to join.
	admitted
	playing
	releasing
	forgotten
)

type holds struct {
	byUser   map[uint64]*hold
	byPlayer map[*server.Player]*hold
	// entering lists those that are not yet playing.
	entering    []*hold
	removeLeave func()
	onArrive    hooks.List[func(Arrival)]
}

// OnArrive adds a hook that runs when a player has joined, among the server's join hooks, and when an actor has been
// handed to the zone.
func (z *Zone) OnArrive(hook func(Arrival)) (remove func()) { return z.onArrive.Add(hook) }

// Player returns a user's player if it is in play in this zone, or nil.
func (z *Zone) Player(user uint64) *server.Player {
	if h := z.byUser[user]; h != nil && h.state == playing && h.term == z.term {
		return h.player
	}
	return nil
}

func (z *Zone) reserve(user uint64, limit time.Duration) *hold {
	h := &hold{user: user, term: z.term, deadline: time.Now().Add(limit)}
	z.byUser[user], z.entering = h, append(z.entering, h)
	return h
}

func (z *Zone) forget(h *hold) {
	delete(z.byUser, h.user)
	// The queue of checkpoints may keep it for a while.
	*h = hold{state: forgotten}
}

// abandon gives up a hold whose player has not joined.
func (z *Zone) abandon(h *hold, why error) {
	if h.state >= playing {
		return
	}
	if h.login != nil {
		h.login.Refuse(why.Error())
	}
	switch h.state {
	case expected:
		z.forget(h)
	case claiming:
		// The claim may yet succeed, so its result settles the hold.
		h.login = nil
		h.stopClaim(why)
	case admitted:
		z.cargo.destroy(h.restored.entities)
		z.release(h, h.record.State, nil)
	}
}

func (z *Zone) advanceHolds() {
	for _, h := range z.entering {
		isWaiting := h.login != nil && h.login.Deciding()
		switch {
		case h.state >= playing:
		case h.player != nil:
			// It is still here after the login hooks, so a later one refused it.
			z.abandon(h, wire.ErrRefused)
		case time.Now().After(h.deadline):
			z.abandon(h, wire.ErrTimeout)
		case h.state == expected && isWaiting:
			z.claim(h, z.awaitRelease)
		case h.state == claiming && !isWaiting:
			z.abandon(h, wire.ErrLeft)
		}
	}
	z.entering = slices.DeleteFunc(z.entering, func(h *hold) bool { return h.state >= playing })
}

var errDisplaced = errors.New("logged in from elsewhere")

// evict answers a second login of a user.
func (z *Zone) evict(h *hold) verdict {
	switch {
	case h == nil:
	case z.config.RefuseSecondLogin && (h.state == playing || h.ticket != 0 && h.state < playing):
		return refusedOnline
	case h.state == playing:
		h.player.Kick(errDisplaced.Error())
	case h.state == admitted || h.ticket != 0:
		// The server does not say when a client gives up while loading, so such a login never keeps another out.
		z.abandon(h, errDisplaced)
	}
	return granted
}

// login is the server's login hook. It puts the player's entities in the world.
func (z *Zone) login(p *server.Player) error {
	h := z.byUser[p.Peer().UserID]
	if !z.isOpen() {
		return ErrNoLease
	}
	if h == nil || h.state != admitted || h.player != nil {
		return errDisplaced
	}
	if len(h.record.State) > 0 {
		var err error
		if h.restored, err = z.cargo.restore(h.record.State, p); err != nil {
			z.store.warn("a player's record cannot be opened", "user", h.user, "error", err)
			z.abandon(h, errUnreadable)
			return errUnreadable
		}
	}
	h.player = p
	return nil
}

var errUnreadable = errors.New("the saved player cannot be opened")

// join is the server's join hook.
func (z *Zone) join(p *server.Player) {
	h := z.byUser[p.Peer().UserID]
	h.state, h.login, z.byPlayer[p] = playing, nil, h
	z.scheduleCheckpoint(h)
	// The zone's leave hook must be the last, to save what the game's have done.
	if z.removeLeave != nil {
		z.removeLeave()
	}
	z.removeLeave = z.server.OnLeave(z.leave)
	h.arrival.Player, h.arrival.Actor = p, p.Controller()
	hooks.Run(&z.onArrive, h.arrival)
}

// leave is the server's leave hook. What goes into the record goes out of the world in the same step.
func (z *Zone) leave(l *server.Leave) {
	p, h := l.Player, z.byPlayer[l.Player]
	delete(z.byPlayer, p)
	if h == nil || h.state != playing {
		// It has been handed over.
		l.KeepPawn = z.cargo.isPlaced(p.Pawn())
		return
	}
	isOurs := h.term.isLive() && !z.isFenced(h.term) && !h.isLost
	l.KeepPawn = l.KeepPawn && isOurs || z.cargo.isPlaced(p.Pawn())
	var staying ecs.Entity
	if l.KeepPawn {
		staying = p.Pawn()
	}
	if h.move != nil {
		z.cancelMove(h.move, l.Err)
	}
	state, err := z.takeOut(p, staying)
	switch {
	case !isOurs:
		z.answerWaiters(h.takeWaiters(), ErrNoLease)
		h.state, h.isLost = releasing, true
		z.writeNext(h)
	case err != nil:
		z.store.warn("a player that left goes back to its last checkpoint", "user", h.user, "error", err)
		z.answerWaiters(h.takeWaiters(), err)
		z.release(h, h.newestState(), nil)
	default:
		z.release(h, state, nil)
	}
}

// takeOut returns a leaving player's snapshot, and destroys those of its entities that the server does not.
func (z *Zone) takeOut(p *server.Player, staying ecs.Entity) ([]byte, error) {
	controller := p.Controller()
	if z.server.ID(controller) == 0 {
		return nil, errors.New("its controller was destroyed")
	}
	z.cargo.survey()
	entities := z.cargo.gather(controller, staying)
	defer z.cargo.destroy(entities, controller, p.Pawn())
	return z.cargo.capture(entities, p, z.store.limit)
}
