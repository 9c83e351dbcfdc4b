package cluster_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/cluster"
	"github.com/cellcast/cellcast/wire"
)

// takenUntilBusy returns how often something succeeds before it gives ErrBusy.
func takenUntilBusy(t *testing.T, try func(n int) error) (taken int) {
	for ; taken <= 1<<16; taken++ {
		err := try(taken)
		if err != nil {
			require.ErrorIs(t, err, cluster.ErrBusy)
			break
		}
	}
	return taken
}

// GHOST-11: a herd crosses 1,024 actors at a time, and none is left behind.
func TestCrossingsUnderWayAreBounded(t *testing.T) {
	w := newWorld(t, 1)
	west, east := w.start("west", inRegion(square(-1, 0))), w.start("east", inRegion(square(0, 0)))
	w.awaitNeighbours(west, "east")
	w.awaitNeighbours(east, "west")
	var herd []wire.NetID
	for range 1100 {
		herd = append(herd, west.server.ID(ecs.NewWith(west.world, rep.Actor{}, Position{20, 5})))
	}
	var underWay int
	w.until("the herd has set out", func() bool {
		for _, id := range herd {
			if errors.Is(west.HandoffActor(west.server.Entity(id), "nowhere"), cluster.ErrBusy) {
				underWay++
			}
		}
		return underWay > 0
	})
	require.Equal(t, 1024, underWay)
	w.until("all have crossed", func() bool {
		return !slices.ContainsFunc(herd, func(id wire.NetID) bool { return !east.isAuthorityOf(id) })
	})
}

// ACROSS-3: a zone has 4,096 calls to one entity without a result, and 65,536 in all. Those that it took all run.
func TestCallsWithNoResultAreBounded(t *testing.T) {
	w := newWorld(t, 1)
	a := w.takeGifts(w.start("a", third("a")))
	var crates []ecs.Entity
	var done int
	for i := range 17 {
		crates = append(crates, ecs.NewWith(a.world, rep.Actor{}, Position{X: -500}, Coins{}))
		taken := takenUntilBusy(t, func(n int) error {
			return cluster.SendToActor(a.Zone, give, crates[i], gift{Number: int64(n)}, func(err error) {
				require.NoError(t, err)
				done++
			})
		})
		require.Equal(t, min(4096, 1<<16-4096*i), taken)
	}
	w.until("all have run", func() bool { return done == 1<<16 })
	require.NoError(t, w.result(a, crates[16], gift{}, func() {}))
}

// CLUSTER-1: a player has 1,024 awaited checkpoints, and each gets its result.
func TestAwaitedCheckpointsAreBounded(t *testing.T) {
	w := newWorld(t, 1)
	a := w.start("a", setup{})
	w.join(7, a)
	var done int
	require.Equal(t, 1024, takenUntilBusy(t, func(int) error {
		return a.Checkpoint(a.Player(7), func(err error) {
			require.NoError(t, err)
			done++
		})
	}))
	w.until("all are stored", func() bool { return done == 1024 })
	require.NoError(t, w.checkpoint(a, 7))
}
