package simulation_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/bunch"
	"github.com/cellcast/cellcast/wire/simnet"
)

// lingering is a transport whose connections outlast its server, so that the last datagrams can still be flushed.
type lingering struct{ wire.Transport }

func (lingering) Disconnect(time.Time, wire.ConnID) {}

func (lingering) Close() error { return nil }

// CONN-12: a server that closes in the middle of any game delivers the calls whose packets were lost.
func TestACloseEndsAnyGame(t *testing.T) {
	for seed := range uint64(10) {
		g := newGame(seed)
		g.timeout, g.restlessness, g.upheaval, g.storminess, g.hasBursts, g.isFragile = 0, 0, 0, 0, false, false
		g.byteRate, g.longestText, g.deedsPerTick = 0, 300, 8
		g.startServer(1)
		g.addMachine()
		m := g.machines[0]
		for g.tick < 60 || !m.Player().InPlay() {
			g.step()
		}
		m.changeAt = g.tick + 10
		m.link.SetConditions(simnet.Conditions{}, simnet.Conditions{Cut: true})
		for range 5 {
			g.step()
		}
		m.link.SetConditions(simnet.Conditions{}, simnet.Conditions{})
		m.toDrop = 0
		session := m.session
		var owed []*delivery
		for _, c := range g.calls {
			if d := c.deliveryTo(session); d != nil && !c.toServer && d.isOwed() {
				owed = append(owed, d)
			}
		}
		g.transport.Transport = lingering{g.transport.Transport}
		// The model expects ErrShutdown only of a draining server. With no tick to follow, this does nothing else.
		g.server.Drain(server.DrainConfig{})
		shut(g.server)
		g.transport.flush(g.net.Now())
		g.net.Advance(time.Second)
		m.receive(m.clock)
		if m.err == nil {
			m.receive(m.clock.Add(bunch.StragglerWait))
		}
		require.True(t, errors.Is(m.err, wire.ErrShutdown) || errors.Is(m.err, wire.ErrKicked), "seed %d: %v", seed, m.err)
		for _, d := range owed {
			require.True(t, d.ran, "seed %d: %v has not run", seed, d.call)
		}
		shut(m)
	}
}
