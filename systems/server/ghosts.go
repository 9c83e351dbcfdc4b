package server

import (
	"maps"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/systems/server/internal/border"
	"github.com/cellcast/cellcast/systems/server/internal/store"
	"github.com/cellcast/cellcast/wire"
)

// ghost is a neighbour's actor in this world. It outlasts any one neighbour's sending of it, so that it keeps its entity
// when the actor passes between servers.
//
// Of several sources it shows the one with the highest epoch, so no state follows a newer one, whichever link is the slower.
type ghost struct {
	shown *imported
	// expires is when it goes, if its source has handed it over and no other has sent it.
	expires time.Duration
	// calledAt is the last tick in which a call needed it, and writtenAt the last in which it was written whole.
	calledAt, writtenAt wire.Tick
	// references has the ids in its state, with the entities that they were last written as.
	references []reference

	// These say whether it is in the table's lists of those names. One that isGone is skipped in them.
	isQueued, isEnding, isReferring, isGone bool
}

type reference struct {
	id     wire.NetID
	entity ecs.Entity
}

// ghostTable decides which ghosts exist, and which source each shows.
type ghostTable struct {
	ghostWriter
	byID map[wire.NetID]*ghost
	// queued lists the ghosts to write whole, ending those whose sources have ended, and referring those with references.
	queued, ending, referring []*ghost
	// lastEpochs has those of the actors that have lately gone, so that a slow link cannot bring one back.
	lastEpochs map[wire.NetID]lastEpoch
	nextSweep  time.Duration
	aside      []asideSource
}

type lastEpoch struct {
	epoch uint64
	until time.Duration
}

type asideSource struct {
	source *imported
	until  time.Duration
}

func (t *ghostTable) init(s *Server, strips *strips) {
	t.ghostWriter.init(s, strips)
	t.byID, t.lastEpochs = map[wire.NetID]*ghost{}, map[wire.NetID]lastEpoch{}
	// After a reset the ECS gives out the ghosts' handles again.
	onReset := s.actors.onReset
	s.actors.onReset = func() {
		onReset()
		for _, g := range t.byID {
			g.shown.setEntity(ecs.Entity{})
		}
	}
}

// begin takes a new source of an actor, unless a later one is known. If the server has the actor itself, that is the later.
func (t *ghostTable) begin(in *imported) {
	g := t.byID[in.ID]
	if g != nil && in.epoch < g.shown.epoch || g == nil && in.epoch < t.lastEpochs[in.ID].epoch || t.isOwn(in.ID) {
		t.setAside(in)
		return
	}
	t.show(in)
}

// show makes a source the one that its actor's ghost shows.
func (t *ghostTable) show(in *imported) *ghost {
	g := t.byID[in.ID]
	if g == nil {
		g = new(ghost)
		t.byID[in.ID] = g
	} else {
		t.setAside(g.shown)
	}
	g.shown, in.ghost = in, g
	t.queue(g)
	return g
}

// setAside stops showing a source that is taken for an earlier one.
func (t *ghostTable) setAside(in *imported) {
	in.ghost = nil
	in.setEntity(ecs.Entity{})
	if !in.hasEnded {
		t.aside = append(t.aside, asideSource{in, t.clock.Passed + 2*in.border.config.Timeout})
	}
}

// reviewAside shows a source that has been set aside for so long that it would have ended or timed out, had it been an earlier
// one. That happens only if a server has restarted, and with it its count of epochs.
func (t *ghostTable) reviewAside() {
	var due []*imported
	t.aside = slices.DeleteFunc(t.aside, func(a asideSource) bool {
		isDue := t.clock.Passed >= a.until
		if isDue && !a.source.hasEnded && !t.isOwn(a.source.ID) {
			due = append(due, a.source)
		}
		return isDue || a.source.hasEnded
	})
	for _, in := range due {
		t.show(in)
	}
}

func (t *ghostTable) end(in *imported, ending border.Ending) {
	in.hasEnded, in.ending = true, ending
	g := in.ghost
	if g == nil {
		return
	}
	g.expires = t.clock.Passed + in.border.config.Timeout
	if !g.isEnding {
		g.isEnding = true
		t.ending = append(t.ending, g)
	}
}

// claim takes the news that an actor has come to a neighbour that is not going to send it.
func (t *ghostTable) claim(from *Border, id wire.NetID, epoch uint64) {
	g := t.byID[id]
	if g == nil {
		t.noteLastEpoch(id, epoch, from)
	} else if epoch >= g.shown.epoch {
		last := &imported{Actor: g.shown.Actor, border: from, epoch: epoch}
		t.show(last)
		t.end(last, border.OutOfReach)
	}
}

func (t *ghostTable) noteLastEpoch(id wire.NetID, epoch uint64, from *Border) {
	if epoch > t.lastEpochs[id].epoch {
		t.lastEpochs[id] = lastEpoch{epoch, t.clock.Passed + from.config.Timeout}
	}
}

// forgetLastEpochs drops, once a second, those that have outlasted any message on its way.
func (t *ghostTable) forgetLastEpochs() {
	if now := t.clock.Passed; now >= t.nextSweep {
		t.nextSweep = now + time.Second
		maps.DeleteFunc(t.lastEpochs, func(_ wire.NetID, last lastEpoch) bool { return now >= last.until })
	}
}

func (g *ghost) isWaiting() bool { return g.shown.hasEnded && g.shown.ending == border.HandedOver }

func (t *ghostTable) queue(g *ghost) {
	g.shown.setEntity(ecs.Entity{})
	if !g.isQueued {
		g.isQueued = true
		t.queued = append(t.queued, g)
	}
}

// change writes a component that a delta has changed.
func (t *ghostTable) change(g *ghost, o *border.Object, c *border.Component) {
	if g.isQueued || !t.writeChange(g, o, c) {
		t.queue(g)
	}
}

// update writes the queued ghosts. All have their entities before any is filled, since they refer to each other.
func (t *ghostTable) update() {
	for _, g := range t.queued {
		if !g.isGone {
			t.makeEntities(g)
		}
	}
	t.referring = slices.DeleteFunc(t.referring, func(g *ghost) bool {
		g.isReferring = !g.isGone && len(g.references) > 0
		if g.isReferring && slices.ContainsFunc(g.references, t.isOutdated) {
			t.queue(g)
		}
		return !g.isReferring
	})
	t.queued = slices.DeleteFunc(t.queued, func(g *ghost) bool {
		// One that lacks an entity stays queued, since an object that is ending can hold its id for a tick.
		g.isQueued = !g.isGone && !t.write(g)
		if len(g.references) > 0 && !g.isReferring {
			g.isReferring = true
			t.referring = append(t.referring, g)
		}
		return !g.isQueued
	})
}

func (t *ghostTable) isOutdated(r reference) bool { return t.entityOf(r.id) != r.entity }

// removeEnded removes the ghosts that nobody sends. One with a call or a last state for its clients stays until a Send has
// read its rules, so that those go only to whom the rules allow.
func (t *ghostTable) removeEnded() {
	t.ending = slices.DeleteFunc(t.ending, func(g *ghost) bool {
		switch {
		case g.isGone || !g.shown.hasEnded:
			g.isEnding = false
		case g.calledAt == t.tick || g.shown.showsEarlierRecord() || g.writtenAt == t.tick && g.shown.ending == border.TornOff:
		case g.isWaiting() && t.clock.Passed < g.expires && !g.shown.border.isClosed:
		default:
			t.destroy(g)
			t.forget(g)
			t.noteLastEpoch(g.shown.ID, g.shown.epoch, g.shown.border)
			g.isEnding = false
		}
		return !g.isEnding
	})
	t.forgetLastEpochs()
}

// forget takes a ghost from the table, and leaves its entities as they are.
func (t *ghostTable) forget(g *ghost) {
	delete(t.byID, g.shown.ID)
	g.isGone, g.shown.ghost = true, nil
	g.shown.setEntity(ecs.Entity{})
}

// lose notes that an object has ended. If the game or a travel has destroyed a ghost's entity, the ghost gets another.
func (t *ghostTable) lose(index store.Index) {
	if g := t.at(index); g != nil {
		t.bind(index, nil)
		if !g.isGone {
			t.queue(g)
		}
	}
}

// repair undoes what the game may have done to the components or the marker of a ghost's object. It runs during the scan.
func (t *ghostTable) repair(g *ghost, index store.Index) {
	if o := t.objectOf(g, index); o != nil && !g.isGone && t.writeObject(g, o) {
		t.actors.needsRescan = true
	}
}
