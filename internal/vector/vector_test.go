package vector_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/internal/vector"
)

func TestGatherBitsPicksEachIndexedBit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for words := 1; words < 100; words++ {
		set := make([]uint64, words)
		for i := range set {
			set[i] = random.Uint64()
		}
		var indices [64]int32
		var want uint64
		for i := range indices {
			indices[i] = random.Int32N(int32(64 * words))
			want |= set[indices[i]/64] >> (indices[i] % 64) & 1 << i
		}
		require.Equal(t, want, vector.GatherBits(set, &indices))
	}
}

func TestDifferingRowsSeesEveryByte(t *testing.T) {
	for size := 16; size <= 100; size++ {
		for _, rows := range []int{1, 7, 64} {
			live, shadow := make([]byte, size*rows), make([]byte, size*rows)
			require.Zero(t, vector.DifferingRows(live, shadow, size))
			for at := range live {
				if live[at] = 1; vector.DifferingRows(live, shadow, size) != 1<<(at/size) {
					t.Fatalf("byte %d of %d rows of %d bytes", at, rows, size)
				}
				live[at] = 0
			}
		}
	}
}
