package link

import (
	"math"
	"time"
)

// MinRate is the lowest byte rate. Below it, repaying one full packet would look like silence.
const MinRate = 1000

// budget is a token bucket that holds one send's allowance, and can go into debt by one packet.
type budget struct {
	// rate is in bytes a second, and zero for no limit.
	rate       float64
	credit     float64
	refilledAt time.Duration
	congestion congestion
}

func (b *budget) init(now time.Duration) {
	*b = budget{refilledAt: now, credit: math.Inf(1)}
	b.congestion.periodStart = now
}

// SetRate limits the link to a number of bytes a second. Zero lifts the limit.
func (l *Link) SetRate(bytesPerSecond int) { l.budget.rate = float64(bytesPerSecond) }

func (b *budget) currentRate() float64 {
	if b.rate == 0 || b.congestion.rate != 0 && b.congestion.rate < b.rate {
		return b.congestion.rate
	}
	return b.rate
}

func (b *budget) refill(now, interval time.Duration) {
	if rate := b.currentRate(); rate == 0 {
		b.credit = math.Inf(1)
	} else {
		// An interval is rounded to nanoseconds, which must not cost a byte of a round allowance.
		const rounding = 1e-3
		b.credit = min(b.credit+rate*(now-b.refilledAt).Seconds(), rate*interval.Seconds()) + rounding
	}
	b.refilledAt = now
}

// congestion lowers the rate while packets are lost and the round trip is well above its least: a queue is full
// somewhere. Loss alone is taken for a bad radio link, which sending less would not help.
type congestion struct {
	// rate is zero while nothing is held back.
	rate            float64
	periodStart     time.Duration
	delivered, lost int
	// The least round trip is kept over two spans, so that a longer route is in time taken as normal.
	least      [2]time.Duration
	leastSince time.Duration
	strikes    int
	// peak is the longest round trip of the present run of strikes.
	peak time.Duration
}

const (
	congestionPeriod = 250 * time.Millisecond
	leastSpan        = 30 * time.Second
	// A queue counts as growing once it adds this, or half the least round trip if that is more.
	queueDelay    = 80 * time.Millisecond
	congestedLoss = 0.03
	backOff       = 0.75
	recovery      = 1.1
	// If this many periods of sending less have not shortened the round trip, the delay is not a queue of ours.
	patience = 4
	// A limit this many times above the traffic limits nothing.
	idleHeadroom = 4
)

func (c *congestion) count(size int, delivered bool) {
	if delivered {
		c.delivered += size
	} else {
		c.lost += size
	}
}

func (c *congestion) update(now, roundTrip time.Duration) {
	elapsed := now - c.periodStart
	if elapsed < max(congestionPeriod, roundTrip) {
		return
	}
	if now-c.leastSince > leastSpan || c.least[0] == 0 {
		c.least, c.leastSince = [2]time.Duration{roundTrip + 1, c.least[0]}, now
	}
	c.least[0] = min(c.least[0], roundTrip+1)
	least := c.least[0]
	if c.least[1] != 0 {
		least = min(least, c.least[1])
	}

	queued := roundTrip > least+max(queueDelay, least/2)
	lossy := float64(c.lost) > congestedLoss*float64(c.delivered+c.lost)
	throughput := float64(c.delivered) / elapsed.Seconds()
	if c.peak = max(c.peak, roundTrip); c.strikes == 0 {
		c.peak = roundTrip
	}
	switch {
	case queued && c.strikes > patience && roundTrip > c.peak-c.peak/10:
		c.least, c.leastSince, c.strikes, c.rate = [2]time.Duration{roundTrip + 1}, now, 0, 0
	case queued && lossy && c.delivered > 0:
		if c.strikes++; c.strikes > 1 {
			c.rate = max(2*MinRate, throughput*backOff)
		}
	case !queued:
		c.strikes = 0
		if c.rate *= recovery; c.rate > idleHeadroom*throughput {
			c.rate = 0
		}
	}
	c.periodStart, c.delivered, c.lost = now, 0, 0
}
