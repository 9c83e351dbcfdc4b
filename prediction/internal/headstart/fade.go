package headstart

import (
	"math"
	"reflect"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/wire"
)

const (
	// A head start is lost over fadeFactor times its own length, so the actor keeps most of its speed.
	fadeFactor = 4
	// longestFade ends a head start in numbers that the server hardly moves.
	longestFade = 4 * time.Second
	// maxFadeStep is the most time that one step of a fade counts for.
	maxFadeStep = 100 * time.Millisecond

	// An actor is at rest once it has not moved in restAfter of complete ticks, or in quietAfter of any that were heard of.
	restAfter, quietAfter = 250 * time.Millisecond, 3 * time.Second
	// keepAlive is the longest gap between the ticks that are heard of, unless packets are lost.
	keepAlive = time.Second
)

// lead is a head start over one series of values: the world's, or a view's.
type lead struct {
	gaps []gap
	// left is the share of it that remains, as of a time.
	left float64
	at   time.Duration
	// waits is set if each move is taken out of it in full, so that the actor stands still.
	waits bool
}

// gap is the whole head start in one field, whose last value without it was bare.
type gap struct {
	index       int
	ahead, bare float64
	// hasMoved is whether that value differed from the one before.
	hasMoved bool
}

// follow takes in new bare values, and returns how far they are from the last.
func (l *lead) follow(fields []reflect.Value) (moved float64) {
	for i := range l.gaps {
		g := &l.gaps[i]
		value := fields[g.index].Float()
		moved, g.hasMoved, g.bare = math.Hypot(moved, value-g.bare), value != g.bare, value
	}
	return moved
}

// fade takes a share of a move out of the head start, since anything more would be a step back. Only an actor at rest
// loses it with time, in proportion to how long it took to gain.
func (l *lead) fade(moved float64, isResting bool, now, gainedIn time.Duration) {
	step := float64(min(now-l.at, maxFadeStep))
	l.at = now
	var lost, length, movedLength float64
	if moved > 0 {
		for _, g := range l.gaps {
			length = math.Hypot(length, g.ahead)
			if g.hasMoved {
				movedLength = math.Hypot(movedLength, g.ahead)
			}
		}
		lost = max(moved/(fadeFactor*length), min(step/float64(longestFade), moved/(2*movedLength)))
		if l.waits {
			lost = moved / length
		}
	} else if isResting {
		lost = step / float64(min(fadeFactor*gainedIn, longestFade))
	}
	if lost < l.left {
		l.left -= lost
	} else {
		l.left = 0
	}
}

func (l *lead) addTo(fields []reflect.Value) {
	for _, g := range l.gaps {
		fields[g.index].SetFloat(g.bare + float64(g.ahead*l.left))
	}
}

// rest tells an actor that has stopped from one whose updates are held up by a stall, an outage or an update rate.
type rest struct {
	isKnown bool
	// heard is the server's newest tick, and movedAt what that was at the actor's last move.
	heard, movedAt wire.Tick
	// quiet is how long the server has been heard from since.
	quiet time.Duration
}

func (r *rest) watch(cl *client.Client, actor ecs.Entity, hasMoved bool) {
	tick, interval := cl.ServerTick(), cl.TickInterval()
	if hasMoved || r.heard == 0 || tick < r.heard {
		*r = rest{isKnown: tick == 0, heard: tick, movedAt: tick}
		return
	}
	r.quiet += min(time.Duration(tick-r.heard)*interval, keepAlive)
	r.heard = tick
	first, last := cl.CompleteTicks()
	still := (time.Duration(last) - time.Duration(max(first, r.movedAt))) * interval
	period := time.Duration(cl.UpdatePeriod(actor)) * interval
	// Complete ticks say nothing of a removal, which takes a round trip to repair each time that it is lost.
	repair := 2 * cl.Stats().Link.RoundTrip
	r.isKnown = r.isKnown || still >= period+restAfter && r.quiet >= period+restAfter+repair || r.quiet >= period+quietAfter
}
