package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/systems/internal/snapshot"
	"github.com/cellcast/cellcast/systems/server"
)

// A zone's other actors are one more record, which each term claims and each cut includes. So they go back to a checkpoint
// exactly when the players do. This file claims and loads that record, and worldcuts.go saves it.

func worldKey(zone string) string { return "world." + zone }

// Restored says that a zone with [Config.SaveActors] has its actors, and is about to admit players.
type Restored struct {
	// New is whether none were stored, so that the world is as the game has made it.
	New bool
	// Unplaced has the entities that were of the map when they were saved, and that this build's map does not place. They
	// have been loaded like any others.
	Unplaced []ecs.Entity
}

// OnRestore adds a hook that runs once the zone has its stored actors, or has found that there are none. That is in the first
// Receive on its map. It runs again if the actors go back to a checkpoint after a lost lease. Those that are not of the map
// are then new entities, so a game that keeps handles to them must find them again.
func (z *Zone) OnRestore(hook func(Restored)) (remove func()) { return z.world.onRestore.Add(hook) }

// zoneWorld is what lasts from term to term.
type zoneWorld struct {
	// wanted has the next term load the stored actors and then delete them, in a zone that does not save its own.
	wanted bool
	// isRestored is set once the hooks have run.
	isRestored bool
	// last is the state of the last term's last cut, if that was committed. The world is then a continuation of it.
	last []byte
	// destination is the map that a travel leads to, and isTravelling is set while the zone itself has asked for one.
	destination  string
	isTravelling bool
	// spare is the last cut's copy, whose memory the next one uses.
	spare     *snapshot.Copy
	onRestore hooks.List[func(Restored)]
}

// termWorld is a term's part.
type termWorld struct {
	step worldStep
	// isOpen is set once players and actors may come in.
	isOpen bool
	// claim is the record until the world has been loaded from it, and record from then until it is given back.
	claim  claimResult
	opened *snapshot.World
	record *ownedRecord
	// arrivals has the records of the actors that have arrived since the last cut.
	arrivals []*ownedRecord
	// size is the number of entities in the last cut.
	size int
}

type worldStep uint8

const (
	worldUnclaimed worldStep = iota
	worldClaiming
	// A claimed world waits for the map.
	worldClaimed
	worldReady
	// A releasing world is in the term's last cut.
	worldReleasing
	worldOver
)

// isReady reports whether the term's cuts hold the zone's actors.
func (w *termWorld) isReady() bool { return w.step == worldReady }

// awaitsWorld reports whether the present term must not yet let anything in, since the load would undo what came of it.
func (z *Zone) awaitsWorld() bool {
	return (z.config.SaveActors || z.world.wanted) && !z.term.saver.world.isOpen
}

// watchWorld adds the server's hooks. It also claims the first term's record, so that Join can refuse one that is unreadable.
func (z *Zone) watchWorld(ctx context.Context) error {
	if t := z.term; t != nil && z.config.SaveActors {
		stop := context.AfterFunc(ctx, func() { t.end(ErrNoLease) })
		claim, err := z.claimWorld(t)
		stop()
		if err == nil {
			err = z.openWorld(&t.saver.world, claim)
		}
		// If the lease has only run out meanwhile, the next term claims the record.
		if err != nil && (t.isLive() || ctx.Err() != nil || isUnreadable(err)) {
			t.end(ErrNoLease)
			t.journal.remove()
			return errors.Join(fmt.Errorf("the stored actors cannot be opened: %w", err), z.resign(ctx, t.number))
		}
	}
	z.server.OnLeaveMap(func(change server.MapChange) { z.world.destination = change.Map })
	z.server.OnEnterMap(func(server.MapChange) { z.world.isTravelling = false })
	z.server.AfterReceive(z.advanceWorld)
	return nil
}

func (z *Zone) advanceWorld() {
	t := z.term
	if z.closed || t == nil || !z.awaitsWorld() {
		return
	}
	defer z.panics.Raise()
	w := &t.saver.world
	switch {
	// The claim would keep an earlier term from committing its last cut.
	case w.step == worldUnclaimed && len(z.saving) == 1:
		z.startWorldClaim(t, func(claim claimResult) error { return z.openWorld(w, claim) })
	case w.step == worldClaimed && z.isOnMap(w.opened) && !z.standby.isGathering():
		z.loadWorld(t)
	}
}

// isReadyToLoad reports whether a process that replaces another has its actors to hand. It loads them only when the players and
// the ghosts are there too, so that no system finds a reference to one of those broken.
func (z *Zone) isReadyToLoad() bool {
	return z.standby.isAdmitting() && !z.closed && z.Leased() && z.term.saver.world.step == worldClaimed &&
		z.server.MapLoaded() && !z.world.isTravelling
}

// keepWorld has the present term's cuts hold the zone's actors as they are, whatever is stored, from a few ticks on.
func (z *Zone) keepWorld() {
	t := z.term
	if t == nil || t.saver.world.step != worldUnclaimed || z.awaitsWorld() {
		return
	}
	z.startWorldClaim(t, func(claim claimResult) error {
		t.saver.world.claim = claim
		z.ownWorld(t)
		return nil
	})
}

// startWorldClaim runs then in the tick, unless the term has ended by that time.
func (z *Zone) startWorldClaim(t *term, then func(claimResult) error) {
	t.saver.world.step = worldClaiming
	z.jobs.start(func() func() {
		claim, err := z.claimWorld(t)
		if err != nil {
			pause(t.ctx, fullStorePause)
		}
		return func() {
			if z.closed || t != z.term {
				return
			}
			if err != nil {
				t.saver.world.step = worldUnclaimed
			} else {
				err = then(claim)
			}
			if err != nil {
				z.worldFailed(err)
			}
		}
	})
}

// claimWorld blocks. Whichever term had the record has ended, since this one has the zone's name.
func (z *Zone) claimWorld(t *term) (claimResult, error) {
	key := worldKey(z.config.Name)
	for rereads := 0; ; {
		var claim claimResult
		found, err := z.store.getRecord(t.ctx, key)
		if err == nil && !t.isLive() {
			err = ErrNoLease
		}
		if err == nil {
			claim, err = z.claimRecord(t, key, found, z.custodyIn(t))
		}
		if isUnreadable(err) && rereads < maxRereads {
			rereads++
		} else if !errors.Is(err, errSuperseded) {
			return claim, err
		}
		pause(t.ctx, retryPause)
	}
}

// openWorld leaves nothing opened if there is nothing to load. After an error the zone stays shut, and stores nothing.
func (z *Zone) openWorld(w *termWorld, claim claimResult) (err error) {
	if len(claim.state) > 0 && !bytes.Equal(claim.state, z.world.last) {
		err = errPanicked
		z.panics.Try(func() { w.opened, err = z.snapshots.Open(claim.state, maxStateSize) })
	}
	if err != nil {
		w.step = worldOver
		return err
	}
	w.step, w.claim = worldClaimed, claim
	return nil
}

// isOnMap reports whether a stored world, which may be nil, can be loaded now. It takes the server to that world's map.
func (z *Zone) isOnMap(stored *snapshot.World) bool {
	if !z.server.MapLoaded() || z.world.isTravelling {
		return false
	}
	if stored != nil && stored.Map() != z.server.Map() {
		z.world.isTravelling = z.server.HardTravel(stored.Map()) == nil
	}
	return !z.world.isTravelling
}

func (z *Zone) loadWorld(t *term) {
	w, loaded := &t.saver.world, snapshot.Loaded{}
	isLoaded := w.opened != nil
	if isLoaded {
		err := errPanicked
		z.panics.Try(func() {
			loaded, err = z.snapshots.Load(w.opened)
			if err == nil {
				err = z.snapshots.LoadAnnex(loaded)
			}
		})
		z.reportLeftBehind()
		if err != nil {
			w.step = worldOver
			z.worldFailed(err)
			return
		}
	}
	hasState := len(w.claim.state) > 0
	z.ownWorld(t)
	z.world.wanted = false
	if !z.config.SaveActors {
		z.discardRecord(t, w.record)
		w.step, w.record = worldUnclaimed, nil
	}
	// With nothing stored there is no checkpoint to go back to, so nobody comes in before the first.
	if hasState || !z.config.SaveActors {
		z.openToArrivals(t)
	}
	if isLoaded || !z.world.isRestored {
		z.world.isRestored = true
		hooks.TryEach(&z.panics, &z.world.onRestore, Restored{New: !isLoaded, Unplaced: loaded.Unplaced})
	}
}

func (z *Zone) ownWorld(t *term) {
	w := &t.saver.world
	w.record = t.journal.own(worldKey(z.config.Name), w.claim.ours, w.claim.state)
	w.step, w.claim, w.opened = worldReady, claimResult{}, nil
	z.world.last = nil
	t.saver.isWanted = true
}

func (z *Zone) openToArrivals(t *term) {
	if !t.saver.world.isOpen {
		t.saver.world.isOpen = true
		go z.sweepActors(t.ctx)
	}
}

// discardRecord deletes one whose state is no longer needed. If that fails, it only takes room.
func (z *Zone) discardRecord(t *term, o *ownedRecord) {
	z.jobs.run(func() {
		if t.journal.release(o, custody{Zone: z.config.Name}) != nil {
			return
		}
		found, err := z.store.getRecord(z.ctx, o.key)
		if err == nil && found.Term == 0 && found.Epoch == o.epoch {
			z.discardActor(o.key, found.Blob)
		}
	})
}

func (z *Zone) worldFailed(err error) {
	z.stats.SaveFailures++
	z.lastFailure = fmt.Errorf("the zone's actors were not saved: %w", err)
	z.store.alarm("the zone's actors cannot be saved or loaded", "zone", z.config.Name, "error", err, "failures", z.stats.SaveFailures)
	z.jobs.later(func() { hooks.TryEach(&z.panics, &z.onSaveFailure, SaveFailure{Err: err}) })
}
