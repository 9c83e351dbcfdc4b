package relevancy

import (
	"slices"

	"github.com/cellcast/cellcast/internal/layout"
)

// Reason is the rule that decided a pair.
type Reason uint8

// The reasons. Package repgraph exports their numbers, so a new one goes last.
const (
	Owned Reason = iota + 1
	ViewTarget
	AlwaysRelevant
	ListedForGroup
	ListedByNode
	Instigated
	OwnerRelevant
	ParentRelevant
	Unplaced
	InRange
	Lingering

	MapNotLoaded
	DeniedToGroup
	FilteredByHook
	OwnerIrrelevant
	NotOwner
	ParentIrrelevant
	Hidden
	OutOfRange

	CallTarget
)

// Relevant reports whether the reason is one for sending.
func (r Reason) Relevant() bool { return r >= Owned && r <= Lingering || r == CallTarget }

// Audience returns what a connection is to an actor.
func (g *Graph) Audience(c Conn, a Actor) layout.Audience {
	switch actor := &g.actors[a]; {
	case actor.owner != c:
		return layout.Other
	case actor.isDriven:
		return layout.Driver
	default:
		return layout.Owner
	}
}

// Judge decides whether an actor is relevant to a connection. The first rule that matches wins. It changes no decision.
func (g *Graph) Judge(id Conn, index Actor) Reason {
	c, a := g.conns[id], &g.actors[index]
	switch {
	case a.journey > c.journey:
		return MapNotLoaded
	case a.owner == id:
		return Owned
	case a.isController:
		return NotOwner
	case g.isViewTarget(c, index):
		return ViewTarget
	case slices.Contains(c.pinned, index):
		return CallTarget
	}
	denied, listed := c.byGroups(a)
	if denied {
		return DeniedToGroup
	}
	// The hook comes last, to ask it only when its answer matters.
	reason := g.judgeUnfiltered(id, index, listed)
	if a.Filtered && reason.Relevant() && !g.allows(pair{id, index}) {
		return FilteredByHook
	}
	return reason
}

// allows asks once a tick, so that even a hook that changes its mind cannot make an actor leave and return in one.
func (g *Graph) allows(p pair) bool {
	allowed, asked := g.answers[p]
	if !asked {
		allowed = g.observer.Allows(p.conn, p.actor)
		g.answers[p] = allowed
	}
	return allowed
}

func (g *Graph) judgeUnfiltered(id Conn, index Actor, listedForGroup bool) Reason {
	c, a := g.conns[id], &g.actors[index]
	instigator := &g.actors[a.Links[InstigatorLink]]
	switch {
	case a.Scope == Everywhere:
		return AlwaysRelevant
	case listedForGroup:
		return ListedForGroup
	case c.isListed.Get(index) != 0:
		return ListedByNode
	case instigator.isDriven && instigator.owner == id:
		return Instigated
	case a.Scope == FollowOwner && a.upstream != 0 && a.upstream == a.Links[OwnerLink]:
		if g.Judge(id, a.upstream).Relevant() {
			return OwnerRelevant
		}
		return OwnerIrrelevant
	case a.Scope == OwnerOnly:
		return NotOwner
	case a.upstream != 0 && g.Judge(id, a.upstream).Relevant():
		return ParentRelevant
	case a.upstream != 0 && a.Attached:
		return ParentIrrelevant
	case a.Hidden:
		return Hidden
	case g.places[index].status == unplaced:
		return Unplaced
	default:
		return g.judgeDistance(c, index)
	}
}

func (g *Graph) isViewTarget(c *conn, a Actor) bool {
	for _, v := range c.viewers {
		if g.viewers[v].target == a {
			return true
		}
	}
	return false
}

func (g *Graph) judgeDistance(c *conn, index Actor) Reason {
	a, held := &g.actors[index], c.held.Get(index)
	if b := a.band; b != nil {
		radius, leave := b.radii(a.Cull)
		if held != 0 {
			radius = leave
		}
		for _, v := range c.viewers {
			if anchors := g.viewers[v].anchors; anchors[b.index].squaredDistance(g.places[index].anchor) <= radius {
				return InRange
			}
		}
	}
	if held != 0 && a.Linger > 0 {
		if holding := g.holdings.at(held); !holding.lingers || int32(holding.expires-g.tick) > 0 {
			return Lingering
		}
	}
	return OutOfRange
}
