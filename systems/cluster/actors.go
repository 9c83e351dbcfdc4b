package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/internal/hooks"
)

// An actor that is not a player's has a record only while it is in transit. The source creates it empty, and stores
// the state in it once it has let go; the target claims it, restores the actor and deletes it. Since the state is only
// ever written over an earlier revision, a write that is repeated late cannot bring a deleted record back.

// litterAge is when a claimed or an empty record of an actor is taken to be left over from a crash.
const litterAge = time.Hour

// HandoffActor starts to move an actor to another zone, with all that it owns and their subobjects. It stays in play
// here until the target has agreed. Unless HandoffActor returns an error, the result comes to the hooks of
// [Zone.OnDepart]. An actor of the map, or one that a player owns, gives [ErrNotHeld].
//
// If the target stops meanwhile, the actor waits in NATS until a zone of that name runs again.
func (z *Zone) HandoffActor(actor ecs.Entity, target string) error {
	err := z.checkMove(target, z.movingActors[actor])
	if err == nil && !z.isLoose(actor) {
		err = ErrNotHeld
	}
	if err != nil {
		return fmt.Errorf("cluster: HandoffActor to %.80q: %w", target, err)
	}
	if z.movingActors == nil {
		z.movingActors = map[ecs.Entity]bool{}
	}
	z.movingActors[actor] = true
	m := &move{actor: actor, target: target}
	offer, t := z.beginMove(m, 0), z.term
	z.start(func() func() {
		var revision uint64
		_, err := offer()
		if err == nil {
			revision, err = z.store.swapRecord(t.ctx, actorKey(target, m.ticket), record{Zone: z.config.Name, Term: t.number}, 0)
		}
		return func() {
			if m.revision = revision; err != nil {
				z.cancelMove(m, err)
			} else if m.step == over {
				go z.store.discard(z.ctx, revision)
			} else {
				m.step = ready
			}
		}
	})
	return nil
}

// isLoose reports whether an entity is an actor that belongs neither to a player nor to the map.
func (z *Zone) isLoose(e ecs.Entity) bool {
	return z.server.ID(e) != 0 && z.cargo.isActor(e) && !z.cargo.isPlaced(e) && z.server.OwningPlayer(e) == nil
}

// releaseActor outlasts the lease, since nothing else has the actor now.
func (z *Zone) releaseActor(m *move, state []byte) {
	z.start(func() func() {
		r := record{Zone: z.config.Name, Destination: m.target, Ticket: m.ticket, State: state}
		_, err := z.store.swapRecord(z.ctx, actorKey(m.target, m.ticket), r, m.revision)
		if errors.Is(err, errSuperseded) && time.Since(m.deadline) < litterAge/2 {
			// It was stored, unanswered, and the target has claimed it.
			err = nil
		}
		z.publish(z.signalTo(m.target, kindReleased, signal{Ticket: m.ticket}))
		return func() { z.depart(m, err, false) }
	})
}

// collectActor claims an actor that has been released for this zone, if no other call has.
func (z *Zone) collectActor(key string) {
	if !z.isOpen() {
		return
	}
	t := z.term
	z.start(func() func() {
		r, revision, err := z.store.getRecord(t.ctx, key)
		if err != nil || r.Ticket == 0 {
			return func() {}
		}
		if revision, err = z.store.swapRecord(z.ctx, key, record{Zone: z.config.Name, Term: t.number}, revision); err != nil {
			return func() {}
		}
		return func() { z.receiveActor(key, r, revision) }
	})
}

func (z *Zone) receiveActor(key string, r record, revision uint64) {
	if !z.closed {
		arrived, err := z.cargo.restore(r.State, nil)
		if err == nil {
			go z.store.discard(z.ctx, revision)
			hooks.Run(&z.onArrive, Arrival{Actor: arrived.entities[0], From: r.Zone, Handoff: true})
			// By the next Receive the server has its own reference to what replicates.
			z.deferred = append(z.deferred, func() { clear(arrived.values) })
			return
		}
		z.store.warn("an actor's record cannot be opened", "key", key, "error", err)
	}
	z.start(func() func() {
		if _, err := z.store.swapRecord(z.ctx, key, r, revision); err != nil {
			z.store.warn("an actor could not be put back for a later zone", "key", key, "error", err)
		}
		return func() {}
	})
}

// keepTidy does, once a lease, what a lost signal or a crash may have left undone.
func (z *Zone) keepTidy(t *term) {
	for more := true; more; more = pause(t.ctx, t.lease) {
		z.directory.reap(t.ctx)
		z.sweepActors(t.ctx)
	}
}

func (z *Zone) sweepActors(ctx context.Context) {
	keys, _ := z.store.keys(ctx, actorPrefix(z.config.Name))
	for _, key := range keys {
		found, err := z.store.get(ctx, key)
		if err != nil {
			return
		}
		if r, err := recordFormat.read(found.data); err == nil && r.Ticket != 0 {
			z.report(func() { z.collectActor(key) })
		} else if err == nil && time.Since(found.written) > litterAge {
			z.store.discard(ctx, found.revision)
		}
	}
}
