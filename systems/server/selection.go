package server

import (
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/systems/server/internal/store"
	"github.com/cellcast/cellcast/wire"
)

// SubobjectList is the unlisted subobjects of one actor that one player gets. It is valid while the hook runs.
type SubobjectList struct {
	Player *Player
	Actor  ecs.Entity
	named  []ecs.Entity
}

// Add names a subobject of the actor. Its own condition and group still apply.
func (l *SubobjectList) Add(subobject ecs.Entity) { l.named = append(l.named, subobject) }

// OnSubobjects adds a hook that names, each tick, which of an actor's unlisted subobjects a player gets. It runs in
// Send, for each actor that has any and each player who has the actor, and must only read the world.
func (s *Server) OnSubobjects(hook func(*SubobjectList)) (remove func()) {
	return s.replicator.onSubobjects.Add(hook)
}

// selectSubobjects chooses, for each connection, the subobjects that do not go to all who have their actor.
func (r *replicator) selectSubobjects() {
	if len(r.actors.selective) == 0 {
		return
	}
	r.actors.selective.Filter(func(index uint32) bool {
		actor := store.Index(index)
		for id, slot := range r.graph.Holders(actor) {
			c := r.conns.byIndex[id]
			c.view.Choose(slot, r.selectFor(c, actor, slot))
		}
		return r.store.IsSelective(actor)
	})
}

func (r *replicator) selectFor(c *conn, actor store.Index, slot int32) []wire.NetID {
	r.selected, r.list.named = r.selected[:0], r.list.named[:0]
	asked := false
	for _, index := range r.store.Subobjects(actor) {
		to := r.store.AttachmentOf(index)
		if !to.Selective || !to.Condition.Initial().Has(c.view.Viewer(slot).Audience) {
			continue
		}
		e := r.store.Entity(index)
		marker := r.actors.subobject(e)
		if marker == nil {
			// It stays a tick for its calls, with those who had it.
			if r.store.Sees(c.view.Viewer(slot), index) {
				r.selected = append(r.selected, r.store.ID(index))
			}
			continue
		}
		isListed := true
		switch {
		case !marker.Unlisted:
		case r.store.IsVanished(actor):
			// No hook can be asked about an actor that stays only for its calls, so the last choice stands.
			isListed = r.store.Sees(c.view.Viewer(slot), index)
		default:
			if !asked {
				r.askSubobjectHooks(c, actor)
				asked = true
			}
			isListed = slices.Contains(r.list.named, e)
		}
		if isListed && r.graph.IsMember(c.index, marker.Group) {
			r.selected = append(r.selected, r.store.ID(index))
		}
	}
	return r.selected
}

func (r *replicator) askSubobjectHooks(c *conn, actor store.Index) {
	for p := range c.players {
		r.list.Player, r.list.Actor = p, r.store.Entity(actor)
		hooks.TryEach(&r.panics, &r.onSubobjects, &r.list)
	}
	r.list.Player = nil
}
