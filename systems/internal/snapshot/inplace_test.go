package snapshot

import (
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// bankerID is that of an actor which every zone of these tests has.
const bankerID wire.NetID = 9<<32 | 1

// asZone gives a build a region, and the banker.
func (b build) asZone(idSpace uint32) build {
	require.NoError(b.tb, b.server.SetIDSpace(idSpace))
	require.NoError(b.tb, b.server.SetRegion(server.RegionConfig{Region: server.Region{MaxX: 100, MaxY: 100}}))
	require.NoError(b.tb, b.server.SetID(ecs.NewWith(b.world, rep.Actor{}), bankerID))
	return b
}

func (b build) saveWithIDs(root ecs.Entity) []byte {
	b.IndexOwners()
	state, err := b.CaptureWithIDs(b.Gather(root, ecs.Entity{}), nil, math.MaxInt)
	require.NoError(b.tb, err)
	return state
}

// errand is an extra.
type errand struct {
	To    ecs.Entity
	Steps int
}

// sampleAnnex returns a household with an errand, as a crossing stored it. Never regenerate it.
func sampleAnnex(tb testing.TB) []byte {
	state, err := os.ReadFile("testdata/annex-v1.bin")
	require.NoError(tb, err)
	return state
}

// RECORD-8: a crossing's stored snapshot opens with its annex.
func TestSampleAnnexOpens(t *testing.T) {
	b := newerBuild(t).asZone(2)
	errands := ecs.NewMap[errand](b.world)
	arrived, err := b.RestoreInPlace(sampleAnnex(t), nil)
	require.NoError(t, err)
	require.Equal(t, &errand{b.server.Entity(bankerID), 12}, errands.Get(arrived[0]))
}

// A crossing's snapshot, with its outside ids and its annex, is refused and makes no actor, or opens as something that can cross again.
func FuzzRestoreInPlace(f *testing.F) {
	source := newerBuild(f).asZone(1)
	root := source.household()
	ecs.NewMap[purse](source.world).Get(root).Banker = source.server.Entity(bankerID)
	ecs.NewMap[rep.Actor](source.world).Get(root).Instigator = ecs.NewWith(source.world, rep.Actor{})
	f.Add(source.saveWithIDs(root))
	f.Add(sampleSnapshot(f))
	f.Add(sampleAnnex(f))
	f.Fuzz(func(t *testing.T, state []byte) {
		b := olderBuild(t).asZone(2)
		banker := b.server.Entity(bankerID)
		ecs.ComponentID[errand](b.world)
		arrived, err := b.RestoreInPlace(state, nil)
		require.Equal(t, banker, b.server.Entity(bankerID))
		if err != nil {
			require.Equal(t, []ecs.Entity{banker}, ecs.Entities(b.world, ecs.ComponentID[rep.Actor](b.world)))
			require.Empty(t, b.unknowns.list)
			return
		}
		b.tick()
		_, err = olderBuild(t).asZone(3).RestoreInPlace(b.saveWithIDs(arrived[0]), nil)
		require.NoError(t, err)
	})
}
