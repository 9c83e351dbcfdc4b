package server

import (
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/store"
)

// SpectateConfig says what a spectator is given. The zero value reveals no more than looking from the pawn does.
type SpectateConfig struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	// OwnerFields sends it the followed player's actors as their owner gets them, such as with the pawn's ammunition.
	// Its client marks them [rep.Proxy.Owned], but simulates them, and the server drops any call that it makes on them.
	OwnerFields bool
}

// Spectate has the player look from another's pawn, through any change of pawn, until the other leaves. It replaces the
// view target meanwhile. Nil ends it, and returns the view to the player's own pawn. It panics if the other is a player
// of another server.
func (p *Player) Spectate(followed *Player, config SpectateConfig) {
	s := &p.server.spectators
	if followed != nil && followed.server != p.server {
		panic("cellcast: Spectate was given a player of another server; follow one of this")
	}
	if p.Spectating() != nil {
		p.SetViewTarget(ecs.Entity{})
	}
	s.all = slices.DeleteFunc(s.all, func(other spectator) bool { return other.player == p })
	if followed != nil && followed != p {
		s.all = append(s.all, spectator{p, followed, config.OwnerFields})
	}
}

// Spectating returns the player whom this one follows, or nil.
func (p *Player) Spectating() *Player {
	for _, s := range p.server.spectators.all {
		if s.player == p && !s.hasEnded() {
			return s.followed
		}
	}
	return nil
}

type spectator struct {
	player, followed *Player
	ownerFields      bool
}

func (s spectator) hasEnded() bool { return s.player.state > inPlay || s.followed.state > inPlay }

// spectatorSet keeps the spectators' views on the players whom they follow.
type spectatorSet struct {
	players *roster
	all     []spectator
	// shared lists the actors that a connection gets as their owner without being so, and former those of the last tick.
	shared, former []sharing
	isShared       map[sharing]bool
}

type sharing struct {
	conn  *conn
	actor store.Index
}

// follow comes before the viewers are updated.
func (s *spectatorSet) follow() {
	for _, spectator := range s.all {
		p, pawn := spectator.player, spectator.followed.Pawn()
		if spectator.hasEnded() {
			pawn = ecs.Entity{}
		}
		if p.sight.viewpoint != (viewpoint{target: pawn}) {
			p.SetViewTarget(pawn)
		}
	}
	s.all = slices.DeleteFunc(s.all, spectator.hasEnded)
}

// shareFields comes after the views are updated, and before any record is made.
func (s *spectatorSet) shareFields() {
	if len(s.all) == 0 && len(s.shared) == 0 {
		return
	}
	s.former, s.shared = s.shared, s.former[:0]
	clear(s.isShared)
	for _, spectator := range s.all {
		if spectator.ownerFields && spectator.player.state == inPlay && spectator.followed.state == inPlay {
			s.shareOwned(spectator)
		}
	}
	for _, former := range s.former {
		if !s.isShared[former] && former.conn.phase == playing {
			s.setAudience(former, layout.Other)
		}
	}
	clear(s.former)
}

func (s *spectatorSet) shareOwned(spectator spectator) {
	followed, objects := spectator.followed, s.players.actors.store
	for actor := range followed.conn.view.Actors {
		// The connection may carry other players, whose actors are not shared.
		if s.players.graph.Audience(followed.conn.index, actor) != repgraph.Bystander && s.players.owning(objects.Entity(actor)) == followed {
			shared := sharing{spectator.player.conn, actor}
			s.shared, s.isShared[shared] = append(s.shared, shared), true
			s.setAudience(shared, layout.Owner)
		}
	}
}

// setAudience leaves alone an actor that the connection lacks, or really owns.
func (s *spectatorSet) setAudience(shared sharing, audience layout.Audience) {
	c, graph := shared.conn, s.players.graph
	slot, held := graph.Slot(c.index, shared.actor)
	if held && graph.Audience(c.index, shared.actor) == repgraph.Bystander && c.view.Viewer(slot).Audience != audience {
		c.view.ChangeAudience(slot, audience)
	}
}
