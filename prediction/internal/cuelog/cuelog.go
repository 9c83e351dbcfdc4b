// Package cuelog sends an actor's one-shot cues as state.
//
// An unreliable call can be lost. A reliable one would hold up the game's own calls on a slow link, and bring every cue
// of a long outage at its end. State is sent again until it arrives, within the connection's budget, and never piles up.
package cuelog

import (
	"iter"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/wire"
)

const (
	// MaxAge is how late a cue is still worth playing.
	MaxAge = 2 * time.Second
	// capacity is the most cues that a log holds. It always has the newest half of that many.
	capacity = 64
)

// Log is the component that holds an actor's recent cues, oldest first.
type Log[Cue any] struct {
	// Total counts all the cues that the actor has had, and wraps.
	Total   uint16
	Entries [capacity]Entry[Cue] `net:"count=Count"`
	Count   uint8
}

// Entry is a cue, with the low bits of its tick.
type Entry[Cue any] struct {
	Cue  Cue
	Tick uint16
}

// Item declares a log in the schema.
func Item[Cue any](name string) rep.Item { return rep.Exact(rep.Component[Log[Cue]](name + ".cues")) }

// age returns how many ticks before one the cue was.
func (e Entry[Cue]) age(now wire.Tick) wire.Tick { return wire.Tick(uint16(now) - e.Tick) }

func (e Entry[Cue]) isFresh(now wire.Tick, interval time.Duration) bool {
	return time.Duration(e.age(now))*interval <= MaxAge
}

// Add appends a cue of the server's present tick.
func (l *Log[Cue]) Add(cue Cue, now wire.Tick, interval time.Duration) {
	entries := l.Entries[:l.Count]
	// Entries that move are sent again, so old ones go half of the log at a time.
	if half := len(entries) / 2; len(entries) == capacity {
		entries = slices.Delete(entries, 0, half)
	} else if len(entries) > 0 && !entries[half].isFresh(now, interval) {
		entries = slices.DeleteFunc(entries, func(e Entry[Cue]) bool { return !e.isFresh(now, interval) })
	}
	l.Entries[len(entries)] = Entry[Cue]{cue, uint16(now)}
	l.Count = uint8(len(entries) + 1)
	l.Total++
}

// Since yields the fresh cues that an earlier log lacks, with their ticks. Now is the tick that this log is from.
func (l *Log[Cue]) Since(earlier *Log[Cue], now wire.Tick, interval time.Duration) iter.Seq2[Cue, wire.Tick] {
	return func(yield func(Cue, wire.Tick) bool) {
		added := min(int(l.Total-earlier.Total), int(l.Count))
		for _, e := range l.Entries[int(l.Count)-added : l.Count] {
			if e.isFresh(now, interval) && e.age(now) <= now && !yield(e.Cue, now-e.age(now)) {
				return
			}
		}
	}
}
