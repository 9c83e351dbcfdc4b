package relevancy

import (
	"slices"

	"github.com/cellcast/cellcast/internal/protocol"
)

// change is an actor that has entered or left a connection, of which the observer has yet to hear. Changes wait for
// [Graph.Tell], so that workers can make them.
type change struct {
	pair
	// holding is the edge of a pair that has entered, or zero. One that has left has only its slot and ending.
	holding, slot int32
	ending        protocol.Ending
}

// noteChange lists a change with the share that has its connection.
func (g *Graph) noteChange(c change) {
	const neighbours = 16
	l := &g.lanes[int(c.conn)/neighbours%len(g.lanes)]
	l.changes = append(l.changes, c)
	g.changes++
}

// Tell hands the observer the changes so far.
func (g *Graph) Tell() {
	if g.changes > 0 {
		g.pool.RunSized(g.tellJob, g.changes)
		g.changes = 0
	}
}

// noSlot is the slot of a pair that has entered, until the observer has been told.
const noSlot = -1

// slotOf returns a holding's slot. Only a hook of the game's can make one needed before its time.
func (g *Graph) slotOf(held int32) int32 {
	if g.holdings.at(held).slot == noSlot {
		g.Tell()
	}
	return g.holdings.at(held).slot
}

// tellShare tells the observer of the changes to some connections.
func (g *Graph) tellShare(worker, share int) {
	const batch = 16
	l := &g.lanes[share]
	for changes := range slices.Chunk(l.changes, batch) {
		for step := range ExpectSteps {
			for _, c := range changes {
				g.observer.Expect(step, c.conn, c.actor, c.slot)
			}
		}
		for _, c := range changes {
			if c.holding == 0 {
				g.observer.Leave(worker, c.conn, c.slot, c.ending)
			} else {
				holding := g.holdings.at(c.holding)
				holding.slot = g.observer.Enter(c.conn, c.actor, holding.audience)
			}
		}
	}
	l.changes = l.changes[:0]
}
