package relevancy

import "slices"

// AddConn makes a connection that gets the actors made on or before a journey.
func (g *Graph) AddConn(c Conn, journey uint32) {
	for int(c) >= len(g.conns) {
		g.conns = append(g.conns, nil)
	}
	g.conns[c] = &conn{journey: journey}
	g.Join(c, Everyone)
}

// RemoveConn forgets a connection, without telling the observer of what it held.
func (g *Graph) RemoveConn(c Conn) {
	conn := g.conn(c)
	if conn == nil {
		return
	}
	g.Tell()
	for a, held := range conn.held.All {
		g.dropHolding(a, held)
	}
	for len(conn.viewers) > 0 {
		g.RemoveViewer(conn.viewers[0])
	}
	for len(conn.groups) > 0 {
		g.Leave(c, conn.groups[0])
	}
	for _, root := range conn.roots {
		g.actors[root].owner = 0
		g.touchKin(root)
	}
	g.conns[c] = nil
}

// SetJourney lets a connection have the actors of a later map.
func (g *Graph) SetJourney(c Conn, journey uint32) {
	g.conns[c].journey = journey
	g.markStale(c)
}

// Pin keeps an actor relevant to a connection until [Graph.Unpin].
func (g *Graph) Pin(c Conn, a Actor) {
	if conn := g.conns[c]; !slices.Contains(conn.pinned, a) {
		conn.pinned = append(conn.pinned, a)
		g.propose(c, a)
	}
}

// Unpin undoes a connection's pins, as of the next update.
func (g *Graph) Unpin(c Conn) {
	conn := g.conns[c]
	for _, a := range conn.pinned {
		g.propose(c, a)
	}
	conn.pinned = conn.pinned[:0]
}

// StartListing begins this tick's list of what the game's nodes give a connection, with those of the last that it
// holds and that stay.
func (g *Graph) StartListing(c Conn, stays func(Actor) bool) {
	conn := g.conns[c]
	conn.listed = slices.DeleteFunc(conn.listed, func(a Actor) bool {
		if conn.held.Get(a) != 0 && stays(a) {
			return false
		}
		conn.isListed.Delete(a)
		g.propose(c, a)
		return true
	})
}

// ListFor adds an actor to that list.
func (g *Graph) ListFor(c Conn, a Actor) {
	if conn := g.conns[c]; conn.isListed.Get(a) == 0 {
		conn.isListed.Set(a, 1)
		conn.listed = append(conn.listed, a)
		g.propose(c, a)
	}
}

func (g *Graph) markStale(c Conn) {
	if conn := g.conns[c]; !conn.isStale {
		conn.isStale = true
		g.stale = append(g.stale, c)
	}
}

// review proposes all that a connection holds, and all that it could be given.
func (g *Graph) review(c Conn) {
	conn := g.conn(c)
	if conn == nil {
		return
	}
	conn.isStale = false
	for a := range conn.held.All {
		g.propose(c, a)
		g.proposeDependents(pair{c, a})
	}
	for _, root := range conn.roots {
		g.proposeOwned(c, root)
	}
	for _, id := range conn.groups {
		for a := range g.groups[id].listed.All {
			g.propose(c, a)
		}
	}
	forEach(g.everywhere, func(a Actor) { g.propose(c, a) })
	for _, v := range conn.viewers {
		viewer := &g.viewers[v]
		g.propose(c, viewer.target)
		for i, anchor := range viewer.anchors {
			g.proposals = g.bands[i].crossActors(g.proposals, c, nowhere, anchor.Point)
		}
	}
}

// proposeOwned proposes an actor of the connection's, those that name it, and so on down its chain of owners.
func (g *Graph) proposeOwned(c Conn, a Actor) {
	g.propose(c, a)
	for e := g.actors[a].kin; e != 0; e = g.kinship.at(e).next {
		if child := g.kinship.at(e).to; g.ownerOf(child) == a && g.actors[child].linkEdges[OwnerLink] == e {
			g.proposeOwned(c, child)
		} else {
			g.propose(c, child)
		}
	}
}

// without removes one occurrence of an item.
func without[T comparable](items []T, item T) []T {
	if at := slices.Index(items, item); at >= 0 {
		return slices.Delete(items, at, at+1)
	}
	return items
}
