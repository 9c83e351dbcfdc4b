package server

import "github.com/cellcast/cellcast/wire"

// Neighbours share their ticks by following whichever is ahead. A server that has dropped ticks, or started later, skips to the
// newest tick that it has heard of. That tick has already ended, so skipping never puts a server ahead of the one it follows.

// tickLag has how many ticks the server was behind its neighbours in its last few Receives, the latest first.
type tickLag [3]wire.Tick

// keepInStep needs this tick's frames read.
func (t *borderTable) keepInStep() {
	var behind wire.Tick
	for _, b := range t.open {
		if b.in.isHeard && b.in.tick > t.tick {
			behind = max(behind, b.in.tick-t.tick)
		}
	}
	t.lag = tickLag{behind, t.lag[0], t.lag[1]}
	// A game loop that is making up for a stall gets there by itself, and would overshoot after a skip.
	isCatchingUp := behind < t.lag[2]
	least := min(behind, t.lag[1], t.lag[2])
	if least > 0 && !isCatchingUp {
		t.skipTo(t.tick + least)
		t.lag = tickLag{}
	}
}
