package ability

import (
	"slices"
	"time"
)

// The owner lives a round trip ahead of the state that it receives, so an effect that the server imposes has lost that
// much of its time when it arrives. Its modifiers and tags must end on time all the same, or the owner would mispredict.
// Its cue need not, and hooks hear of it even if it is already over.

// arrival is what the owner knows of how one of the received effects came.
type arrival struct {
	effect int
	// start is on the server's clock, and tells one application from the next. at is on the owner's.
	start, at time.Duration
	// isImposed is set if the owner did not predict it, and isNew until hooks have been told of it.
	isImposed, isNew bool
}

// noteArrivals compares the server's new set with the last, and with what was predicted on top of that.
func (f *predictedSet) noteArrivals(next *set, now time.Duration) {
	f.arrivals = slices.DeleteFunc(f.arrivals, func(a arrival) bool {
		held := next.effect(a.effect)
		return held == nil || held.Span.Start != a.start
	})
	for _, held := range next.effects() {
		number := int(held.Effect)
		if held.isCooldown() || slices.ContainsFunc(f.arrivals, func(a arrival) bool { return a.effect == number }) {
			continue
		}
		shown, received := f.at(now).effect(number), f.received.effect(number)
		isPredicted := shown != nil && (received == nil || shown.Span != received.Span)
		f.arrivals = append(f.arrivals, arrival{number, held.Span.Start, now, !isPredicted, true})
	}
}

// nextReport returns what the owner's hooks are to be told now.
func (f *predictedSet) nextReport(r *Rules, now time.Duration) outward {
	state := f.at(now)
	var cues bits
	for i, a := range f.arrivals {
		f.arrivals[i].isNew = false
		held := state.effect(a.effect)
		if !a.isImposed || held == nil || now-a.at >= held.Span.Length {
			continue
		}
		cues.include(&r.effectRules[a.effect].cues)
		if a.isNew && held.Span.left(now) <= 0 {
			revived := *state
			revived.effect(a.effect).Span.Start = now
			state = &revived
		}
	}
	o := state.outward(r, now)
	o.Cues.include(&cues)
	return o
}
