package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/systems/internal/snapshot"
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
	// Returned is whether the player is back from a handoff that the target did not complete. Handoff is then set too,
	// From is this zone, and the entities are new ones, as they were when the zone let go.
	Returned bool
	// New is whether the player has never been saved, and so has only a bare controller.
	New bool
	// Epoch grows with each arrival of a player anywhere. A game's own database can use it to refuse stale writes.
	Epoch uint64
}

// hold is a zone's state for one user, from when it reserves a place until it gives the user's record back.
type hold struct {
	user  uint64
	term  *term
	state holdState
	// record is nil until it is claimed. Snapshot is the player's newest state, which may not be saved yet.
	record   *ownedRecord
	snapshot []byte
	memo     snapshot.Memo

	// login is the one that waits for the claim, and ticket that of the handoff which it comes by, or zero.
	login  *server.Login
	ticket uint64
	// shown is as in the record that the handoff's source released.
	shown string
	// deadline ends the states before playing, and stopClaim the wait for a claim.
	deadline  time.Time
	stopClaim context.CancelCauseFunc
	arrival   Arrival
	// restored is the entities of a snapshot that no memo lists: those that the login made, or that a handoff is moving.
	restored []ecs.Entity

	player *server.Player
	// move is the handoff that is under way, and returning the one that the player is coming back from.
	move, returning *move
	// waiters await the next cut. Awaited counts them, and those of the cut in flight.
	waiters []func(error)
	awaited int
	// releaseAs is what the record of a leaving player is given back as.
	releaseAs custody
}

type holdState uint8

const (
	// An expected player has been offered by another zone.
	expected holdState = iota
	claiming
	// An admitted player's record is the zone's, and its client has yet to join.
	admitted
	playing
	// A leaving player is out of the world, and waits for a cut. A releasing one is in the cut in flight, or past it.
	leaving
	releasing
	forgotten
)

// holdTable has a zone's holds.
type holdTable struct {
	byUser   map[uint64]*hold
	byPlayer map[*server.Player]*hold
	// entering lists those that are not yet playing.
	entering []*hold
}

// reserve adds a hold whose player must join within a limit.
func (ht *holdTable) reserve(user uint64, t *term, limit time.Duration) *hold {
	h := &hold{user: user, term: t, deadline: time.Now().Add(limit)}
	ht.byUser[user] = h
	ht.entering = append(ht.entering, h)
	return h
}

// forget removes a hold. It also clears it, since its term's list keeps the pointer until the next cut.
func (ht *holdTable) forget(h *hold) {
	delete(ht.byUser, h.user)
	*h = hold{state: forgotten}
}

// OnArrive adds a hook that runs when a player has joined, among the server's join hooks, and when an actor has been
// handed to the zone.
func (z *Zone) OnArrive(hook func(Arrival)) (remove func()) { return z.onArrive.Add(hook) }

// Player returns a user's player if it is in play in this zone, or nil.
func (z *Zone) Player(user uint64) *server.Player {
	if h := z.holds.byUser[user]; h != nil && h.state == playing && h.term == z.term {
		return h.player
	}
	return nil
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
		z.holds.forget(h)
	case claiming:
		// The claim may yet succeed, so its result settles the hold.
		h.login = nil
		h.stopClaim(why)
	case admitted:
		z.snapshots.Destroy(h.restored)
		z.releaseUnjoined(h, why)
	}
}

// releaseUnjoined frees the record of a player that has not joined, so that its next login leads to where it came from.
func (z *Zone) releaseUnjoined(h *hold, why error) {
	c := custody{Zone: cmp.Or(h.arrival.From, z.config.Name)}
	if errors.Is(why, wire.ErrRefused) || errors.Is(why, errUnreadable) {
		c.RefusedBy = z.config.Name
	}
	if h.ticket != 0 && h.returning == nil {
		c.Destination, c.Ticket = h.arrival.From, h.ticket
		z.signals.send(z.signalTo(h.arrival.From, kindRefused, signal{User: h.user, Ticket: h.ticket, Reason: reasonOf(why)}))
	}
	z.release(h, c)
}

func (z *Zone) advanceHolds() {
	for _, h := range z.holds.entering {
		isWaiting := h.login != nil && h.login.Deciding()
		switch {
		case h.state >= playing:
		case h.login != nil && h.login.Err() != nil:
			z.abandon(h, h.login.Err())
		case time.Now().After(h.deadline):
			z.abandon(h, wire.ErrTimeout)
		case h.state == expected && isWaiting:
			z.claim(h, z.awaitRelease)
		case h.state == claiming && !isWaiting:
			z.abandon(h, wire.ErrLeft)
		}
	}
	z.holds.entering = slices.DeleteFunc(z.holds.entering, func(h *hold) bool { return h.state >= playing })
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
	h := z.holds.byUser[p.Peer().UserID]
	if !z.isOpen() {
		return ErrNoLease
	}
	if h == nil || h.state != admitted || h.player != nil {
		return errDisplaced
	}
	defer z.panics.Raise()
	if len(h.snapshot) > 0 {
		var err error
		if h.ticket != 0 {
			h.restored, err = z.restoreInPlace(h.snapshot, p, h.arrival.From)
		} else {
			h.restored, err = z.restore(h.snapshot, p)
		}
		if err != nil {
			z.store.warn("a player's record cannot be opened", "user", h.user, "error", err)
			z.abandon(h, errUnreadable)
			return errUnreadable
		}
	}
	h.player = p
	return nil
}

// loginRefused is the server's hook for a player whom a login hook has turned away. The hooks may have moved goods between
// it and other players, so it is saved as one that logs out is. A player that has never been saved stays new.
func (z *Zone) loginRefused(p *server.Player) {
	h := z.holds.byUser[p.Peer().UserID]
	if h == nil || h.state != admitted || h.player != p || len(h.restored) == 0 {
		return
	}
	defer z.panics.Raise()
	// A client that goes back to the source of a handoff knows its entities by the ids that they had there.
	z.snapshots.FormerIDs = snapshot.StoredIDs(h.snapshot, h.restored)
	defer func() { z.snapshots.FormerIDs = nil }()
	var returnsTo string
	if h.ticket != 0 && h.returning == nil {
		returnsTo = h.arrival.From
	}
	z.saveLeaver(h, false, returnsTo)
	z.releaseUnjoined(h, h.login.Err())
}

// errPanicked stands for the panic of a method of a rep.Custom type, which is raised once the zone's work is done.
var errPanicked = errors.New("a component's own method panicked")

func (z *Zone) restore(state []byte, p *server.Player) (entities []ecs.Entity, err error) {
	err = errPanicked
	z.panics.Try(func() { entities, err = z.snapshots.Restore(state, p) })
	return entities, err
}

// capture returns a snapshot of what Snapshotter.Gather returned. The player is nil for an actor.
func (z *Zone) capture(entities []ecs.Entity, p *server.Player) (state []byte, err error) {
	err = errPanicked
	z.panics.Try(func() { state, err = z.snapshots.Capture(entities, p, maxStateSize) })
	return state, err
}

var errUnreadable = errors.New("the saved player cannot be opened")

// join is the server's join hook.
func (z *Zone) join(p *server.Player) {
	defer z.panics.Raise()
	h := z.holds.byUser[p.Peer().UserID]
	h.state = playing
	h.login = nil
	z.holds.byPlayer[p] = h
	z.moveLeaveHookLast()
	returning := h.returning
	h.returning = nil
	if returning == nil {
		z.concludeOnLogin(h.user, h.record.epoch)
	}
	if h.ticket != 0 && returning == nil {
		z.signals.send(z.signalTo(h.arrival.From, kindArrived, signal{User: h.user, Ticket: h.ticket}))
		// The record must stop naming the source, or the door would go on giving tokens for it.
		z.setDestination(h, "", nil)
	}
	h.arrival.Player, h.arrival.Actor = p, p.Controller()
	hooks.TryEach(&z.panics, &z.onArrive, h.arrival)
	if returning != nil {
		z.returned(returning, p)
	}
}

// keep is the server's hook for a travel. What a player owns must outlive the map, or the next cut would save its loss.
func (z *Zone) keep(k rep.Keep) bool { return z.server.OwningPlayer(k.Entity) != nil }

// moveLeaveHookLast makes the zone's leave hook the last, so that it saves what the game's have done.
func (z *Zone) moveLeaveHookLast() {
	if z.removeLeave != nil {
		z.removeLeave()
	}
	z.removeLeave = z.server.OnLeave(z.leave)
}

// leave is the server's leave hook. What goes into the record goes out of the world in the same step.
func (z *Zone) leave(l *server.Leave) {
	p, h := l.Player, z.holds.byPlayer[l.Player]
	delete(z.holds.byPlayer, p)
	if h == nil || h.state != playing {
		// It is being handed over.
		if h != nil {
			z.saveLeaver(h, false, h.move.target)
		}
		l.KeepPawn = z.snapshots.IsPlaced(p.Pawn())
		return
	}
	// If this state is not saved, a pawn that stayed would be in the record too.
	isOurs := h.term.isLive() && !z.isFenced(h.term) && !h.record.isGone.Load()
	// A pawn that stayed in a world which is ending would be lost.
	isEnding := z.closed || errors.Is(l.Err, wire.ErrTravel)
	l.KeepPawn = l.KeepPawn && isOurs && !isEnding || z.snapshots.IsPlaced(p.Pawn())
	if h.move != nil {
		z.cancelMove(h.move, l.Err)
	}
	if !z.saveLeaver(h, l.KeepPawn, "") {
		l.KeepPawn = z.snapshots.IsPlaced(p.Pawn())
	}
	z.release(h, custody{Zone: z.config.Name})
}

// saveLeaver moves a player from the world to its hold's snapshot. It reports false if the hold keeps its last one.
// The target is empty unless the player is being handed over.
func (z *Zone) saveLeaver(h *hold, keepPawn bool, target string) bool {
	state, err := z.takeOut(h.player, keepPawn, target)
	if err != nil {
		z.destroySaved(h)
		z.saveFailed(h.user, err)
		z.answerWaiters(h.takeWaiters(), err)
		return false
	}
	h.snapshot = state
	return true
}

var errNoController = snapshot.ErrNoController

// takeOut returns a leaving player's snapshot, and destroys those of its entities that the server does not. Those that
// go to a neighbour may stay as ghosts.
func (z *Zone) takeOut(p *server.Player, keepPawn bool, target string) ([]byte, error) {
	entities, err := z.snapshots.GatherPlayer(p, keepPawn)
	if err != nil {
		return nil, err
	}
	if target != "" {
		defer z.vacate(entities, target, p.Controller(), p.Pawn())
		return z.captureCrossing(entities, p, target)
	}
	defer z.snapshots.Destroy(entities, p.Controller(), p.Pawn())
	return z.capture(entities, p)
}

// destroySaved removes what a player's last snapshot has, unless another player has it by now. It is for a player that
// goes back to that snapshot, whose things would otherwise be in both the world and the record.
func (z *Zone) destroySaved(h *hold) {
	saved := h.memo.Entities()
	if len(saved) == 0 {
		saved = h.restored
	}
	z.snapshots.DestroyUnlessGiven(saved, h.player)
}
