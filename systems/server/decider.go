package server

import (
	"math"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/store"
)

// DecidedBy names the node that lists an actor for the player, or the filter that keeps it away, if that is the reason
// that [Player.Explain] gives. The name is that of the hook's function, such as "main.sameTeam".
//
// A tick does not record this, so the hooks are asked again, in the order that they were added. The name is empty for
// any other reason, and if no hook answers now as one did in the last Send.
func (p *Player) DecidedBy(e ecs.Entity) (name string) {
	s, reason := p.server, p.Explain(e).Reason
	actor := s.actors.actorOf(e)
	defer s.lifecycle.Raise()
	s.actors.panics.Try(func() {
		switch reason {
		case repgraph.ListedByNode:
			name = s.replicator.nodes.nameOfLister(p.conn, actor)
		case repgraph.FilteredByHook:
			name = s.filters.nameOfDenier(p, s.actors.store.Find(actor))
		}
	})
	return name
}

func (n *nodeSet) nameOfLister(c *conn, actor ecs.Entity) string {
	for p := range c.players {
		for node := range n.hooks.All {
			gather := Gather{Player: p}
			node(&gather)
			if slices.Contains(gather.listed, actor) {
				return functionName(node)
			}
		}
	}
	return ""
}

func (f *filterSet) nameOfDenier(p *Player, actor store.Index) string {
	e, filters := f.actors.filtered[actor], &f.everyTick
	if e.IsZero() {
		return ""
	}
	if f.actors.isGhost(actor) {
		filters = &f.ghosts
		if filters.Len() == 0 {
			return ""
		}
	}
	for allows := range filters.All {
		if !allows(Candidate{p, e}) {
			return functionName(allows)
		}
	}
	return f.nameOfBlocker(p, actor)
}

// nameOfBlocker names the sight filter that hides an actor from the nearest of a player's views that have it in
// range, or if none has, from the nearest of all.
func (f *filterSet) nameOfBlocker(p *Player, actor store.Index) string {
	graph := f.actors.graph
	nearest, least, anyNear := repgraph.Viewer(0), math.Inf(1), false
	for v := range p.viewers {
		distance, isNear := graph.Distance(v, actor)
		if isNear && !anyNear || isNear == anyNear && distance < least {
			nearest, least, anyNear = v, distance, isNear
		}
	}
	to, hasPosition := graph.Position(actor)
	if !hasPosition || nearest == 0 {
		return ""
	}
	from, _ := graph.ViewerPosition(nearest)
	line := Sightline{Player: p, Viewer: f.actors.store.Entity(graph.Target(nearest)), Actor: f.actors.filtered[actor], From: from, To: to}
	for filter := range f.sight.All {
		if !filter.sees(line) {
			return functionName(filter.sees)
		}
	}
	return ""
}

// functionName leaves out the package's folders, and the suffix that the compiler gives a method value.
func functionName(function any) string {
	name := runtime.FuncForPC(reflect.ValueOf(function).Pointer()).Name()
	return strings.TrimSuffix(path.Base(name), "-fm")
}
