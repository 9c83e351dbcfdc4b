package workers_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/internal/workers"
)

func TestSharesJoinInOrderWhateverTheWorkers(t *testing.T) {
	for _, count := range []int{1, 2, 3, 40} {
		pool := workers.New(count)
		var items []int
		for run := range 300 {
			// Neither is guarded, so the race detector sees two goroutines with one worker's or share's number.
			byShare, byWorker := make([][]int, pool.Shares()), make([]int, pool.Workers())
			items = append(items, run)
			pool.RunSized(func(worker, share int) {
				byShare[share] = append(byShare[share], workers.Share(pool, share, items)...)
				byWorker[worker]++
			}, len(items))
			require.Equal(t, items, slices.Concat(byShare...))
		}
		pool.Close()
	}
}

func TestOtherWorkersTakeTheSharesOfOneThatIsHeldUp(t *testing.T) {
	pool := workers.New(2)
	defer pool.Close()
	done, takenBy := make(chan struct{}, pool.Shares()), make([]int, pool.Shares())
	pool.Run(func(worker, share int) {
		if takenBy[share] = worker; share > 0 {
			done <- struct{}{}
			return
		}
		for range pool.Shares() - 1 {
			<-done
		}
	})
	require.NotContains(t, takenBy[1:], takenBy[0])
}
