package cluster

import (
	"cmp"
	"errors"
	"maps"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/server"
)

const (
	// retryInterval is how long a stray waits after its crossing has failed.
	retryInterval = time.Second
	// maxStrayMoves is the most handoffs of actors that crossings have under way, so that a herd leaves room for players.
	maxStrayMoves = 1024
)

// strays hands over the players and the actors that have left the zone's region.
type strays struct {
	zone *Zone
	// retryAt has the controllers and the other actors whose last handoff has failed.
	retryAt map[ecs.Entity]time.Time
	// distant has this tick's strays whose targets are no neighbours.
	distant map[ecs.Entity]string
}

func (z *Zone) followStrays() {
	s := &strays{zone: z, retryAt: map[ecs.Entity]time.Time{}, distant: map[ecs.Entity]string{}}
	z.server.AfterReceive(s.advance)
	z.OnDepart(func(d Departure) {
		if d.Stayed {
			s.retryAt[d.Actor] = time.Now().Add(retryInterval)
		} else {
			delete(s.retryAt, d.Actor)
		}
	})
}

func (s *strays) advance() {
	z, now := s.zone, time.Now()
	maps.DeleteFunc(s.retryAt, func(_ ecs.Entity, at time.Time) bool { return now.After(at) })
	z.reattachPassengers()
	if !z.isOpen() || !z.borders.isSending {
		return
	}
	passengers := ecs.NewMap[passenger](z.server.World())
	for e, p := range passengers.All() {
		// What a player owns and does not possess goes only with the player.
		if p.Zone != z.config.Name && (z.isTransferable(e) || !z.server.Controller(e).IsZero()) {
			s.cross(e, p.Zone)
		}
	}
	clear(s.distant)
	for stray := range z.server.Strays {
		switch target := s.targetOf(stray); {
		case target == "" || passengers.Has(stray.Actor):
		case z.borders.to(target) != nil:
			s.cross(stray.Actor, target)
		default:
			s.distant[stray.Actor] = target
		}
	}
	// A vehicle goes first, so that its passengers stay with it if it cannot.
	for actor, target := range s.distant {
		if !z.ridesOnAny(actor, s.distant) {
			s.cross(actor, target)
		}
	}
}

// targetOf returns no name for a stray that has left the world.
func (s *strays) targetOf(stray server.Stray) string {
	if stray.Parent != nil {
		return stray.Parent.Name()
	}
	return s.zone.borders.zoneAt(stray.At.X, stray.At.Y)
}

// cross starts the handoff of an actor or of its controller, unless one is under way or has just failed.
func (s *strays) cross(actor ecs.Entity, target string) {
	z := s.zone
	root := cmp.Or(z.server.Controller(actor), actor)
	if _, isWaiting := s.retryAt[root]; isWaiting || z.moves.actors[root] {
		return
	}
	p := z.server.OwningPlayer(root)
	if h := z.holds.byPlayer[p]; p == nil && len(z.moves.actors) >= maxStrayMoves || h != nil && h.move != nil {
		return
	}
	var err error
	if p != nil {
		err = z.Handoff(p, target)
	} else {
		err = z.HandoffActor(root, target)
	}
	if err == nil || errors.Is(err, ErrNoZone) {
		// A failure frees the actor a tick before it is reported.
		s.retryAt[root] = time.Now().Add(retryInterval)
	}
	if errors.Is(err, ErrNoZone) {
		z.jobs.later(func() {
			z.depart(&move{player: p, actor: root, target: target}, Departure{Err: ErrNoZone, Stayed: true})
		})
	}
}

// gatherCrossing returns the entities that move with an actor that is no player's. It needs the owners indexed.
func (z *Zone) gatherCrossing(root ecs.Entity) []ecs.Entity {
	if z.borders == nil {
		return z.snapshots.Gather(root, ecs.Entity{})
	}
	return z.snapshots.GatherAttached(root)
}

// keepsAllFor reports whether a handoff moves more than a save holds, which it does between regions and in a replacement.
func (z *Zone) keepsAllFor(target string) bool {
	return z.borders != nil || target == z.config.Name && z.snapshots.IsLettingGo()
}

// captureCrossing is capture for a handoff.
func (z *Zone) captureCrossing(entities []ecs.Entity, p *server.Player, target string) (state []byte, err error) {
	if !z.keepsAllFor(target) {
		return z.capture(entities, p)
	}
	err = errPanicked
	z.panics.Try(func() { state, err = z.snapshots.CaptureWithIDs(entities, p, maxStateSize) })
	return state, err
}

// restoreInPlace is restore for a handoff. A zone with no region takes no more than a save holds, except from its own name.
func (z *Zone) restoreInPlace(state []byte, p *server.Player, from string) (entities []ecs.Entity, err error) {
	if z.borders == nil && (from != z.config.Name || !z.snapshots.IsLinking()) {
		return z.restore(state, p)
	}
	err = errPanicked
	z.panics.Try(func() { entities, err = z.snapshots.RestoreInPlace(state, p) })
	z.reportLeftBehind()
	return entities, err
}

// vacate takes the entities of a handoff out of the zone's hands. If the target is a neighbour, those that others can see
// stay as its ghosts.
func (z *Zone) vacate(entities []ecs.Entity, target string, except ...ecs.Entity) {
	z.reportLeftBehind()
	z.snapshots.NoteLeaving(entities)
	z.server.Demote(entities, z.borders.to(target))
	ghosts := ecs.NewMap[rep.Ghost](z.server.World())
	for _, e := range entities {
		if !ghosts.Has(e) {
			z.snapshots.Destroy([]ecs.Entity{e}, except...)
		}
	}
}

// reportLeftBehind logs, once for each type, the components that could not move with their entities.
func (z *Zone) reportLeftBehind() {
	problems := z.snapshots.LeftBehind()
	if len(problems) > 0 && z.store.warn("some components do not move with their actors", "zone", z.config.Name, "components", problems) {
		z.snapshots.ClearLeftBehind()
	}
}
