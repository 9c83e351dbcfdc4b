package intmap_test

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/internal/intmap"
)

func TestAgreesWithGosMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, keys := range []int32{3, 20, 500} {
		var got intmap.Map[int32]
		want := map[int32]int32{}
		for value := range int32(20000) {
			key := random.Int32N(keys) - keys/2
			if got.Get(key) != want[key] || got.Len() != len(want) {
				t.Fatalf("step %d: key %d has %d of %d, want %d of %d", value, key, got.Get(key), got.Len(), want[key], len(want))
			}
			if random.IntN(2) == 0 {
				got.Set(key, value+1)
				want[key] = value + 1
			} else {
				got.Delete(key)
				delete(want, key)
			}
		}
		require.Equal(t, want, maps.Collect(got.All))
	}
}

func TestSteadyChurnDoesNotAllocate(t *testing.T) {
	var m intmap.Map[uint64]
	key := uint64(100)
	require.Zero(t, testing.AllocsPerRun(1, func() {
		for range 10000 {
			key++
			m.Set(key, 1)
			m.Delete(key - 100)
		}
	}))
}
