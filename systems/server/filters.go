package server

import (
	"math"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/store"
)

// Candidate asks a filter whether a player may get an actor.
type Candidate struct {
	Player *Player
	Actor  ecs.Entity
}

// Sightline asks a sight filter whether one of a player's views can see an actor.
type Sightline struct {
	Player *Player
	// Viewer is the actor that the view looks from, or the zero entity for a point.
	Viewer, Actor ecs.Entity
	// From is where the view is, and To where the actor is.
	From, To repgraph.Point
}

// AddFilter adds a hook that can keep an actor from a player. It runs in Send, each tick, for the actors with
// Filtered set that would otherwise be relevant, and must only read the world. A connection gets the actor if all the
// filters allow it for one of its players, who must be near it unless a rule lists it. An owner and a view target are not filtered.
func (s *Server) AddFilter(allows func(Candidate) bool) (remove func()) {
	return s.filters.everyTick.Add(allows)
}

// AddGhostFilter adds a filter that is asked about ghosts, in place of those of [Server.AddFilter]. Those may read what a
// ghost lacks, such as a component that does not replicate, so until a server has a ghost filter no player gets a ghost
// with Filtered set. The sight filters are asked about a ghost that the ghost filters allow.
func (s *Server) AddGhostFilter(allows func(Candidate) bool) (remove func()) {
	return s.filters.ghosts.Add(allows)
}

// AddSightFilter adds a filter for a costly test, such as a ray cast. It is asked before a player first gets an actor
// with Filtered set, and then once in so many ticks, which are spread evenly among the actors. Its answer holds in between.
//
// It is asked about each of the player's views that has the actor in range, or if none has about the nearest, until all
// the sight filters agree on one. It is not asked about an actor that has no position, or that [Server.AddFilter] keeps
// away. Several sight filters are asked together, as often as the most frequent. It panics unless ticks is from 1 to 255.
func (s *Server) AddSightFilter(ticks int, sees func(Sightline) bool) (remove func()) {
	if ticks < 1 || ticks > math.MaxUint8 {
		panic("cellcast: AddSightFilter was given ticks out of range; make it from 1 to 255")
	}
	return s.filters.sight.Add(sightFilter{uint8(ticks), sees})
}

// Refilter has the sight filters asked in the next Send about an actor and its children, and about all that is seen
// from them. Call it when the last answers cannot wait, as after a respawn. It ignores any other entity.
func (s *Server) Refilter(actor ecs.Entity) { s.actors.graph.AskAgain(s.actors.store.Find(actor)) }

type sightFilter struct {
	ticks uint8
	sees  func(Sightline) bool
}

// filterSet answers the graph's questions with the game's filters.
type filterSet struct {
	actors    *actorTable
	conns     *connTable
	everyTick hooks.List[func(Candidate) bool]
	ghosts    hooks.List[func(Candidate) bool]
	sight     hooks.List[sightFilter]
}

// seatSet has a bit for each seat of a connection.
type seatSet = uint8

// answer is the graph's filter. A filter that panics keeps the actor away, which reveals nothing.
func (f *filterSet) answer(id repgraph.Conn, actors []store.Index, answers []repgraph.Answer) {
	c := f.conns.byIndex[id]
	players := make([]*Player, 0, protocol.MaxSeats)
	for p := range c.players {
		players = append(players, p)
	}
	// One Try for the whole list, since each costs more than a simple filter does.
	for next := 0; next < len(actors); next++ {
		if !f.actors.panics.Try(func() { f.answerFrom(c, players, actors, answers, &next) }) {
			answers[next].Allowed, answers[next].Memo = false, 0
		}
	}
}

// answerFrom answers from next on. If a filter panics, next is the actor that it was asked about.
func (f *filterSet) answerFrom(c *conn, players []*Player, actors []store.Index, answers []repgraph.Answer, next *int) {
	entities, hasSightFilters := f.actors.filtered, f.sight.Len() > 0
	for i := *next; i < len(actors); i++ {
		*next = i
		e, answer := entities[actors[i]], &answers[i]
		if e.IsZero() {
			// Its entity has gone. It stays a tick for its calls, with those who had it.
			_, answer.Allowed = f.actors.graph.Slot(c.index, actors[i])
			continue
		}
		filters := &f.everyTick
		if f.actors.isGhost(actors[i]) {
			filters = &f.ghosts
			if filters.Len() == 0 {
				answer.Allowed, answer.Memo = false, 0
				continue
			}
		}
		var allowed seatSet
	nextPlayer:
		for _, p := range players {
			for allows := range filters.All {
				if !allows(Candidate{p, e}) {
					continue nextPlayer
				}
			}
			allowed |= 1 << (p.seat % protocol.MaxSeats)
		}
		if len(players) > 1 && allowed != 0 {
			allowed &= f.seatsThatCount(c, players, actors[i])
		}
		if allowed == 0 {
			answer.Memo = 0
		} else if hasSightFilters {
			allowed &= f.seatsInSight(c, players, actors[i], &answer.Memo)
		}
		answer.Allowed = allowed != 0
	}
	*next = len(actors)
}

// seatsThatCount returns the players of a split screen whose answers count. For an actor that is relevant by its place,
// those are the ones who are near it: one who is far away must not reveal it to the others.
func (f *filterSet) seatsThatCount(c *conn, players []*Player, actor store.Index) (seats seatSet) {
	for _, p := range players {
		for v := range p.viewers {
			if _, isNear := f.actors.graph.Distance(v, actor); isNear {
				seats |= 1 << p.seat
				break
			}
		}
	}
	reason := f.actors.graph.JudgeUnfiltered(c.index, actor)
	if seats == 0 || reason != repgraph.InRange && reason != repgraph.ParentRelevant {
		return math.MaxUint8
	}
	return seats
}

// seatsInSight returns the players who can see an actor. The memo has those of the last test in its high byte, and the
// ticks until the next in its low one.
func (f *filterSet) seatsInSight(c *conn, players []*Player, actor store.Index, memo *uint16) (seats seatSet) {
	period := uint8(math.MaxUint8)
	for filter := range f.sight.All {
		period = min(period, filter.ticks)
	}
	seats, wait := seatSet(*memo>>8), min(uint8(*memo), period)
	if wait <= 1 {
		seats = 0
		for _, p := range players {
			if f.isInSight(p, actor) {
				seats |= 1 << p.seat
			}
		}
	}
	switch wait {
	case 0:
		// Pairs that begin in one tick are spread over the next ones.
		wait = 1 + uint8(uint32(actor+c.index)%uint32(period))
	case 1:
		wait = period
	default:
		wait--
	}
	*memo = uint16(seats)<<8 | uint16(wait)
	return seats
}

func (f *filterSet) isInSight(p *Player, actor store.Index) bool {
	graph := f.actors.graph
	if _, hasPosition := graph.Position(actor); !hasPosition {
		return true
	}
	to, _ := graph.Viewpoint(actor)
	line, anyNear := Sightline{Player: p, Actor: f.actors.filtered[actor], To: to}, false
	nearest, least := repgraph.Viewer(0), math.Inf(1)
	for v := range p.viewers {
		distance, isNear := graph.Distance(v, actor)
		if isNear && f.isClear(line, v) {
			return true
		}
		anyNear = anyNear || isNear
		if distance < least {
			nearest, least = v, distance
		}
	}
	return !anyNear && nearest != 0 && f.isClear(line, nearest)
}

// isClear asks the sight filters about the line from one viewer.
func (f *filterSet) isClear(line Sightline, v repgraph.Viewer) bool {
	line.From, _ = f.actors.graph.ViewerPosition(v)
	line.Viewer = f.actors.store.Entity(f.actors.graph.Target(v))
	for filter := range f.sight.All {
		if !filter.sees(line) {
			return false
		}
	}
	return true
}
