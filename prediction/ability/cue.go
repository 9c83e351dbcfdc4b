package ability

import (
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/callback"
	"github.com/cellcast/cellcast/prediction/internal/cuelog"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// CuePhase says what has happened to a cue.
type CuePhase uint8

const (
	// Fired is a one-shot cue. A rejection cannot take it back.
	Fired CuePhase = iota
	// Started is a lasting cue that has just begun.
	Started
	// AlreadyActive is a lasting cue that began before this client had the actor.
	AlreadyActive
	// Stopped is a lasting cue whose effect has ended or was rejected, or whose actor is leaving a client.
	Stopped
)

// CueEvent asks a game to show, or stop showing, a cue on an actor.
type CueEvent struct {
	Actor ecs.Entity
	Cue   Cue
	Phase CuePhase
}

// firedCue is a one-shot cue. Keyed says that it was fired under a key, so that the owner may have predicted it.
type firedCue struct {
	Cue   uint8
	Keyed bool
}

type cueLog = cuelog.Log[firedCue]

// cueCall has an actor's log sent at once, even if the actor is dormant or seldom updated. It repeats the cue, since the
// log is not sent if the actor is destroyed in the same tick.
type cueCall struct {
	Cue   uint8
	Keyed bool
	// Total is the log's with this cue, or zero if the actor had no log.
	Total uint16
}

type actorCue struct {
	actor ecs.Entity
	firedCue
}

// arrivedCue is one of the server's that a client has yet to play.
type arrivedCue struct {
	actorCue
	tick wire.Tick
}

// predictedCue is one that the server's copy must not fire again. That copy comes in the update that ends its key.
type predictedCue struct {
	actorCue
	window *prediction.Window
}

// Cue fires a one-shot cue on the actor. From the server it reaches every client that has the actor, unless that client
// predicted it. At a client, outside any ability or window, it is only local. It panics if the cue is not in the rules.
func (a Actor) Cue(cue Cue) {
	s, w := a.system, a.system.end.Window()
	fired := actorCue{a.entity, firedCue{uint8(s.rules.cues.of(cue)), w != nil && w.Actor() == a.entity && w.Key() != 0}}
	switch {
	case s.isServer() && w != nil:
		attach(w, prediction.SideEffect{OnCatchUp: func() { s.sendCue(fired) }})
	case s.isServer():
		s.sendCue(fired)
	case fired.Keyed:
		s.predictCue(w, fired)
	case w == nil && !s.echoing:
		s.fire(fired)
		s.report()
	}
}

// attach adds a side effect to a window that is known to be open, and so cannot fail.
func attach(w *prediction.Window, effect prediction.SideEffect) { _ = w.Attach(effect) }

func (s *System) fire(c actorCue) {
	if int(c.Cue) < len(s.rules.cues.all) && s.onCue.Len() > 0 {
		s.events = append(s.events, func() { s.runCueHooks(c) })
	}
}

func (s *System) runCueHooks(c actorCue) {
	if ecs.Alive(s.world, c.actor) {
		callback.TryEach(&s.runner, &s.onCue, CueEvent{c.actor, s.rules.cues.all[c.Cue], Fired})
	}
}

func (s *System) sendCue(c actorCue) {
	s.fire(c)
	call := cueCall{Cue: c.Cue, Keyed: c.Keyed}
	if !s.logs.Has(c.actor) {
		s.unlogged = append(s.unlogged, c)
	} else if !ecs.Has(s.world, c.actor, s.ghostID) {
		s.log(c)
		call.Total = s.logs.Get(c.actor).Total
	}
	// An error means that there is nobody to tell.
	_ = server.Multicast(s.end.Server(), s.rules.cueCall, c.actor, call)
}

func (s *System) log(c actorCue) {
	srv := s.end.Server()
	s.logs.Get(c.actor).Add(c.firedCue, srv.Tick(), srv.TickInterval())
}

// startLogs gives a log to each actor that has had its first cue, which may have been while the world was locked.
func (s *System) startLogs() {
	for _, c := range s.unlogged {
		if !ecs.Alive(s.world, c.actor) || ecs.Has(s.world, c.actor, s.ghostID) {
			continue
		}
		if !s.logs.Has(c.actor) {
			ecs.Add(s.world, c.actor, s.logs.ID())
		}
		s.log(c)
	}
	s.unlogged = s.unlogged[:0]
}

func (s *System) predictCue(w *prediction.Window, c actorCue) {
	s.predictedCues = append(s.predictedCues, predictedCue{c, w})
	s.events = append(s.events, func() {
		// The handler may have failed since.
		if w.Err() == nil {
			s.runCueHooks(c)
		}
	})
}

func (s *System) listenForCues() {
	cl := s.end.Client()
	client.OnChange(cl, func(c client.Change[cueLog]) {
		for cue, tick := range c.New.Since(&c.Old, c.Tick, cl.TickInterval()) {
			s.arrivedCues = append(s.arrivedCues, arrivedCue{actorCue{c.Entity, cue}, tick})
		}
	})
	client.HandleMulticast(cl, s.rules.cueCall, func(r client.Request, call cueCall) {
		if log := s.logs.Get(r.Target); log == nil || call.Total != 0 && int16(call.Total-log.Total) > 0 {
			s.arrivedCues = append(s.arrivedCues, arrivedCue{actorCue{r.Target, firedCue{call.Cue, call.Keyed}}, cl.ServerTick()})
		}
	})
	cl.OnSpawn(func(spawn client.Spawn) {
		// These were fired before the client had the actor.
		s.arrivedCues = slices.DeleteFunc(s.arrivedCues, func(c arrivedCue) bool { return c.actor == spawn.Entity && c.tick < spawn.Tick })
	})
	cl.OnDespawn(func(d client.Despawn) {
		// An actor's last cues are played while the game can still read where it is.
		if slices.ContainsFunc(s.arrivedCues, func(c arrivedCue) bool { return c.actor == d.Entity }) {
			s.fireArrived()
			s.report()
		}
	})
	cl.AfterReceive(func() {
		s.fireArrived()
		s.predictedCues = slices.DeleteFunc(s.predictedCues, func(p predictedCue) bool { return !p.window.Pending() })
	})
}

// fireArrived fires the server's cues, except those that the client has predicted.
func (s *System) fireArrived() {
	for _, c := range s.arrivedCues {
		at := slices.IndexFunc(s.predictedCues, func(p predictedCue) bool {
			return p.actorCue == c.actorCue && !p.window.Pending() && p.window.Err() == nil
		})
		if at >= 0 {
			s.predictedCues = slices.Delete(s.predictedCues, at, at+1)
		} else {
			s.fire(c.actorCue)
		}
	}
	s.arrivedCues = s.arrivedCues[:0]
}
