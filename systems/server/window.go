package server

import (
	"math"

	"github.com/cellcast/cellcast/internal/layout"
)

// window sizes the epochs, and so how far back a shared record reaches. A short reach makes records small, and a
// connection that lags beyond it gets records of its own, which cost more time and bytes.
type window struct {
	// epochTicks is the length of an epoch, and elapsedTicks how much of the present one has passed.
	epochTicks, elapsedTicks int
}

const (
	maxEpochTicks = 16
	// The window is sized this often, to serve this share of the connections.
	windowResizeTicks = 16
	windowShare       = 0.95
	// A connection with more loss than this needs a tick more, to repair it from the shared record.
	lossyShare = 0.01
)

// nextEpoch returns the epoch of the tick after this one.
func (s *Server) nextEpoch() layout.Epoch {
	if s.frame.Tick%windowResizeTicks == 0 {
		s.resizeWindow()
	}
	if s.elapsedTicks++; s.elapsedTicks < s.epochTicks {
		return s.store.Epoch
	}
	s.elapsedTicks = 0
	return s.store.Epoch + 1
}

func (s *Server) resizeWindow() {
	var wanting [maxEpochTicks + 1]int
	total := 0
	for _, c := range s.conns {
		if c == nil || c.phase != playing {
			continue
		}
		// The lowest priorities wait about twice as long as the average.
		const rounding = 0.25
		lag := math.Ceil(float64(c.link.RoundTrip())/float64(s.interval) + 2*float64(c.view.BacklogTicks()) - rounding)
		if c.link.Loss() > lossyShare {
			lag++
		}
		// With a tick to spare, the baseline must fall in the whole epochs before the present one.
		wanting[int(min(maxEpochTicks, math.Ceil(lag/(layout.WindowEpochs-1))))]++
		total++
	}
	served := 0
	for ticks, count := range wanting {
		if served += count; float64(served) >= windowShare*float64(total) {
			s.epochTicks, s.store.WideWindow = ticks, ticks*layout.WindowEpochs > maxEpochTicks
			return
		}
	}
}
