package server

import (
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/border"
	"github.com/cellcast/cellcast/systems/server/internal/store"
	"github.com/cellcast/cellcast/wire"
)

// Demote gives up the authority over some actors that are passing to a neighbour. Each that bystanders may get becomes a
// ghost in place, with its subobjects, so that clients notice nothing. It loses its possessions, and all that a neighbour
// would not be sent, except components of the types that spawn hooks have given to ghosts. It stays as the last Send left it
// until a neighbour sends it, or else goes after the border's timeout.
//
// Demote leaves any other entity as it is, and all of them if the border is nil or closed or its neighbour's schema is of no use:
// destroy those that are not ghosts. Call it in a hook of [Server.AfterSend], so that no call on them is waiting. It panics if
// the world is locked. Package cluster calls it, and moves the actors' whole state.
func (s *Server) Demote(entities []ecs.Entity, to *Border) {
	s.world.MustBeUnlocked("Demote")
	if to == nil || to.isClosed || to.in.isGreeted && to.in.reader == nil {
		return
	}
	t := s.borders
	var demoted []*ghost
	for _, e := range entities {
		if index := s.actors.track(s.actors.ifActor(e)); t.canDemote(index) {
			demoted = append(demoted, t.demote(index, to))
		}
	}
	// Possessions end only now, since the records above name the owners.
	for _, g := range demoted {
		e := t.ghosts.entityOf(g.shown.ID)
		s.players.unpair(e)
		s.players.unpair(s.actors.controllerOf[e])
		for _, o := range g.shown.Objects {
			t.stripUnreplicated(t.ghosts.entityOf(o.ID))
		}
	}
	t.ghosts.update()
}

func (t *borderTable) canDemote(actor store.Index) bool {
	if actor == 0 || t.actors.isGhost(actor) || !t.actors.store.IsExportable(actor) {
		return false
	}
	rules := t.actors.graph.Rules(actor)
	return rules.ControllerOf == 0 && (rules.Scope != repgraph.OwnerOnly || t.strips.member(actor).wanted != 0)
}

// demote makes a ghost whose source is the record that a neighbour would get.
func (t *borderTable) demote(actor store.Index, to *Border) *ghost {
	t.frame.Reset()
	t.writeExport(&t.frame, actor)
	t.versions.Own.Start(t.frame.Bytes())
	in := &imported{Actor: t.versions.Own.Full(), border: to, epoch: t.epoch + 1}
	g := t.ghosts.show(in)
	t.ghosts.end(in, border.HandedOver)
	for _, o := range in.Objects {
		t.ghosts.bind(t.actors.store.ByID(o.ID), g)
	}
	t.stopSending(actor, border.HandedOver)
	for _, b := range t.open {
		// After a promotion in this same tick, the claim would have the neighbours drop the ghosts that wait for the actor.
		b.out.claims = slices.DeleteFunc(b.out.claims, func(c claim) bool { return c.id == in.ID })
	}
	return g
}

// stripUnreplicated removes the components that a ghost would not have.
func (t *borderTable) stripUnreplicated(e ecs.Entity) {
	if !t.world.Alive(e) {
		return
	}
	isKept := func(id ecs.ID) bool {
		isMarker := id == t.actors.actorID || id == t.actors.subobjectID || id == t.actors.placedID
		return isMarker || slices.Contains(t.ghosts.componentIDs, id) || t.actors.givenToGhosts.Get(id)
	}
	t.world.Exchange(e, nil, slices.DeleteFunc(ecs.AppendIDs(nil, t.ecsWorld, e), isKept))
}

// IsGivenOnSpawn reports whether a hook of [Server.OnSpawn] has added a component to any entity. The next server's hooks will
// do the same to an entity that is new there, so such a component need not move with it.
func (s *Server) IsGivenOnSpawn(component ecs.ID) bool { return s.actors.givenOnSpawn.Get(component) }

// Epoch returns the number that must go with the actors which the server lets go of now, for [Server.Promote]. By it a third
// server tells which of two that send it an actor is the later.
func (s *Server) Epoch() uint64 {
	if s.borders == nil {
		return 0
	}
	return s.borders.epoch
}

// Promote takes the authority over an actor or a subobject that another server let go of at an epoch. If it has a ghost with the
// id, that becomes its own in place, and Promote returns the entity. Otherwise it returns the zero entity: make one, and give
// it the id with [Server.SetID]. Either way, then write its whole state, of which a ghost has only a part.
//
// Promote an actor before its subobjects. Those that are not promoted by the next Send are destroyed. It panics if the world
// is locked. Package cluster calls it.
func (s *Server) Promote(id wire.NetID, epoch uint64) ecs.Entity {
	s.world.MustBeUnlocked("Promote")
	t := s.borders
	if t == nil {
		return ecs.Entity{}
	}
	s.actors.noticeReset()
	t.epoch = max(t.epoch, epoch+1)
	index, e := s.actors.store.ByID(id), t.ghosts.entityOf(id)
	if g := t.ghosts.byID[id]; g != nil {
		t.ghosts.forget(g)
	}
	for _, b := range t.open {
		if b.link.IsAccepted() && !s.actors.store.IsSubobject(index) {
			b.out.claims = append(b.out.claims, claim{id, t.epoch})
		}
	}
	if g := t.ghosts.at(index); g == nil || !g.isGone || e.IsZero() {
		return ecs.Entity{}
	}
	t.ghosts.bind(index, nil)
	s.world.Strip(e, t.ghosts.ghostID)
	s.actors.store.Flush(index)
	if !s.actors.store.IsSubobject(index) {
		t.promoted = append(t.promoted, e)
	}
	return e
}

// dropUnpromoted destroys the subobjects that promoted actors had only as ghosts. It comes before the scan.
func (t *borderTable) dropUnpromoted() {
	objects := t.actors.store
	for _, e := range t.promoted {
		actor := objects.Find(e)
		for _, index := range slices.Clone(objects.Subobjects(actor)) {
			// The actor may have been demoted again.
			if t.actors.isGhost(index) && !t.actors.isGhost(actor) && !objects.IsVanished(index) {
				t.world.Destroy(objects.Entity(index))
			}
		}
	}
}
