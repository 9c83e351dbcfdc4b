package bench_test

import (
	"hash/crc32"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/bench/workload"
	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// The simulation must be the one that other engines are measured on.
func TestSimulationMatchesItsChecksums(t *testing.T) {
	for name, want := range map[string]struct {
		random      workload.Random
		health, xCm int64
	}{
		"room":   {4232904352, 50000, 241971},
		"royale": {3345821382, 43532862, 10005422529},
		"zone":   {1214169188, 43557327, 10000330500},
		"world":  {1521467941, 435287779, 316453333380},
		"crowd":  {3757215403, 873736, 5012636},
	} {
		if testing.Short() && name == "world" {
			continue
		}
		simulation := workload.NewSimulation(workload.Named(name))
		for range 60 {
			simulation.Step()
		}
		var health, xCm int64
		for i := range simulation.Actors {
			health += int64(simulation.Health[i])
			xCm += int64(math.Round(simulation.X[i] * 100))
		}
		assert.Equal(t, want.random, simulation.Random, name)
		assert.Equal(t, want.health, health, name)
		assert.InDelta(t, want.xCm, xCm, 2, name)
	}
}

func measure(t *testing.T, scenario workload.Scenario, ticks int, watch func(*workload.Run)) *meter {
	t.Helper()
	if testing.Short() {
		t.Skip("a full scenario is too slow for a short run")
	}
	run, err := workload.Start(scenario, server.Config{})
	require.NoError(t, err)
	watch(run)
	m := newMeter(run)
	for range ticks {
		m.tick()
	}
	run.Around = nil
	return m
}

// PROP-4, REL-3: the zone stays within its bytes, allocations and heap, and real clients end with the right actors.
func TestZoneKeepsItsBudgets(t *testing.T) {
	for name, mostBytes := range map[string]float64{"zone": 4700, "zone-lossy": 7000} {
		m := measure(t, workload.Named(name), 100, func(*workload.Run) {})
		assert.LessOrEqual(t, m.bytesPerConnectionSecond(), mostBytes, name)
		// A thousand connections' lists still reach a new peak now and then.
		assert.Less(t, m.allocations, uint64(len(m.ticks)), name)
		require.NoError(t, m.run.Verify(), name)
		assert.LessOrEqual(t, serverHeap(t, m.run), 77.0, name)
	}
}

// PRI-1, PRI-2: in a crowd each connection keeps to its budget, and no actor waits more than a second.
func TestCrowdKeepsItsBudgetAndStarvesNobody(t *testing.T) {
	crowd := workload.Named("crowd")
	crowd.Connections = 100
	var shares *fairness
	m := measure(t, crowd, 150, func(run *workload.Run) { shares = watchFairness(run) })
	shares.stop()
	assert.LessOrEqual(t, m.run.LargestTick, crowd.Budget)
	assert.LessOrEqual(t, int(shares.longestWait), workload.TickRate)
	assert.GreaterOrEqual(t, shares.updates, 220*shares.packets)
	require.NoError(t, m.run.Verify())
}

// The run is large enough for every stage to be shared out, and has records both short and long.
func TestWorkersSendTheSameBytesUnderLoad(t *testing.T) {
	busy := workload.Scenario{
		Actors: 10_000, Connections: 160, Side: 1800, MoverPercent: 25,
		Mixed: true, Large: true, Lossy: true, SpeedFactor: 10, ChurnFactor: 100,
	}
	checksums := func(workers int) map[wire.ConnID]uint32 {
		run, err := workload.New(busy, server.Config{Workers: workers, Random: rand.NewChaCha8([32]byte{})})
		require.NoError(t, err)
		defer func() { require.NoError(t, run.Server.Close()) }()
		sums := map[wire.ConnID]uint32{}
		run.OnPacket = func(packet wire.Event) {
			sums[packet.Conn] = crc32.Update(sums[packet.Conn], crc32.IEEETable, packet.Data)
		}
		_, err = run.Join()
		require.NoError(t, err)
		run.WarmUp()
		require.NoError(t, run.Verify())
		return sums
	}
	require.Equal(t, checksums(1), checksums(3))
}

func TestTheDecoderCheckCatchesAWrongClient(t *testing.T) {
	small := workload.Scenario{Actors: 2000, Connections: 8, Side: 800, MoverPercent: 25, Mixed: true}
	run, err := workload.Start(small, server.Config{})
	require.NoError(t, err)
	require.NoError(t, run.Verify())

	world := run.Clients[0].World()
	transforms := ecs.NewMap[workload.Transform](world)
	e := ecs.Entities(world, transforms.ID())[0]
	transforms.Get(e).Z += 0.01
	require.ErrorContains(t, run.Verify(), ", not ")
	world.RemoveEntity(e)
	require.ErrorContains(t, run.Verify(), "lacks actor")
}
