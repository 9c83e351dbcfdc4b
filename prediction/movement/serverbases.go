package movement

import (
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/message"
	"github.com/cellcast/cellcast/prediction/timeline"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// followBases records the bases as each Send has sent them, and keeps a pawn's base relevant to its player.
func (s *Server[State, Input]) followBases() {
	s.paths.interval, s.baseRounder = s.server.TickInterval(), rep.NewRounder[Base]()
	ecs.ComponentID[formerBases](s.world) // A crossing brings a component only if its type is known.
	s.withStates, s.ghosts = ecs.NewFilter(s.world, s.states.ID()), ecs.NewMap[rep.Ghost](s.world)
	s.idle, s.lastIdle = map[ecs.Entity]anchor{}, map[ecs.Entity]anchor{}
	s.server.AfterSend(func() {
		query := s.withBases.Query()
		for query.Next() {
			entity := query.Entity()
			if id := s.server.ID(entity); id != 0 {
				s.paths.add(entity, id, s.lastTick(), s.baseRounder.Round(*s.bases.Get(entity))).seen = true
			}
		}
		s.paths.sweep(s.lastTick())
	})
	// AfterSend would be too late for a hook that was added earlier, such as that of an autosave.
	s.server.OnStage(func(stage server.Stage) {
		if stage != server.StagePack {
			return
		}
		for _, d := range s.drivers {
			s.unsmooth(d)
		}
	})
	s.server.OnLeave(func(l *server.Leave) {
		if d := s.byPawn[l.Player.Pawn()]; d != nil {
			s.unsmooth(d)
		}
	})
	s.server.AddNode(func(g *server.Gather) {
		if d := s.byPawn[g.Player.Pawn()]; d != nil {
			g.List(d.current.anchor.base)
		}
	})
}

// lastTick returns the tick of the last Send.
func (s *Server[State, Input]) lastTick() wire.Tick { return ticksBefore(s.server.Tick(), 1) }

// assumedViewTime returns when the server's own steps see the bases. That is a little before a silent client does, since
// its next move cannot see them earlier.
func (s *Server[State, Input]) assumedViewTime(d *driver[State, Input]) time.Duration {
	const longDelay = 250 * time.Millisecond
	return time.Duration(timeline.Now(s.server)) - d.player.Link().RoundTrip - longDelay
}

// presentPose returns where a base is, or last was.
func (s *Server[State, Input]) presentPose(entity ecs.Entity) (Pose, bool) {
	if entity.IsZero() {
		return Pose{}, false
	}
	if base := s.bases.Get(entity); base != nil {
		return s.baseRounder.Round(*base).Pose(), true
	}
	if p := s.paths.byEntity[entity]; p != nil {
		return p.newest().base.Pose(), true
	}
	return Pose{}, false
}

func (s *Server[State, Input]) receiveBased(r server.Request, based message.BasedBatch[Input]) {
	// The bound keeps the arithmetic from overflowing. sightLimits does the rest.
	latest := int64(s.paths.timeOf(s.server.Tick()+message.MaxSampleGap) / prediction.Resolution)
	var sights [message.BatchSize]sight
	for i, sent := range based.Sights {
		seen := &sights[i]
		seen.at = time.Duration(min(max(based.At, 0), latest)-int64(max(sent.Earlier, 0))) * prediction.Resolution
		tick := s.paths.tickOf(seen.at)
		for slot, id := range based.Named {
			from := ticksBefore(tick, wire.Tick(sent.Back[slot]))
			seen.named[slot] = samples{id, from, from}
			if sent.Ahead[slot] > 0 {
				seen.named[slot].to = tick + wire.Tick(sent.Ahead[slot])
			}
		}
	}
	s.receive(r, &based.Batch, &sights)
}

// carryIdle moves the pawns that no player drives as their bases have moved since the last Send.
func (s *Server[State, Input]) carryIdle() {
	s.idle, s.lastIdle = s.lastIdle, s.idle
	clear(s.idle)
	query := s.withStates.Query()
	for query.Next() {
		pawn := query.Entity()
		if s.byPawn[pawn] != nil || s.ghosts.Has(pawn) {
			continue
		}
		state := s.states.Get(pawn)
		base := s.tryBaseOf(*state)
		pose, there := s.presentPose(base)
		if !there {
			continue
		}
		s.idle[pawn] = anchor{base, pose}
		if last := s.lastIdle[pawn]; last.base == base {
			s.runner.Try(func() { *state = s.carried(snapshot[State]{*state, last}, pose).state })
		}
	}
}
