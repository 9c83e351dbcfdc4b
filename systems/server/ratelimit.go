package server

import "time"

func (s *Server) withinRate(c *conn, index int) bool {
	if c.limits == nil {
		c.limits = make([]limiter, len(s.schema.Calls()))
	}
	call := s.schema.Calls()[index]
	return c.limits[index].allow(s.clock.Elapsed, call.Rate, call.Burst)
}

// limiter is a leaky bucket, which starts empty.
type limiter struct {
	level     float64
	drainedAt time.Duration
}

func (l *limiter) allow(now time.Duration, perSecond float64, burst int) bool {
	// An interval is rounded to nanoseconds, which must not refuse a caller that keeps the rate exactly.
	const rounding = 1e-3
	l.level, l.drainedAt = max(0, l.level-perSecond*(now-l.drainedAt).Seconds()), now
	if l.level+1 > float64(burst)+rounding {
		return false
	}
	l.level++
	return true
}
