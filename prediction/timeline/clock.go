package timeline

import (
	"cmp"
	"time"

	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// Time is a moment on one server: a tick's number times the tick interval, or between two ticks. It can be an argument
// of a call.
type Time time.Duration

// Sub returns the time from an earlier moment to t.
func (t Time) Sub(earlier Time) time.Duration { return time.Duration(t - earlier) }

// Now returns the time of a server's present tick.
func Now(srv *server.Server) Time { return timeOf(srv.Tick(), srv.TickInterval()) }

func timeOf(tick wire.Tick, interval time.Duration) Time { return Time(tick) * Time(interval) }

const (
	// settling is the time in which an error shrinks to about a third.
	settling = 500 * time.Millisecond
	// An estimate that is further behind than leap jumps.
	leap = Time(500 * time.Millisecond)
)

// ClockConfig tunes a [Clock]. The zero value is the default.
type ClockConfig struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	// Delay is how far the view is behind the newest state that could have arrived. It should cover the jitter and two
	// updates. Zero means 100 ms.
	Delay time.Duration
}

// Clock is a client's estimate of the server's time. It changes in Receive, at any frame rate, and never runs backwards
// on one server. It is zero until a server has welcomed the client, and starts again with each new server.
// It has nothing to do with prediction.Clock, which is one predicted actor's own time.
type Clock struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	client *client.Client
	delay  Time
	estimate
}

type estimate struct {
	tick             wire.Tick
	updated, sampled time.Time
	samples          int
	// arriving is the time of the state that would be arriving now. The other two follow it smoothly.
	arriving, now, view Time
}

// NewClock starts a clock. It panics if the delay is negative.
func NewClock(cl *client.Client, config ClockConfig) *Clock {
	if config.Delay < 0 {
		panic("cellcast: timeline.ClockConfig.Delay is negative; leave it zero for the default")
	}
	c := &Clock{client: cl, delay: Time(cmp.Or(config.Delay, 100*time.Millisecond))}
	cl.OnServerChange(func(client.ServerChange) { c.estimate = estimate{} })
	cl.AfterReceive(c.update)
	return c
}

// Now returns the server's present time.
func (c *Clock) Now() Time { return c.now }

// ViewTime returns the time at which a [View] shows other actors. Send it with a shot.
func (c *Clock) ViewTime() Time { return c.view }

func (c *Clock) update() {
	tick, local := c.client.ServerTick(), c.client.Now()
	if tick == 0 && c.samples == 0 {
		return
	}
	heard, transit := timeOf(tick, c.client.TickInterval()), Time(c.client.Stats().Link.RoundTrip/2)
	if c.samples == 0 {
		c.estimate = estimate{tick, local, local, 1, heard, heard + transit, heard - c.delay}
		return
	}
	elapsed := max(local.Sub(c.updated), 0)
	c.updated = local
	c.arriving += Time(elapsed)
	if tick > c.tick {
		c.sample(heard, local.Sub(c.sampled))
		c.tick, c.sampled = tick, local
	}
	c.now = follow(c.now, c.arriving+transit, elapsed)
	c.view = follow(c.view, c.arriving-c.delay, elapsed)
}

// sample averages over the last second or so, and over a few samples when a quiet server sends only keep-alives.
func (c *Clock) sample(heard Time, gap time.Duration) {
	c.samples++
	weight := max(1/float64(c.samples), min(gap.Seconds(), 0.25))
	off := heard - c.arriving
	if off > leap || off < -leap {
		// The server stalled, or the route changed: the past says nothing.
		c.samples, weight = 1, 1
	}
	c.arriving += Time(float64(off) * weight)
}

// follow moves a time on by between nothing and one and a half times what has elapsed, towards a target.
func follow(t, target Time, elapsed time.Duration) Time {
	off := target - t - Time(elapsed)
	if off > leap {
		return target
	}
	step := Time(float64(off) * min(float64(elapsed)/float64(settling), 1))
	return t + Time(elapsed) + min(max(step, -Time(elapsed)), Time(elapsed/2))
}
