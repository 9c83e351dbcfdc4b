package relevancy

import (
	"slices"

	"github.com/cellcast/cellcast/internal/protocol"
)

// change is an actor that has entered or left a connection, of which the observer has yet to hear. No pair does both in
// one update: entering only widens the radius that keeps a pair, and leaving only narrows it.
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
	g.pool.RunSized(g.tellJob, g.changes)
	g.changes = 0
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
