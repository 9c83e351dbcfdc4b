package server

import (
	"math"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/layout"
	"github.com/cellcast/cellcast/internal/protocol"
	"github.com/cellcast/cellcast/internal/store"
	"github.com/cellcast/cellcast/wire"
)

type possessions struct {
	pawnOf, controllerOf map[ecs.Entity]ecs.Entity
	// unsettled lists the players whose pawn or view may have changed.
	unsettled []*Player
	// repossessed lists the pawns whose owner must be read again, even if the game has put the old one back.
	repossessed []store.Index
}

// Possess has the player drive a pawn, and look from it. See [Server.Possess].
func (p *Player) Possess(pawn ecs.Entity) {
	if p.server.noticeReset(); p.viewer != 0 && p.server.actor(p.controller) != nil {
		p.server.Possess(p.controller, pawn)
	}
}

// Pawn returns the actor that the player drives, or the zero entity.
func (p *Player) Pawn() ecs.Entity { return p.server.Pawn(p.controller) }

// PossessionAcknowledged reports whether the client has said that it drives the player's present pawn.
func (p *Player) PossessionAcknowledged() bool {
	pawn := p.Pawn()
	return !pawn.IsZero() && p.acknowledged == p.serial && p.sentPawn == p.server.ID(pawn)
}

// Possess pairs a controller, which is a player's or any actor that stands for an AI, with a pawn, and makes it the
// pawn's owner. It ends the earlier pairings of both. The zero entity as the pawn only ends the controller's, and
// leaves its old pawn with no owner. It panics if either is not an actor, or the pawn is a player's controller.
func (s *Server) Possess(controller, pawn ecs.Entity) {
	if s.noticeReset(); s.actor(controller) == nil || !pawn.IsZero() && s.actor(pawn) == nil {
		panic("cellcast: Possess was given an entity that is not an actor; add rep.Actor to it first")
	}
	if pawn == controller || s.byController[pawn] != nil {
		panic("cellcast: Possess was given a controller as the pawn; make another actor for the body")
	}
	if s.pawnOf[controller] == pawn {
		return
	}
	s.unpair(controller)
	if pawn.IsZero() {
		return
	}
	if s.pawnOf == nil {
		s.pawnOf, s.controllerOf = map[ecs.Entity]ecs.Entity{}, map[ecs.Entity]ecs.Entity{}
	}
	s.unpair(s.controllerOf[pawn])
	s.pawnOf[controller], s.controllerOf[pawn] = pawn, controller
	s.actor(pawn).Owner = controller
	// Tracking both means that their end is noticed, even before the next scan.
	s.track(controller)
	s.setDriven(s.track(pawn), s.byController[controller] != nil)
	s.unsettle(s.byController[controller])
}

// Pawn returns the pawn that a controller possesses, or the zero entity.
func (s *Server) Pawn(controller ecs.Entity) ecs.Entity { return s.ifActor(s.pawnOf[controller]) }

// Controller returns the controller that possesses a pawn, or the zero entity.
func (s *Server) Controller(pawn ecs.Entity) ecs.Entity { return s.ifActor(s.controllerOf[pawn]) }

func (s *Server) ifActor(e ecs.Entity) ecs.Entity {
	if s.actor(e) == nil {
		return ecs.Entity{}
	}
	return e
}

func (s *Server) setDriven(pawn store.Index, driven bool) {
	s.graph.SetDriven(pawn, driven)
	s.store.SetDriven(pawn, driven)
	if !s.store.IsVanished(pawn) {
		s.repossessed = append(s.repossessed, pawn)
	}
}

func (s *Server) unpair(controller ecs.Entity) {
	pawn, paired := s.pawnOf[controller]
	if !paired {
		return
	}
	delete(s.pawnOf, controller)
	delete(s.controllerOf, pawn)
	if actor := s.actor(pawn); actor != nil {
		actor.Owner = ecs.Entity{}
	}
	if index := s.store.Find(pawn); s.graph.Exists(index) {
		s.setDriven(index, false)
	}
	s.unsettle(s.byController[controller])
}

// OwningPlayer returns the player whose controller is at the top of the chain of owners of an actor, or of a
// subobject's actor, as the world is now. It is nil if there is none.
func (s *Server) OwningPlayer(e ecs.Entity) *Player {
	e = s.actorOf(e)
	// A marker that moves ever more rarely finds a cycle with no memory.
	marker := ecs.Entity{}
	for steps := 1; e != marker; steps++ {
		actor := s.actor(e)
		if p := s.byController[e]; actor == nil || p != nil {
			return p
		}
		if steps&(steps-1) == 0 {
			marker = e
		}
		if controller, possessed := s.controllerOf[e]; possessed {
			e = controller
		} else {
			e = actor.Owner
		}
	}
	return nil
}

// RemoteRole returns the role that an entity has on the client of its owning player, or on any client if it has none.
// The server's own role is always [rep.Authority].
func (s *Server) RemoteRole(e ecs.Entity) rep.Role {
	switch e = s.actorOf(e); {
	case s.actor(e) == nil:
		return rep.NoRole
	case s.byController[e] != nil || s.byController[s.controllerOf[e]] != nil:
		return rep.Autonomous
	default:
		return rep.Simulated
	}
}

// actorOf returns a subobject's actor, and any other entity itself.
func (s *Server) actorOf(e ecs.Entity) ecs.Entity {
	if at := s.world.Get(e, s.subobjectID); !at.IsNil() && s.actor(e) == nil {
		return layout.At[rep.Subobject](at).Of
	}
	return e
}

func (s *Server) unsettle(p *Player) {
	if p != nil && !p.isUnsettled {
		p.isUnsettled, s.unsettled = true, append(s.unsettled, p)
	}
}

// settlePlayers moves the viewers of the players whose pawn or view changed, and tells their clients.
func (s *Server) settlePlayers() {
	for _, p := range s.unsettled {
		if p.isUnsettled = false; p.state != inPlay {
			continue
		}
		pawn, target := s.store.Find(p.Pawn()), s.store.Find(s.ifActor(p.sight.target))
		switch {
		case p.sight.isPoint:
			s.graph.Stand(p.viewer, p.sight.point)
		case target != 0:
			s.graph.Follow(p.viewer, target)
		default:
			p.sight = sight{}
			s.graph.Follow(p.viewer, pawn)
		}
		if id := s.store.ID(pawn); id != p.sentPawn {
			if p.sentPawn, p.serial = id, p.serial+1; p.conn.isArriving {
				continue
			}
			w := protocol.Possess.Start(&s.writer)
			w.WriteUint(uint64(p.seat))
			w.WriteUint(p.serial)
			protocol.WriteID(w, id)
			s.sendMessage(p.conn)
		}
	}
	clear(s.unsettled)
	s.unsettled = s.unsettled[:0]
}

func (s *Server) handlePossessionAck(c *conn, r *wire.BitReader) bool {
	p, serial := c.seats[r.ReadUint(protocol.MaxSeats-1)], r.ReadUint(math.MaxUint64)
	if protocol.Whole(r) && p != nil && serial <= p.serial {
		p.acknowledged = serial
	}
	return protocol.Whole(r)
}
