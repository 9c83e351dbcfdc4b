package prediction

import (
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/prediction/internal/message"
)

// Resolution is the step of a client's [Clock].
const Resolution = 100 * time.Microsecond

// maxJitter is how early a request may arrive and still run at once, on the assumption that the latency has fallen.
const maxJitter = 100 * time.Millisecond

// Clock is the time in which one predicted actor lives, so that a duration is the same at both ends whatever the
// latency. A client's starts at zero. A server's stays near its own Unix time, and so means the same on another server.
//
// A clock follows real time until a predictor, such as package movement, drives it. Most games never touch one: for the
// server's time at a client, see timeline.Clock.
// An actor gets a new clock whenever its owning player changes, and keeps its clock in a crossing.
type Clock struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	end   *End
	track *track

	driven bool
	// awaitsDriver is set on a driven clock that has come from another server, until a predictor here drives it.
	awaitsDriver bool
	// now is the time while driven. Otherwise the time is offset from the end's.
	now, offset time.Duration

	// reached is the last reading of the client's clock that the server has come to.
	reached time.Duration
	// skew is the server's time less the client's, and latest the time of the last request. heard is set by the first.
	skew, latest time.Duration
	heard        bool
	// progressed is the value of End.listened when reached last grew.
	progressed time.Duration
	// newest is the client's newest reading. calibrated is the last one that was used, and measured the skew that it gave.
	newest, calibrated, measured time.Duration
}

// Clock returns an actor's clock, or nil if it cannot be predicted at present.
func (e *End) Clock(actor ecs.Entity) *Clock {
	if t := e.byActor[actor]; t != nil {
		return &t.clock
	}
	return nil
}

// Now returns an actor's time: that of the open window if it is the actor's, or else of its [Clock].
// For an actor with none it is the end's own time, which is zero before its first Receive.
func (e *End) Now(actor ecs.Entity) time.Duration {
	if e.window != nil && e.window.actor == actor {
		return e.window.time
	}
	if t := e.byActor[actor]; t != nil {
		return t.clock.Now()
	}
	return e.realTime()
}

// realTime starts from Unix time, and never runs backwards, even if the caller's time does.
func (e *End) realTime() time.Duration {
	var now time.Time
	if e.server != nil {
		now = e.server.Now()
	} else {
		now = e.client.Now()
	}
	if !e.read.IsZero() {
		e.time += max(now.Sub(e.read), 0)
	} else if !now.IsZero() {
		e.time = time.Duration(now.UnixNano())
	}
	e.read = now
	return e.time
}

func newClock(e *End, t *track) Clock {
	if e.server != nil {
		return Clock{end: e, track: t, skew: e.realTime()}
	}
	return Clock{end: e, track: t, offset: -e.realTime()}
}

// Now returns the clock's time.
func (c *Clock) Now() time.Duration {
	switch {
	case c.driven:
		return c.now
	case c.end.server != nil:
		return c.end.realTime()
	default:
		return (c.end.realTime() + c.offset).Truncate(Resolution)
	}
}

// Skew returns what to subtract from a time of the server's clock to get the client's. At a client it is zero.
func (c *Clock) Skew() time.Duration {
	if c.driven && c.end.server != nil {
		return c.now - c.reached
	}
	return c.skew
}

// Driven reports whether a predictor drives the clock.
func (c *Clock) Driven() bool { return c.driven && !c.awaitsDriver }

// AwaitsDriver reports whether a predictor drove the clock on the server that its player has just crossed from. The clock
// stands still until the next Send. It goes on from there if a predictor drives it by then, and else follows real time.
func (c *Clock) AwaitsDriver() bool { return c.awaitsDriver }

// Drive has the clock move only by [Clock.Advance], or follow real time again. A driver on a server must keep the
// clock within about 250 ms of real time, whatever the client says.
func (c *Clock) Drive(driven bool) {
	c.now, c.skew, c.awaitsDriver = c.Now(), c.Skew(), false
	c.driven, c.reached, c.offset = driven, c.now-c.skew, c.now-c.end.realTime()
}

// Advance moves a driven clock on. At a client the step must be a multiple of [Resolution].
func (c *Clock) Advance(step time.Duration) { c.now += step }

// Reach says, at a server, that a driven clock has come to a time of the client's, and runs the requests made up to
// then. Their handlers may change anything in the world, which must be unlocked.
func (c *Clock) Reach(clientTime time.Duration) {
	if clientTime > c.reached {
		c.progressed = c.end.listened
	}
	c.reached = clientTime
	c.end.runRequests(c.track)
}

// Replay runs a function with a driven clock set back to an earlier time.
func (c *Clock) Replay(at time.Duration, step func()) {
	present := c.now
	defer func() { c.now = present }()
	c.now = at
	step()
}

// calibrate corrects the skew when two readings in a row agree that it is wrong. One alone may have been held up.
func (c *Clock) calibrate() {
	if c.driven || c.newest == c.calibrated {
		return
	}
	previous := c.measured
	c.calibrated, c.measured = c.newest, c.Now()-c.newest
	skew := min(previous, c.measured)
	if (c.measured-previous).Abs() <= maxJitter && (skew < c.skew-maxJitter || skew > c.skew+message.MaxLead) {
		c.skew = skew
	}
}

// isEarly reports whether the server has yet to come to a time of the client's. With a clock that is not driven, that
// happens when a tick is given a time from before a stall, as a [time.Ticker] gives.
func (c *Clock) isEarly(at time.Duration, held bool) bool {
	switch {
	case c.driven:
		return at > c.reached
	case held:
		return at+c.skew > c.Now()
	default:
		return c.heard && at+c.skew > c.Now()+maxJitter
	}
}

// requestTime returns the time at which the server judges a request that the client dates at.
func (c *Clock) requestTime(at time.Duration, isPaced bool) time.Duration {
	now := c.Now()
	if isPaced {
		// The server has made this request wait, which must not be taken for latency.
		c.latest, c.skew = now, min(c.skew, now-at)
		return now
	}
	if c.driven {
		// Requests whose moves a stall has lost keep their distance from each other.
		c.latest = max(now-min(max(c.reached-at, 0), c.end.tick.Delay()), min(c.latest, now))
		return c.latest
	}
	// The skew settles on that of the quickest request, so that the others are judged as if they had been as quick.
	judged := now
	if c.heard || c.end.tick.Recovering() {
		judged = min(max(at+c.skew, now-message.MaxLead-c.end.tick.Delay(), c.latest), now)
	}
	c.heard, c.latest, c.skew = true, judged, judged-at
	return judged
}
