package rollback

import (
	"cmp"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction/internal/callback"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

const (
	// holdTime is how long a silent player's last input is repeated.
	holdTime = 250 * time.Millisecond
	// An answer goes to everyone who holds the body, so these limit what one client can make the server send.
	answerInterval = 100 * time.Millisecond
	queriesPerTick = 16
)

// Server steps every actor that has the model's state, once a tick, at the end of Receive. The game may write a state at
// any time, and the clients are corrected.
type Server[State, Input comparable] struct {
	stepper[State, Input]
	server    *server.Server
	actors    ecs.Map[rep.Actor]
	withState *ecs.Filter
	buttons   buttons[Input]
	// bodies is in the order of their ids.
	bodies   []*serverBody[State, Input]
	byEntity map[ecs.Entity]*serverBody[State, Input]
	// stepped is the last tick that was run.
	stepped int64
	crossings[State, Input]
	stats ServerStats
}

type serverBody[State, Input comparable] struct {
	entity ecs.Entity
	id     wire.NetID
	// state is as the last step left it, and moved whether it changed in that tick.
	state State
	moved bool
	// driver is nil if nobody drives the body.
	driver *driver[Input]
	// teleported and queried wait for the next Send. No query is taken before the tick nextAnswer.
	teleported, queried bool
	nextAnswer          int64
	// isOwn is whether the server ran the last step with the authority over the body. It is kept only if servers share ids.
	isOwn bool
}

// NewServer runs a model at a server. Call it with the world unlocked. It panics if the model is not in the schema.
func NewServer[State, Input comparable](srv *server.Server, model *Model[State, Input]) *Server[State, Input] {
	world := srv.World()
	s := &Server[State, Input]{server: srv, actors: ecs.NewMap[rep.Actor](world), byEntity: map[ecs.Entity]*serverBody[State, Input]{}}
	s.init(model, world)
	s.runner.Server = srv
	s.buttons.init()
	s.withState = ecs.NewFilter(world, s.states.ID(), s.actors.ID())
	server.Handle(srv, model.inputs, s.receive)
	srv.AfterReceive(s.runTick)
	srv.BeforeSend(s.publish)
	s.followCrossings()
	return s
}

// ServerStats counts from when the server was made.
type ServerStats struct {
	// Inputs counts the players' inputs that were run in their tick, and Missed the ticks for which one had not come.
	Inputs, Missed uint64
	// Refused counts the batches of inputs that were empty or too far ahead. An honest client sends none.
	Refused uint64
}

// Stats returns the counters.
func (s *Server[State, Input]) Stats() ServerStats { return s.stats }

// OnCue adds a hook that runs in Receive for each [Set.Cue] of the tick, once the states have been written.
// A ghost's cues run at its own server.
func (s *Server[State, Input]) OnCue(hook func(Cue)) (remove func()) { return s.onCue.Add(hook) }

// Teleport has clients show the state that the game writes to a body in this tick at once, however near it is.
func (s *Server[State, Input]) Teleport(entity ecs.Entity) {
	if b := s.byEntity[entity]; b != nil {
		b.teleported = true
	}
}

// SetInput drives a body from the next step on, as an AI does. The input is held, and passed on to clients, until it is
// set again or a player possesses the body. SetInput ignores a player's pawn, and an entity that is not a body.
func (s *Server[State, Input]) SetInput(entity ecs.Entity, input Input) {
	b := s.track(entity)
	if b == nil || s.playerOf(entity) != nil {
		return
	}
	if b.driver == nil || b.driver.player != nil {
		b.driver = &driver[Input]{}
	}
	b.driver.held = s.inputs.Round(input)
}

func (s *Server[State, Input]) playerOf(pawn ecs.Entity) *server.Player {
	if p := s.server.OwningPlayer(pawn); p != nil && p.Pawn() == pawn {
		return p
	}
	return nil
}

// track returns an entity's body, which it makes on first use, or nil if the entity is not one.
func (s *Server[State, Input]) track(entity ecs.Entity) *serverBody[State, Input] {
	if !s.states.Has(entity) || !s.actors.Has(entity) {
		return nil
	}
	b := s.byEntity[entity]
	if b == nil {
		b = &serverBody[State, Input]{entity: entity, state: s.rounder.Round(*s.states.Get(entity))}
		s.bodies = append(s.bodies, b)
		s.byEntity[entity] = b
	}
	return b
}

// findBodies brings the list of bodies up to date with the world.
func (s *Server[State, Input]) findBodies() {
	s.bodies = slices.DeleteFunc(s.bodies, func(b *serverBody[State, Input]) bool {
		if s.states.Has(b.entity) && s.actors.Has(b.entity) {
			return false
		}
		delete(s.byEntity, b.entity)
		s.relays.Remove(b.entity)
		return true
	})
	query := s.withState.Query()
	if query.Count() == len(s.bodies) {
		query.Close()
	} else {
		for query.Next() {
			s.track(query.Entity())
		}
	}
	for _, b := range s.bodies {
		b.id = s.server.ID(b.entity)
	}
	slices.SortFunc(s.bodies, func(a, b *serverBody[State, Input]) int { return cmp.Compare(a.id, b.id) })
}

func (s *Server[State, Input]) receive(r server.Request, batch batch[Input]) {
	b := s.byEntity[r.Target]
	if b == nil || b.driver == nil || b.driver.player != r.Player {
		return
	}
	d, next := b.driver, s.stepped+1
	last := expandTick(batch.Last, next)
	if batch.RunCount == 0 || last >= next+int64(len(d.queue)) {
		s.stats.Refused++
		return
	}
	d.enqueue(&batch, next, last)
	if last > d.newest && last < next {
		// A late input is still the best guess at the next, so a player who is always late can play.
		d.held = batch.Runs[0].Input
	}
	if last > d.newest {
		d.keepLate(&batch, next, last, &s.buttons)
		d.expires = max(last, next) + ticksIn(holdTime, s.server.TickInterval())
	}
	if last > d.newest || last == d.newest && int16(batch.Stamp-d.echo.Stamp) > 0 {
		d.newest, d.echo = last, echo{Fresh: true, Stamp: batch.Stamp}
	}
	for _, entity := range batch.Queries[:min(int(batch.QueryCount), queriesPerTick-d.queries)] {
		d.queries++
		// A body that has just moved has an update on its way.
		if other := s.byEntity[entity]; other != nil && !other.moved && next >= other.nextAnswer {
			other.queried, other.nextAnswer = true, next+ticksIn(answerInterval, s.server.TickInterval())
		}
	}
}

// runTick steps the bodies, unless that has been done in this tick.
func (s *Server[State, Input]) runTick() {
	tick := int64(s.server.Tick())
	if tick == s.stepped {
		return
	}
	s.stepped = tick
	s.findBodies()
	s.takeArrivals(tick)
	s.before = s.before[:0]
	for i, b := range s.bodies {
		state := s.rounded(*s.states.Get(b.entity), b.state)
		s.before = append(s.before, Body[State, Input]{b.entity, state, s.takeInput(b, tick), i})
	}
	stepped, cues := s.step(tick, s.server.TickInterval(), false)
	for i := range stepped {
		index := stepped[i].index
		b, state := s.bodies[index], s.rounded(stepped[i].State, s.before[index].State)
		b.state, b.moved = state, state != b.state
		s.setState(b.entity, state)
	}
	s.raise(slices.DeleteFunc(cues, s.isOfGhost))
}

func (s *Server[State, Input]) raise(cues []raised) {
	s.logCues(cues)
	for _, cue := range cues {
		callback.TryEach(&s.runner, &s.onCue, cue.Cue)
	}
}

func (s *Server[State, Input]) takeInput(b *serverBody[State, Input], tick int64) Input {
	d := b.driver
	if d == nil || d.player != nil && d.player.Pawn() != b.entity {
		return s.idle
	}
	input, onTime := d.input(tick, d.held, s.idle)
	d.held = input
	if onTime {
		s.stats.Inputs++
	} else if d.player != nil {
		s.stats.Missed++
	}
	return d.withLate(input, onTime, &s.buttons)
}

// publish follows the possessions, and writes what this tick's Send is to carry besides the states.
func (s *Server[State, Input]) publish() {
	// A game may call Send with no Receive before it.
	s.runTick()
	for p := range s.server.Players {
		if b := s.track(p.Pawn()); b != nil && (b.driver == nil || b.driver.player != p) {
			b.driver = s.newDriver(p)
		}
	}
	for _, b := range s.bodies {
		actor := s.actors.Get(b.entity)
		if actor == nil {
			continue
		}
		if actor.Dormant && (b.moved || b.teleported || b.queried || b.driver != nil) {
			s.server.Flush(b.entity)
		}
		if b.teleported || b.queried {
			s.publishMark(b)
		}
		if b.driver != nil {
			s.publishDriver(b)
		}
	}
}

func (s *Server[State, Input]) newDriver(p *server.Player) *driver[Input] {
	return &driver[Input]{player: p, queue: make([]queued[Input], s.model.maxLead(s.server.TickInterval())), held: s.idle}
}

func (s *Server[State, Input]) publishMark(b *serverBody[State, Input]) {
	var m mark[State]
	if old := s.marks.Get(b.entity); old != nil {
		m = *old
	}
	if b.teleported {
		m.Teleports++
	} else {
		m.Answers++
	}
	b.teleported, b.queried = false, false
	s.marks.Set(b.entity, m)
}

func (s *Server[State, Input]) publishDriver(b *serverBody[State, Input]) {
	d := b.driver
	if d.player != nil && d.player.Pawn() != b.entity {
		b.driver = nil
		s.relays.Remove(b.entity)
		return
	}
	s.publishRelay(b)
	if d.player != nil {
		d.echo.Tick = uint16(s.stepped)
		// An echo that is refused is as good as lost, and the next tick has another.
		_ = server.SendMessage(d.player, s.model.echoes, d.echo)
		d.echo.Fresh, d.queries = false, 0
	}
}

// publishRelay writes the coming inputs as far as their last change, so that a steady input costs no bytes.
func (s *Server[State, Input]) publishRelay(b *serverBody[State, Input]) {
	var coming [relayTicks]Input
	ahead, previous := 0, b.driver.held
	for i := range coming {
		coming[i], _ = b.driver.input(s.stepped+1+int64(i), previous, s.idle)
		if coming[i] != previous {
			ahead = i
		}
		previous = coming[i]
	}
	r := relay[State, Input]{Inputs: coming, Ahead: uint8(ahead)}
	if old := s.relays.Get(b.entity); old != nil {
		r.Inputs = old.Inputs
	}
	for i, input := range coming[:ahead+1] {
		r.Inputs[(s.stepped+1+int64(i))%relayTicks] = input
	}
	s.relays.Set(b.entity, r)
}
