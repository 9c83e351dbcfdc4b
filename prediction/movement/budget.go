package movement

import "time"

// budget keeps a pawn's time close to real time, from both sides: a client can neither hurry nor linger.
type budget struct {
	// limit is the most credit that can be saved up.
	limit time.Duration
	// credit is the move time that may be run now.
	credit time.Duration
	// lag is all the real time that has not been run, including what was too much to save. It starts at the limit.
	lag time.Duration
	// silence is the time since the client's last move.
	silence time.Duration
}

// newBudget starts silent, so that the server moves a pawn until its client does.
func newBudget(limit time.Duration) budget { return budget{limit, limit, limit, limit} }

func (b *budget) earn(elapsed time.Duration) {
	b.credit = min(b.credit+elapsed, b.limit)
	b.lag += elapsed
	b.silence += elapsed
}

func (b *budget) spend(length time.Duration) bool {
	if length > b.credit {
		return false
	}
	b.credit -= length
	b.lag -= length
	return true
}

// overdue returns how long the server should step the pawn itself, and how much time should then pass with no step,
// which is what the credit cannot cover, as after a stall of the server. Half of the credit is left for the client's return.
func (b *budget) overdue() (step, skip time.Duration) {
	// A client that is merely late may yet make up its lag; one that has just been heard from is running slow.
	slow := b.silence == 0 && b.lag > 2*b.limit
	if b.silence < b.limit && !slow {
		return 0, 0
	}
	step = max(min(b.lag-b.limit, b.credit-b.limit/2), 0)
	if b.spend(step); b.lag > 2*b.limit {
		skip = b.lag - b.limit
		b.lag = b.limit
	}
	return step, skip
}
