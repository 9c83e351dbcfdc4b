package rollback

import (
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/prediction/internal/cuelog"
	"github.com/cellcast/cellcast/systems/client"
)

// cueTolerance is how far a replay, or the server, may move a cue in time for it still to be the same one.
const cueTolerance = 250 * time.Millisecond

// loggedCue is a cue that the server's step has raised. State gives each model a log of its own.
type loggedCue[State any] struct{ Kind int64 }

// pastCue is a cue that the client has predicted, and that the server has not confirmed.
type pastCue struct {
	kind int
	tick int64
	// isUndone is set from when its tick is undone until the step raises it again.
	isUndone bool
}

// logCues has a tick's cues sent with their bodies' states.
func (s *Server[State, Input]) logCues(cues []raised) {
	if len(cues) == 0 {
		return
	}
	logs := ecs.NewMap[cuelog.Log[loggedCue[State]]](s.world)
	for _, cue := range cues {
		if !s.actors.Has(cue.Entity) {
			continue
		}
		if !logs.Has(cue.Entity) {
			ecs.Add(s.world, cue.Entity, logs.ID())
		}
		logs.Get(cue.Entity).Add(loggedCue[State]{int64(cue.Kind)}, cue.Tick, s.server.TickInterval())
		if s.actors.Get(cue.Entity).Dormant {
			s.server.Flush(cue.Entity)
		}
	}
}

// OnCue adds a hook that runs in Advance or Receive, once for each [Set.Cue], when the states have been written. It runs
// when the client first simulates the cue, which may be a wrong prediction, or else when the server's word of it comes.
func (c *Client[State, Input]) OnCue(hook func(Cue)) (remove func()) { return c.onCue.Add(hook) }

// confirmCues queues for the hooks those of the server's cues that the client has not predicted.
func (c *Client[State, Input]) confirmCues(change client.Change[cuelog.Log[loggedCue[State]]]) {
	b := c.confirm(change.Entity, change.Tick)
	if b == nil {
		return
	}
	for logged, tick := range change.New.Since(&change.Old, change.Tick, c.client.TickInterval()) {
		cue := Cue{change.Entity, int(logged.Kind), tick}
		if match := c.nearestCue(b, cue, false); match >= 0 {
			b.cues = slices.Delete(b.cues, match, match+1)
		} else if int64(tick) >= b.arrived {
			c.cues = append(c.cues, cue)
		}
	}
}

// raise queues a predicted cue for the hooks, unless it is an undone one that has come again.
func (c *Client[State, Input]) raise(b *body[State, Input], cue Cue) {
	tick := int64(cue.Tick)
	if tick <= b.confirmedTick {
		// The server has already said which cues the body had.
		return
	}
	expired := c.heard - ticksIn(cuelog.MaxAge+cueTolerance, c.clock.interval)
	b.cues = slices.DeleteFunc(b.cues, func(past pastCue) bool { return past.tick < expired })
	if match := c.nearestCue(b, cue, true); match >= 0 {
		b.cues[match] = pastCue{kind: cue.Kind, tick: tick}
		return
	}
	b.cues = append(b.cues, pastCue{kind: cue.Kind, tick: tick})
	c.cues = append(c.cues, cue)
}

// nearestCue returns the index of the predicted cue that another is taken for, or -1.
func (c *Client[State, Input]) nearestCue(b *body[State, Input], cue Cue, mustBeUndone bool) int {
	match, nearest := -1, ticksIn(cueTolerance, c.client.TickInterval())+1
	for i, past := range b.cues {
		apart := max(past.tick-int64(cue.Tick), int64(cue.Tick)-past.tick)
		if (past.isUndone || !mustBeUndone) && past.kind == cue.Kind && apart < nearest {
			match, nearest = i, apart
		}
	}
	return match
}

// markCues sets whether the cues after one tick, and up to another, are undone.
func (c *Client[State, Input]) markCues(after, last int64, isUndone bool) {
	for _, b := range c.members {
		for i, past := range b.cues {
			if past.tick > after && past.tick <= last {
				b.cues[i].isUndone = isUndone
			}
		}
	}
}
