package server

import (
	"reflect"
	"slices"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/border"
	"github.com/cellcast/cellcast/systems/server/internal/store"
	"github.com/cellcast/cellcast/wire"
)

// A multicast can be sent on when its target has a later state, as to a player who was crossing. The later rules may give the
// target to a player whom the call was kept from. So a call carries the rules that it was made under, and goes only to the
// players that those allow too.

// concealmentsOf returns the rules that could keep an object from a player who is near it, and then those of each actor that it
// goes with. It returns nil if there are none.
func (t *borderTable) concealmentsOf(index store.Index) (chain []border.Concealment) {
	for len(chain) < border.MaxConcealments && t.actors.graph.Has(t.actors.store.ActorOf(index)) {
		c, upstream := t.concealmentOf(index)
		if chain == nil && !c.IsApart && !c.IsFiltered && !c.IsUnlisted && c.Group == repgraph.Everyone && len(c.Rules) == 0 {
			return nil
		}
		chain = append(chain, c)
		if !c.IsApart {
			break
		}
		index = t.actors.store.ByID(upstream)
	}
	return chain
}

// concealmentOf returns an object's own rules, and the actor with which it is relevant, if any.
func (t *borderTable) concealmentOf(index store.Index) (c border.Concealment, upstream wire.NetID) {
	var header border.Header
	var marker rep.Subobject
	if g := t.ghosts.at(index); g == nil {
		header, marker = t.actors.headerOf(t.actors.store.ActorOf(index)), t.exportedMarker(index)
	} else if o := t.ghosts.objectOf(g, index); o != nil {
		header, marker = g.shown.Header, o.Marker
	}
	c = border.Concealment{
		ID: t.actors.store.ID(index), IsFiltered: header.Marker.Filtered, IsUnlisted: marker.Unlisted, Group: marker.Group, Rules: header.Rules,
	}
	switch class := t.actors.classes.byID[header.Marker.Class]; {
	case class == nil || class.Scope == repgraph.OwnerOnly:
		c.IsApart = true
	case class.Scope == repgraph.FollowOwner && header.Owner != 0:
		c.IsApart, upstream = true, header.Owner
	case class.Scope != repgraph.Everywhere:
		c.IsApart, upstream = header.Marker.Hidden || header.Marker.Attached && header.Parent != 0, header.Parent
	}
	return c, upstream
}

// formerRules returns the rules that a call was made under, or nil if all who have its target now may have the call.
func (t *borderTable) formerRules(madeUnder []border.Concealment, target store.Index) []border.Concealment {
	if madeUnder == nil || reflect.DeepEqual(madeUnder, t.concealmentsOf(target)) {
		return nil
	}
	return madeUnder
}

// wouldReveal reports whether some former rules kept an object from a connection that has it now.
func (t *borderTable) wouldReveal(former []border.Concealment, c *conn) bool {
	return former != nil && !slices.ContainsFunc(c.seats[:], func(p *Player) bool { return p != nil && t.wasShown(former, p) })
}

// wasShown is false too where nobody can tell any longer, as when a filter that is now off would have decided.
func (t *borderTable) wasShown(former []border.Concealment, p *Player) bool {
	objects, then := t.actors.store, &former[0]
	index := objects.ByID(then.ID)
	if !t.isHeld(then.ID, p) {
		return false
	}
	now, upstream := t.concealmentOf(index)
	switch {
	case !p.InGroup(then.Group) || then.IsUnlisted && !now.IsUnlisted:
		return false
	case t.players.owning(objects.Entity(objects.ActorOf(index))) == p:
		return true
	case isDenied(then.Rules, p) || then.IsFiltered && !now.IsFiltered:
		return false
	case !then.IsApart || hasRuleFor(then.Rules, repgraph.List, p):
		return true
	case len(former) > 1 && t.isHeld(former[1].ID, p):
		return t.wasShown(former[1:], p)
	default:
		// That leaves the reasons that are not the actor's rules, such as a node.
		return now.IsApart && !hasRuleFor(now.Rules, repgraph.List, p) && !t.isHeld(upstream, p)
	}
}

// wasEndedShown is wasShown for an object that has ended, which no filter can be asked about. IsNear is whether the player is
// in the call's audience.
func (t *borderTable) wasEndedShown(former []border.Concealment, p *Player, isNear bool) bool {
	for i, then := range former {
		switch {
		case i > 0 && t.isHeld(then.ID, p):
			return t.wasShown(former[i:], p)
		case !p.InGroup(then.Group) || then.IsUnlisted || then.IsFiltered || isDenied(then.Rules, p):
			return false
		case hasRuleFor(then.Rules, repgraph.List, p):
			return true
		case !then.IsApart:
			return isNear
		}
	}
	return former == nil && isNear
}

func (t *borderTable) isHeld(id wire.NetID, p *Player) bool {
	actor := t.actors.store.ActorOf(t.actors.store.ByID(id))
	if !t.actors.graph.Has(actor) {
		return false
	}
	_, isHeld := t.actors.graph.Slot(p.conn.index, actor)
	return isHeld
}

func isDenied(rules []border.Rule, p *Player) bool {
	isRestricted := slices.ContainsFunc(rules, func(r border.Rule) bool { return r.Rule == repgraph.Restrict })
	return hasRuleFor(rules, repgraph.Deny, p) || isRestricted && !hasRuleFor(rules, repgraph.Restrict, p)
}

func hasRuleFor(rules []border.Rule, rule repgraph.Rule, p *Player) bool {
	return slices.ContainsFunc(rules, func(r border.Rule) bool { return r.Rule == rule && p.InGroup(r.Group) })
}
