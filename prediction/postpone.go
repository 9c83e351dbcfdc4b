package prediction

import (
	"time"

	"github.com/cellcast/cellcast/prediction/internal/message"
)

// An outage delivers requests together that were made apart. Running them together would let a cheat hold its shots back
// and fire them at once, and rejecting them would punish an honest player. So a request that is only too soon after the
// others waits, for at most as long as gives it the distance from them at which it was made.

const (
	// latenessMemory covers the time that a client takes to learn how late its requests ran.
	latenessMemory = 2 * time.Second
	// maxPostponement is the longest that a request is tried again after it has arrived.
	maxPostponement = 30 * time.Second
)

// lateness remembers how far an actor has lately been behind its client's clock, for one to two latenessMemory.
type lateness struct {
	recent, earlier skewRange
	// since is the value of End.listened at which recent began.
	since time.Duration
}

// skewRange sums up a series of skews, each a time of the server's less the client's time that it stood for.
type skewRange struct {
	lowest, highest time.Duration
	// rise is the most that the skew has grown. An outage makes it grow, and a fast clock does not.
	rise time.Duration
}

func (l *lateness) note(skew time.Duration) {
	r := &l.recent
	r.lowest, r.highest = min(r.lowest, skew), max(r.highest, skew)
	r.rise = max(r.rise, skew-min(r.lowest, l.earlier.lowest))
}

// followSkew runs in each tick. Nothing is forgotten while requests wait.
func (t *track) followSkew(listened time.Duration) {
	l, skew := &t.lateness, t.clock.Skew()
	fresh := skewRange{lowest: skew, highest: skew}
	if *l == (lateness{}) {
		*l = lateness{fresh, fresh, listened}
	} else if listened-l.since >= latenessMemory && !t.isPacing {
		*l = lateness{fresh, l.recent, listened}
	}
	l.note(skew)
}

// Postpone is for a server's handler that is about to return an error only because the request is too soon after
// another, as within a cooldown. It reports whether an outage has brought the two closer than the client made them. If
// so, the error does not reject the key: the handler runs again in later ticks, and the actor's other requests wait.
//
// Call it before the handler changes anything. It reports false at a client, and in a nested window.
func (w *Window) Postpone() bool {
	if !w.requested || !w.open {
		return false
	}
	r, l := w.track.queue[0], &w.track.lateness
	due := r.madeAt() + max(l.recent.highest, l.earlier.highest)
	if !w.track.clock.driven {
		due += maxJitter
	}
	patience := min(max(l.recent.rise, l.earlier.rise)+message.MaxLead, maxPostponement)
	w.isPostponed = w.time < due && w.end.listened-r.arrived < patience
	return w.isPostponed
}
