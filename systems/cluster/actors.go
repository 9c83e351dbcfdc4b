package cluster

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/hooks"
)

// An actor that is not a player's has a record only while it is in transit. The source creates it empty. The state is
// committed in the cut in which the source lets go, since a player may just have given the actor something, and is then
// stored in the record. The target claims that, restores the actor and deletes it. Since the state is only ever written
// over an earlier revision, a write that is repeated late cannot bring a deleted record back.
//
// A target that saves its actors leaves the state in the record, and empties that in the first cut which has the actor.
// If it stops before then, the next zone of its name collects the actor again.

// orphanAge is when a claimed or an empty record of an actor is taken to be left over from a crash.
const orphanAge = time.Hour

// HandoffActor starts to move an actor to another zone, with all that it owns and their subobjects. It stays in play
// here until the target has agreed. Unless HandoffActor returns an error, the result comes to the hooks of
// [Zone.OnDepart]. An actor of the map, a ghost, or one that a player owns, gives [ErrNotHeld].
//
// If the target stops meanwhile, the actor waits in NATS until a zone of that name runs again.
func (z *Zone) HandoffActor(actor ecs.Entity, target string) error {
	err := z.checkMove(target, z.moves.actors[actor])
	if err == nil && !z.isTransferable(actor) {
		err = ErrNotHeld
	}
	if err != nil {
		return fmt.Errorf("cluster: HandoffActor to %.80q: %w", target, err)
	}
	z.moves.actors[actor] = true
	m := &move{actor: actor, target: target}
	offer, t := z.beginMove(m), z.term
	z.jobs.start(func() func() {
		var placeholder version
		_, err := offer()
		if err == nil {
			placeholder, err = z.store.putRecord(t.ctx, t.journal.id, actorKey(target, m.ticket), version{}, z.custodyIn(t).record(0))
		}
		return func() {
			m.placeholder = placeholder
			switch {
			case err != nil:
				z.cancelMove(m, err)
			case m.step == over:
				z.discardPlaceholder(m)
			default:
				m.step = ready
			}
		}
	})
	return nil
}

func (z *Zone) discardPlaceholder(m *move) {
	if m.placeholder.revision != 0 {
		go z.discardActor(actorKey(m.target, m.ticket), blob{})
	}
}

// discardActor runs in the background. What it leaves behind is deleted by sweepActors.
func (z *Zone) discardActor(key string, state blob) {
	z.store.discardBlob(z.ctx, key, state)
	_ = z.store.discard(z.ctx, key)
}

// isTransferable reports whether an entity is an actor that belongs neither to a player nor to the map.
func (z *Zone) isTransferable(e ecs.Entity) bool {
	return z.server.ID(e) != 0 && z.snapshots.IsActor(e) && !z.snapshots.IsPlaced(e) && z.server.OwningPlayer(e) == nil &&
		z.server.BorderOf(e) == nil
}

// departingActor is one that the zone has let go of, and that waits for a cut.
type departingActor struct {
	update
	move *move
}

func (z *Zone) releaseActor(m *move, state []byte) {
	t := z.term
	o := t.journal.own(actorKey(m.target, m.ticket), m.placeholder, nil)
	t.saver.actors = append(t.saver.actors, departingActor{update{o, state}, m})
	t.saver.isWanted = true
}

// collectActor claims an actor that has been released for this zone, if no other call has.
func (z *Zone) collectActor(key string) {
	if !z.isOpen() {
		return
	}
	t := z.term
	z.jobs.start(func() func() {
		found, state, err := z.readActor(t.ctx, key)
		if isUnreadable(err) {
			z.store.warn("an actor's record cannot be opened", "key", key, "error", err)
		}
		if err != nil || len(state) == 0 {
			return nil
		}
		from := cmp.Or(found.Origin, found.Zone)
		claim := claimResult{state: state}
		if z.config.SaveActors {
			c := z.custodyIn(t)
			c.Origin = from
			claim, err = z.claimRecord(t, key, found, c)
		} else {
			claim.ours, err = z.store.putRecord(z.ctx, t.journal.id, key, found, record{Zone: z.config.Name, Term: t.number, Blob: found.Blob})
		}
		if err != nil || len(claim.state) == 0 {
			return nil
		}
		return func() { z.receiveActor(t, key, claim.ours, from, claim.state) }
	})
}

// readActor returns no state unless the source has let go of the actor, and the target has not claimed it.
func (z *Zone) readActor(ctx context.Context, key string) (found version, state []byte, err error) {
	found, err = z.store.getRecord(ctx, key)
	isReleased := found.Term == 0
	if err == nil && found.Journal != 0 {
		// The source may have stopped between its cut and the release.
		isReleased, err = z.directory.hasEnded(ctx, found.Zone, found.Term)
	}
	if err == nil && isReleased {
		state, _, err = z.replays.peek(ctx, key, found.record)
	}
	return found, state, err
}

func (z *Zone) receiveActor(t *term, key string, ours version, from string, state []byte) {
	if !z.closed && t == z.term {
		arrived, err := z.restoreInPlace(state, nil, from)
		if err == nil {
			z.retireRecord(t, key, ours, state)
			hooks.TryEach(&z.panics, &z.onArrive, Arrival{Actor: arrived[0], From: from, Handoff: true})
			return
		}
		z.store.warn("an actor's record cannot be opened", "key", key, "error", err)
	}
	z.jobs.run(func() {
		r := record{Zone: from, Destination: z.config.Name, Ticket: random(), State: state}
		if _, err := z.store.putRecord(z.ctx, t.journal.id, key, ours, r); err != nil {
			z.store.warn("an actor could not be put back for a later zone", "key", key, "error", err)
		}
	})
}

// retireRecord deletes that of an actor which has arrived, once nothing needs it.
func (z *Zone) retireRecord(t *term, key string, ours version, state []byte) {
	if ours.Journal == 0 {
		go z.discardActor(key, ours.Blob)
		return
	}
	t.saver.world.arrivals = append(t.saver.world.arrivals, t.journal.own(key, ours, state))
}

// sweepActors collects the actors whose signals were lost, and deletes the records that crashes have left.
func (z *Zone) sweepActors(ctx context.Context) {
	keys, _ := z.store.keys(ctx, actorPrefix(z.config.Name)+"*")
	for _, key := range keys {
		found, state, err := z.readActor(ctx, key)
		switch {
		case err != nil || found.revision == 0:
		case len(state) > 0:
			z.jobs.report(func() { z.collectActor(key) })
		case z.isOrphan(ctx, key, found):
			z.discardActor(key, found.Blob)
		}
	}
}

// isOrphan reports whether a record that has no actor to collect never will have.
func (z *Zone) isOrphan(ctx context.Context, key string, r version) bool {
	found, err := z.store.get(ctx, key)
	if err != nil || found.revision != r.revision || time.Since(found.written) < orphanAge {
		return false
	}
	if r.Journal == 0 {
		return true
	}
	// A source that waits for room in the store may still commit the actor.
	head, err := z.store.get(ctx, journalKey(r.Journal))
	return err == nil && head.revision == 0
}
