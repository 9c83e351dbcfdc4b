package players_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire/simnet"
)

// TIME-5: a tick is not complete while its large record waits behind repeats of calls that the client already has.
func TestAnUnsentRecordLeavesItsTickIncomplete(t *testing.T) {
	for delay := range 60 {
		g := newGallery(t, server.Config{})
		counter := g.Spawn(mural{})
		g.Settle()
		// A server that hears nothing sends one packet a tick.
		g.client.Link.SetConditions(simnet.Conditions{Cut: true}, simnet.Conditions{})
		require.NoError(t, server.Call(g.client.ServerPlayer, tell, note{Data: make([]byte, 8000)}))
		for n := range 30 + delay {
			set(g.World, counter, mural{Version: int32(n)})
			g.Step()
		}
		paint := make([]byte, 600)
		_, _ = rand.NewChaCha8([32]byte{}).Read(paint)
		set(g.World, g.wall, mural{1, paint})
		repainted := g.Server.Tick()
		g.Step()
		for n := range int32(10) {
			set(g.World, counter, mural{Version: n})
			g.Step()
			if _, last := g.client.CompleteTicks(); last >= repainted {
				require.EqualValues(t, 1, simtest.Seen[mural](g.client, g.wall).Version, "a change after %d ticks", delay)
			}
		}
	}
}
