package relevancy

import "github.com/cellcast/cellcast/internal/protocol"

// Scope is how an actor's class makes it relevant.
type Scope uint8

// The scopes.
const (
	Nearby Scope = iota
	Everywhere
	OwnerOnly
	FollowOwner
)

// The ways in which one actor names another.
const (
	OwnerLink = iota
	ParentLink
	InstigatorLink
	linkKinds
)

// Rules is what a game says of one actor.
type Rules struct {
	Links [linkKinds]Actor
	Cull  float32
	// Linger is in ticks.
	Linger                     uint16
	Scope                      Scope
	Hidden, Attached, Filtered bool
}

type actor struct {
	Rules
	linkEdges [linkKinds]int32
	// holders and kin head the lists of the connections that hold it and of the actors that name it.
	holders, kin int32
	// upstream is the actor whose relevancy it follows.
	upstream Actor
	// owner is its owning connection. A controller's is fixed.
	owner Conn
	// watchers counts the viewers that follow it.
	watchers int32
	// journey is the map on which it was made.
	journey uint32
	filing
	groupRules *[]groupRule

	exists, isTouched       bool
	isController, isDriven  bool
	ownerLoop, upstreamLoop bool
}

// Add makes an actor, with no rules yet.
func (g *Graph) Add(a Actor, journey uint32) {
	for int(a) >= len(g.actors) {
		g.actors, g.places = append(g.actors, actor{}), append(g.places, place{})
	}
	if !g.actors[a].exists {
		g.actors[a], g.places[a] = actor{exists: true, journey: journey}, place{}
		g.touch(a)
	}
}

// Exists reports whether the graph has the actor.
func (g *Graph) Exists(a Actor) bool { return int(a) < len(g.actors) && g.actors[a].exists }

// HasMapOf reports whether a connection has loaded the map on which an actor was made.
func (g *Graph) HasMapOf(c Conn, a Actor) bool { return g.actors[a].journey <= g.conns[c].journey }

// IsWatched reports whether any viewer follows an actor.
func (g *Graph) IsWatched(a Actor) bool { return g.Exists(a) && g.actors[a].watchers > 0 }

// SetRules replaces an actor's rules. The actors that they name must exist.
func (g *Graph) SetRules(a Actor, rules Rules) {
	if g.actors[a].Rules == rules {
		return
	}
	for kind, target := range rules.Links {
		g.link(a, kind, target)
	}
	g.actors[a].Rules = rules
	if rules.Filtered || len(g.filtered) > 0 {
		include(&g.filtered, a, rules.Filtered)
	}
	g.touch(a)
}

// SetController makes an actor the controller of one of a connection's players.
func (g *Graph) SetController(a Actor, c Conn) {
	g.actors[a].isController, g.actors[a].isDriven, g.actors[a].owner = true, true, c
	g.conns[c].roots = append(g.conns[c].roots, a)
	g.touch(a)
	g.touchKin(a)
}

// SetDriven says whether an actor is possessed by a player's controller.
func (g *Graph) SetDriven(a Actor, driven bool) {
	if actor := &g.actors[a]; !actor.isController && actor.isDriven != driven {
		actor.isDriven = driven
		g.touch(a)
		g.touchKin(a)
	}
}

// Disown makes an actor the owner of nothing.
func (g *Graph) Disown(a Actor, tell func(owned Actor)) { g.cutKin(a, OwnerLink+1, tell) }

// Remove takes an actor from every connection, and tells of each actor that named it. The observer hears at the next
// [Graph.Update] or [Graph.Tell].
func (g *Graph) Remove(a Actor, ending protocol.Ending, tell func(kin Actor)) {
	if !g.Exists(a) {
		return
	}
	actor := &g.actors[a]
	for actor.holders != 0 {
		g.release(pair{g.holdings.at(actor.holders).to, a}, actor.holders, ending)
	}
	for v := 1; actor.watchers > 0; v++ {
		if g.viewers[v].target == a {
			g.Follow(int32(v), 0)
		}
	}
	g.cutKin(a, linkKinds, tell)
	for kind := range linkKinds {
		g.link(a, kind, 0)
	}
	for actor.groupRules != nil && len(*actor.groupRules) > 0 {
		g.SetGroupRule(a, (*actor.groupRules)[0].group, NoRule)
	}
	if c := g.conn(actor.owner); actor.isController && c != nil {
		c.roots = without(c.roots, a)
	}
	g.unfile(a)
	g.everywhere.Remove(uint32(a))
	g.filtered.Remove(uint32(a))
	g.actors[a], g.places[a] = noActor, place{}
}

var noActor actor

func (g *Graph) link(a Actor, kind int, target Actor) {
	actor := &g.actors[a]
	old := actor.Links[kind]
	if old == target {
		return
	}
	if old != 0 {
		g.kinship.remove(&g.actors[old].kin, actor.linkEdges[kind])
	}
	if actor.Links[kind] = target; target != 0 {
		actor.linkEdges[kind] = g.kinship.add(&g.actors[target].kin, a)
	}
}

// cutKin removes the links of the first kinds that lead to an actor.
func (g *Graph) cutKin(a Actor, kinds int, tell func(Actor)) {
	if !g.Exists(a) {
		return
	}
	for e := g.actors[a].kin; e != 0; {
		child, next := g.kinship.at(e).to, g.kinship.at(e).next
		for kind := range kinds {
			if g.actors[child].Links[kind] == a && g.actors[child].linkEdges[kind] == e {
				g.link(child, kind, 0)
				g.touch(child)
				tell(child)
			}
		}
		e = next
	}
}

func (g *Graph) touch(a Actor) {
	if actor := &g.actors[a]; !actor.isTouched {
		actor.isTouched = true
		g.touched = append(g.touched, a)
	}
}

func (g *Graph) touchKin(a Actor) {
	for e := g.actors[a].kin; e != 0; e = g.kinship.at(e).next {
		g.touch(g.kinship.at(e).to)
	}
}

// settle works out what follows from an actor's rules: its owning connection, its upstream and its place in the grid.
func (g *Graph) settle(a Actor) {
	actor := &g.actors[a]
	if actor.isTouched = false; !actor.exists {
		return
	}
	top, ownerLoop := g.follow(a, (*Graph).ownerOf)
	_, upstreamLoop := g.follow(a, (*Graph).upstreamOf)
	owner, upstream := Conn(0), Actor(0)
	if !ownerLoop && g.actors[top].isController {
		owner = g.actors[top].owner
	}
	if !upstreamLoop {
		upstream = g.upstreamOf(a)
	}
	if ownerLoop && !actor.ownerLoop || upstreamLoop && !actor.upstreamLoop {
		g.observer.Looped(a, ownerLoop)
	}
	if owner != actor.owner || ownerLoop != actor.ownerLoop || upstreamLoop != actor.upstreamLoop {
		g.touchKin(a)
	}
	actor.owner, actor.upstream, actor.ownerLoop, actor.upstreamLoop = owner, upstream, ownerLoop, upstreamLoop

	g.refile(a)
	everywhere := actor.Scope == Everywhere || g.places[a].status == unplaced && actor.Scope != OwnerOnly
	include(&g.everywhere, a, everywhere && !actor.isController)
}

func (g *Graph) ownerOf(a Actor) Actor {
	if g.actors[a].isController {
		return 0
	}
	return g.actors[a].Links[OwnerLink]
}

func (g *Graph) upstreamOf(a Actor) Actor {
	switch actor := &g.actors[a]; {
	case actor.isController || actor.Scope == OwnerOnly:
		return 0
	case actor.Scope == FollowOwner && actor.Links[OwnerLink] != 0:
		return actor.Links[OwnerLink]
	default:
		return actor.Links[ParentLink]
	}
}

// follow returns the end of a chain, or that it never ends. It is Brent's method, which needs no memory.
func (g *Graph) follow(a Actor, next func(*Graph, Actor) Actor) (end Actor, loops bool) {
	marker, steps, limit := a, 0, 1
	for after := next(g, a); after != 0; after = next(g, a) {
		if a = after; a == marker {
			return 0, true
		}
		if steps++; steps == limit {
			marker, steps, limit = a, 0, 2*limit
		}
	}
	return a, false
}

// offer proposes an actor to the connections that hold it, and to all that its own rules could give it to.
func (g *Graph) offer(a Actor) {
	actor := &g.actors[a]
	if !actor.exists {
		return
	}
	for _, holders := range [...]int32{actor.holders, g.actors[actor.upstream].holders} {
		for e := holders; e != 0; e = g.holdings.at(e).next {
			g.propose(g.holdings.at(e).to, a)
		}
	}
	g.propose(actor.owner, a)
	g.propose(g.actors[actor.Links[InstigatorLink]].owner, a)
	if g.everywhere.Contains(uint32(a)) {
		g.proposeToGroup(Everyone, a)
	}
	if actor.groupRules != nil {
		for _, rule := range *actor.groupRules {
			if rule.kind == List {
				g.proposeToGroup(rule.group, a)
			}
		}
	}
	if actor.band != nil {
		p := &g.places[a]
		g.proposals = g.crossViewers(g.proposals, a, nowhere, p.anchor)
	}
}
