package ability

import (
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/systems/client"
)

// clientState is a client's part of a system.
type clientState struct {
	proxies  ecs.Map[rep.Proxy]
	replicas map[ecs.Entity]*replica
	// ordered has the replicas in the order that their actors came, and touched those that hooks may need to hear of.
	ordered, touched []*replica
	predictedCues    []predictedCue
	arrivedCues      []arrivedCue
	// echoing is set while the owner runs a stage that the server initiated.
	echoing bool
}

// replica is what a client keeps for one actor.
type replica struct {
	entity ecs.Entity
	// reported is what hooks were last told, if they have been told anything.
	reported outward
	// rejected has the abilities with a key that was rejected since then, and the local ones that a new clock has ended.
	rejected                       bits
	everReported, touched, dropped bool
	// own is nil unless the client owns the actor.
	own *predictedSet
}

// predictedSet is the server's set with the pending changes made on top. It is worked out afresh from those two, so that
// there is nothing to undo on a rejection and nothing to match on an acceptance.
type predictedSet struct {
	clock    *prediction.Clock
	received set
	edits    []edit
	// local holds the cooldowns and runs of local abilities.
	local set
	// view caches received, with local and edits[:applied] on top. It must be rebuilt if it is stale.
	view    set
	applied int
	stale   bool
	// behind has the abilities with a pending cast that the view shows to be too soon.
	behind   bits
	arrivals []arrival
	// isNew is set until the abilities that were running when the clock began have been looked at.
	isNew bool
}

type edit struct {
	window *prediction.Window
	change func(*set)
}

// at returns the set with the edits that had been made by a time, which is the present except in a replay.
func (f *predictedSet) at(now time.Duration) *set {
	count := len(f.edits)
	for count > 0 && f.edits[count-1].window.Time() > now {
		count--
	}
	if f.stale || count < f.applied {
		f.view, f.applied, f.stale, f.behind = f.received, 0, false, bits{}
		for _, a := range f.local.effects() {
			f.view.put(a)
		}
		for _, r := range f.local.runs() {
			f.view.addRun(r)
		}
		f.view.Cancelled.include(&f.local.Cancelled)
	}
	for ; f.applied < count; f.applied++ {
		f.edits[f.applied].change(&f.view)
	}
	return &f.view
}

func (s *System) startClient() {
	cl := s.end.Client()
	s.proxies, s.replicas = ecs.NewMap[rep.Proxy](s.world), map[ecs.Entity]*replica{}
	s.listenForCues()
	client.OnChange(cl, func(c client.Change[set]) { s.refresh(s.replica(c.Entity)) })
	cl.OnDespawn(func(d client.Despawn) { s.drop(s.replicas[d.Entity]) })
	cl.AfterReceive(s.advance)
	cl.BeforeSend(s.advance)
	for _, entity := range ecs.Entities(s.world, s.sets.ID(), s.proxies.ID()) {
		s.refresh(s.replica(entity))
	}
}

func (s *System) replica(entity ecs.Entity) *replica {
	r := s.replicas[entity]
	if r == nil {
		r = &replica{entity: entity}
		s.replicas[entity] = r
		s.ordered = append(s.ordered, r)
	}
	return r
}

func (s *System) owns(entity ecs.Entity) bool {
	proxy := s.proxies.Get(entity)
	return proxy != nil && proxy.Owned
}

func (s *System) touch(r *replica) {
	if !r.touched {
		r.touched = true
		s.touched = append(s.touched, r)
	}
}

// refresh takes the world's set and drops the edits whose keys have ended, in one step.
func (s *System) refresh(r *replica) {
	s.touch(r)
	received, clock := s.sets.Get(r.entity), s.end.Clock(r.entity)
	if received == nil || !s.owns(r.entity) {
		r.own = nil
		return
	}
	if r.own == nil {
		r.own = new(predictedSet)
	}
	f := r.own
	if f.clock != clock {
		for _, local := range f.local.runs() {
			r.rejected.set(int(local.Ability), true)
		}
		f.clock, f.local, f.isNew, f.arrivals = clock, set{}, true, nil
	}
	f.noteArrivals(received, s.end.Now(r.entity))
	f.received, f.stale = *received, true
	f.edits = slices.DeleteFunc(f.edits, func(e edit) bool { return !e.window.Pending() })

	// Only a faulty server sends a number that the rules lack.
	effects, abilities := len(s.rules.effectRules), len(s.rules.abilityRules)
	f.received.dropEffects(func(a active) bool { return !a.isCooldown() && int(a.Effect) >= effects })
	f.received.dropRuns(func(r run) bool { return int(r.Ability) >= abilities })
	// At the owner, a span starts at the time that the server worked out for the owner's clock.
	for i := range f.received.effects() {
		f.received.Effects[i].Span.Start = f.received.Effects[i].Span.From
	}
	for i := range f.received.runs() {
		f.received.Runs[i].Span.Start = f.received.Runs[i].Span.From
	}
}

func (s *System) predict(entity ecs.Entity, change func(*set)) bool {
	w, r := s.end.Window(), s.replicas[entity]
	if w == nil || w.Actor() != entity || r == nil || r.own == nil {
		return false
	}
	r.own.edits = append(r.own.edits, edit{w, change})
	s.touch(r)
	attach(w, prediction.SideEffect{OnReject: func(error) { s.refresh(r) }, OnCatchUp: func() { s.refresh(r) }})
	return true
}

func (s *System) changeLocally(entity ecs.Entity, change func(*set)) {
	if r := s.replicas[entity]; r != nil && r.own != nil {
		change(&r.own.local)
		r.own.stale = true
		s.touch(r)
	}
}

// advance follows what changes with no update: the time, and who owns what.
func (s *System) advance() {
	for _, r := range s.ordered {
		if !s.sets.Has(r.entity) {
			s.drop(r)
		} else if s.owns(r.entity) != (r.own != nil) || r.own != nil && r.own.clock != s.end.Clock(r.entity) {
			s.refresh(r)
		}
		if r.own != nil && r.own.clock != nil && r.own.isNew {
			s.cancelInherited(r)
		}
		if r.own == nil || r.own.clock == nil {
			continue
		}
		s.touch(r)
		now := s.end.Now(r.entity)
		if r.own.local.EffectCount > 0 {
			s.changeLocally(r.entity, func(local *set) { local.dropEffects(func(a active) bool { return a.Span.left(now) <= 0 }) })
		}
		state := r.own.at(now)
		runs := state.Runs
		for _, waiting := range runs[:state.RunCount] {
			given := s.progress[runID{r.entity, int(waiting.Ability)}].givenUp
			if waiting.Predicted && waiting.Span.left(now) <= 0 && given != nextStage(waiting.Stage) {
				s.expire(r.entity, waiting)
			}
		}
	}
	if len(s.ordered) > len(s.replicas) {
		s.ordered = slices.DeleteFunc(s.ordered, func(r *replica) bool { return r.dropped })
	}
	s.report()
}

// giveUp leaves to the server a stage that failed here, so that it is not tried in every frame.
func (s *System) giveUp(entity ecs.Entity, ability int, stage uint16) {
	p := s.progress[runID{entity, ability}]
	p.givenUp = stage
	s.progress[runID{entity, ability}] = p
}

func (s *System) reportTouched() {
	count := len(s.touched)
	for _, r := range s.touched[:count] {
		received := s.sets.Get(r.entity)
		r.touched = false
		if r.dropped || received == nil {
			continue
		}
		d := difference{actor: r.entity, old: r.reported, new: received.Outward, cancelled: r.reported.running, started: Started}
		if r.own != nil {
			if r.own.clock == nil {
				// Between two servers there is no time to judge effects by.
				continue
			}
			now := s.end.Now(r.entity)
			d.new, d.cancelled = r.own.nextReport(s.rules, now), r.own.at(now).Cancelled
			d.cancelled.include(&r.rejected)
		}
		if !r.everReported {
			d.started = AlreadyActive
		}
		r.reported, r.everReported, r.rejected = d.new, true, bits{}
		if d.old != d.new {
			s.reportDifference(&d)
		}
	}
	s.touched = append(s.touched[:0], s.touched[count:]...)
}

// drop ends the tags, the lasting cues and the abilities of an actor that is leaving. The replica may be nil.
func (s *System) drop(r *replica) {
	if r == nil || r.dropped {
		return
	}
	r.dropped, r.own = true, nil
	delete(s.replicas, r.entity)
	s.forget(r.entity)
	d := difference{actor: r.entity, old: r.reported, new: r.reported, cancelled: r.reported.running}
	d.new.Tags, d.new.Cues, d.new.running = bits{}, bits{}, bits{}
	s.reportDifference(&d)
}
