package repgraph

import (
	"cmp"
	"iter"
	"slices"

	"github.com/cellcast/cellcast/repgraph/internal/spatial"
)

// Rules is all that the graph is told of one actor, besides its position and its group rules.
// The zero value is an actor that goes to the viewers near it, or to all if it has no position.
type Rules struct {
	// Owner is the next actor up its chain of owners. A connection always gets what its controllers own.
	// Parent makes it relevant wherever that actor is. Instigator makes it relevant to the connection that drives that actor.
	// Each is an actor of the graph, or zero.
	Owner, Parent, Instigator Actor
	// ControllerOf makes it a controller of that connection: the top of a chain of owners, which no other connection gets.
	ControllerOf Conn
	// Map numbers the map on which it was made. A connection gets it once [Graph.SetMap] has reached that number.
	Map uint32
	// CullDistance is how far from a viewer it is relevant. It stays so up to at most 1.1 times that.
	// Zero means that of the [Config].
	CullDistance float32
	// CullHeight is how far above or below a viewer it is relevant, with the same margin. Zero means any way.
	// Each value that is used has grids of its own, so keep to a few.
	CullHeight float32
	// Priority is how many times nearer it counts, when a connection is at its [Graph.SetLimit]. Zero means 1.
	Priority float32
	// Linger is how many updates it stays once it is out of range.
	Linger uint16
	Scope  Scope
	// Driven makes its owning connection its [Driver].
	Driven bool
	// Hidden keeps distance from making it relevant, and Attached leaves that to its Parent alone.
	Hidden, Attached bool
	// Filtered has [Config.Filter] asked about it.
	Filtered bool
	// Spherical has CullDistance measured in three dimensions, and not on the ground.
	Spherical bool
	// Relative makes its position an offset from its Parent's, or from where that last was. See [Config.Rotate].
	Relative bool
}

// links returns the actors that the rules name, the owner first.
func (r *Rules) links() [3]*Actor { return [...]*Actor{&r.Owner, &r.Parent, &r.Instigator} }

type actor struct {
	Rules
	// linkEdges has its entry among the referrers of each actor that it names.
	linkEdges [3]int32
	// holders and referrers head its lists in Graph.holdings and Graph.references.
	holders, referrers int32
	// upstream is the actor whose relevancy it follows, and owningConn the connection that owns it.
	upstream   Actor
	owningConn Conn
	// followers heads its list of the viewers that follow it, in Graph.references.
	followers  int32
	groupRules *[]groupRule

	exists, isChanged, isPinned bool
	isHastened, isHastenedToAll bool
	ownerCycle, upstreamCycle   bool
	hasLostParent               bool
}

// boundedCull keeps the number of bands small, and an infinite distance a number.
func boundedCull(distance float32) float32 { return max(1e-6, min(1e30, distance)) }

// positive bounds a number that is above zero, and returns zero for any other.
func positive(number float32) float32 {
	if number > 0 {
		return boundedCull(number)
	}
	return 0
}

// Has reports whether the graph has an actor. It takes any number.
func (g *Graph) Has(a Actor) bool { return uint(a) < uint(len(g.actors)) && g.actors[a].exists }

// Rules returns an actor's rules, with the cull distance that applies.
func (g *Graph) Rules(a Actor) Rules { return g.actors[a].Rules }

// Set adds an actor, which has no position yet, or replaces its rules.
// It panics if the actor is below 1, or the rules name an actor that the graph lacks.
func (g *Graph) Set(a Actor, rules Rules) {
	if a < 1 {
		panic("cellcast: Graph.Set was given an actor below 1; number actors from 1")
	}
	rules.CullDistance = cmp.Or(positive(rules.CullDistance), g.config.CullDistance)
	rules.CullHeight, rules.Priority = positive(rules.CullHeight), positive(rules.Priority)
	if g.Has(a) {
		// Only a ranking reads the priority, so no pair needs judging for it.
		g.actors[a].Priority = rules.Priority
		if g.actors[a].Rules == rules {
			return
		}
	}
	for _, target := range rules.links() {
		if *target != 0 && *target != a && !g.Has(*target) {
			panic("cellcast: Graph.Set was given rules that name an actor which is not in the graph; set that one first")
		}
	}
	if missing := int(a) + 1 - len(g.actors); missing > 0 {
		g.actors = append(g.actors, make([]actor, missing)...)
		g.space.Add(a)
	}
	g.actors[a].exists = true
	g.markChanged(a)
	g.replaceRules(a, rules)
}

func (g *Graph) replaceRules(a Actor, rules Rules) {
	old := g.actors[a].Rules
	for kind, target := range rules.links() {
		g.link(a, kind, *target)
	}
	g.actors[a].Rules = rules
	if old.Filtered && !rules.Filtered {
		g.candidates.removeActor(a)
	}
	if rules.Relative != old.Relative {
		g.setRelative(a, rules.Relative)
	}
	if rules.ControllerOf != old.ControllerOf {
		if c := g.conn(old.ControllerOf); c != nil {
			c.controllers = without(c.controllers, a)
		}
		if c := g.conn(rules.ControllerOf); c != nil {
			c.controllers = append(c.controllers, a)
		}
	}
	if rules.ControllerOf != old.ControllerOf || rules.Driven != old.Driven {
		g.markReferrers(a)
	}
}

// Referrers yields the actors whose rules name an actor, once for each time that they do. It takes any number.
// The graph must not change meanwhile.
func (g *Graph) Referrers(a Actor) iter.Seq[Actor] {
	return func(yield func(Actor) bool) {
		if !g.Has(a) {
			return
		}
		for e := g.actors[a].referrers; e != 0; e = g.references.at(e).next {
			if !yield(g.references.at(e).to) {
				return
			}
		}
	}
}

// Remove takes actors from the graph, and from the rules that name them. Viewers that followed one stay where they were.
// The next update reports each as [Removed] to those who held it. It takes any numbers, and is quicker for many at once.
func (g *Graph) Remove(actors ...Actor) {
	for batch := range slices.Chunk(actors, prefetchedRemovals) {
		g.prefetchRemovals(batch)
		for _, a := range batch {
			g.remove(a)
		}
	}
}

func (g *Graph) remove(a Actor) {
	if !g.Has(a) {
		return
	}
	removed := &g.actors[a]
	for removed.holders != 0 {
		c := g.holdings.at(removed.holders).to
		g.release(g.conns[c], pair{Conn: c, Actor: a}, removed.holders, Removed)
	}
	for removed.followers != 0 {
		g.Follow(Viewer(g.references.at(removed.followers).to), 0)
	}
	for removed.referrers != 0 {
		referrer := g.references.at(removed.referrers).to
		for kind, target := range g.actors[referrer].links() {
			if *target == a {
				g.link(referrer, kind, 0)
			}
		}
		g.markChanged(referrer)
	}
	g.replaceRules(a, Rules{})
	for removed.groupRules != nil && len(*removed.groupRules) > 0 {
		g.SetRule(a, (*removed.groupRules)[0].group, NoRule)
	}
	if removed.isPinned {
		g.dropPins(a)
	}
	g.listings.removeActor(a)
	g.space.Clear(a)
	g.everywhere.Remove(uint32(a))
	*removed = actor{}
}

// link changes one of the actors that an actor names.
func (g *Graph) link(a Actor, kind int, target Actor) {
	from := &g.actors[a]
	named := from.links()[kind]
	if *named == target {
		return
	}
	if *named != 0 {
		g.references.remove(&g.actors[*named].referrers, from.linkEdges[kind])
	}
	*named = target
	if target != 0 {
		from.linkEdges[kind] = g.references.add(&g.actors[target].referrers, a)
	}
	if named == &from.Parent {
		from.hasLostParent = target == 0
		include(&g.children, a, target != 0)
	}
}

func (g *Graph) markChanged(a Actor) {
	if changed := &g.actors[a]; !changed.isChanged {
		changed.isChanged = true
		g.changedActors = append(g.changedActors, a)
	}
}

func (g *Graph) markReferrers(a Actor) {
	for referrer := range g.Referrers(a) {
		g.markChanged(referrer)
	}
}

// resolve works out what follows from an actor's rules: its owning connection, its upstream and its place in the grid.
func (g *Graph) resolve(id Actor) {
	a := &g.actors[id]
	a.isChanged = false
	if !a.exists {
		return
	}
	top, ownerCycle := g.endOfChain(id, (*Graph).ownerOf)
	_, upstreamCycle := g.endOfChain(id, (*Graph).upstreamOf)
	owningConn, upstream := g.actors[top].ControllerOf, Actor(0)
	if !upstreamCycle {
		upstream = g.upstreamOf(id)
	}
	if ownerCycle && !a.ownerCycle || upstreamCycle && !a.upstreamCycle {
		g.cycles = append(g.cycles, Cycle{id, ownerCycle})
	}
	if owningConn != a.owningConn || ownerCycle != a.ownerCycle || upstreamCycle != a.upstreamCycle {
		g.markReferrers(id)
	}
	a.owningConn, a.upstream, a.ownerCycle, a.upstreamCycle = owningConn, upstream, ownerCycle, upstreamCycle

	if a.goesByDistance() {
		g.space.File(id, spatial.Cull{Distance: a.CullDistance, Height: a.CullHeight, Spherical: a.Spherical})
	} else {
		g.space.Park(id)
	}
	_, status := g.space.Position(id)
	everywhere := a.Scope == Everywhere || status == spatial.NoPosition && a.Scope != OwnerOnly
	include(&g.everywhere, id, everywhere && !a.isController())
}

// noConn marks a controller whose connection has been removed, so that it still goes to nobody.
const noConn Conn = -1

func (a *actor) isController() bool { return a.ControllerOf != 0 }

func (a *actor) isDriven() bool { return a.Driven || a.isController() }

func (g *Graph) ownerOf(a Actor) Actor {
	if g.actors[a].isController() {
		return 0
	}
	return g.actors[a].Owner
}

func (g *Graph) upstreamOf(id Actor) Actor {
	switch a := &g.actors[id]; {
	case a.isController() || a.Scope == OwnerOnly:
		return 0
	case a.Scope == FollowOwner && a.Owner != 0:
		return a.Owner
	default:
		return a.Parent
	}
}

// endOfChain returns the last actor of a chain, or zero if it is a cycle. It uses Brent's cycle detection, which
// compares each actor with a marker that moves up to it after 1, 2, 4... steps.
func (g *Graph) endOfChain(a Actor, next func(*Graph, Actor) Actor) (end Actor, isCycle bool) {
	marker, steps, limit := a, 0, 1
	for after := next(g, a); after != 0; after = next(g, a) {
		a = after
		if a == marker {
			return 0, true
		}
		steps++
		if steps == limit {
			marker, steps, limit = a, 0, 2*limit
		}
	}
	return a, false
}

// proposeActor proposes an actor to the connections that hold it, and to all that its own rules could give it to.
func (g *Graph) proposeActor(id Actor) {
	a := &g.actors[id]
	if !a.exists {
		return
	}
	for _, holders := range [...]int32{a.holders, g.actors[a.upstream].holders} {
		for e := holders; e != 0; e = g.holdings.at(e).next {
			g.propose(g.holdings.at(e).to, id)
		}
	}
	for c := range g.Followers(id) {
		g.propose(c, id)
	}
	g.propose(a.owningConn, id)
	g.propose(g.actors[a.Instigator].owningConn, id)
	if g.everywhere.Contains(uint32(id)) {
		g.proposeToGroup(Everyone, id)
	}
	if a.groupRules != nil {
		for _, rule := range *a.groupRules {
			if rule.kind == List {
				g.proposeToGroup(rule.group, id)
			}
		}
	}
	g.proposals = g.listings.appendPairsOf(g.proposals, id)
	g.proposals = g.candidates.appendPairsOf(g.proposals, id)
	g.proposals = g.space.AppendViewersOf(g.proposals, id)
}
