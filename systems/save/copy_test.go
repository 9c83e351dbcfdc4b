package save_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/systems/save"
	"github.com/cellcast/cellcast/wire"
)

// counter can be stored only through its own encoding.
type counter struct{ value *uint64 }

func (c counter) EncodeNet(w *wire.BitWriter)  { w.WriteBits(*c.value, 64) }
func (c *counter) DecodeNet(r *wire.BitReader) { c.value = new(r.ReadBits(64)) }

// WORLD-3
func TestMapsAndCustomValuesAreOfTheSavesMoment(t *testing.T) {
	type Ledger struct {
		total      counter
		Pages      map[string]map[uint64][]counter
		Empty, Nil map[int]int
		Marks      []map[int8]struct{}
	}
	ledger := func(n uint64) Ledger {
		return Ledger{
			total: counter{new(n)}, Empty: map[int]int{}, Marks: []map[int8]struct{}{{1: {}}, nil},
			Pages: map[string]map[uint64][]counter{"a": {n: {{new(n + 1)}, {new(n + 2)}}, n + 1: nil}, "b": {}},
		}
	}
	const ledgers = 1000
	b := build{Config: save.Config{Carry: []save.Carried{save.Carry[Ledger]("ledger")}}}
	g, to := start(t, b), start(t, b)
	for n := range uint64(ledgers) {
		ecs.NewWith(g.World, ledger(n))
	}
	// This leaves a copy whose memory is used again.
	g.saved()
	gate := make(chan struct{})
	var out bytes.Buffer
	jobs := []*save.Job{g.Save(blocked{io.Discard, gate}), g.Save(&out)}
	for _, l := range ecs.NewMap[Ledger](g.World).All() {
		*l.Pages["a"][*l.total.value][1].value, *l.total.value, l.Empty[1] = 0, 0, 1
		clear(l.Pages["a"])
		clear(l.Marks[0])
	}
	close(gate)
	for _, job := range jobs {
		require.NoError(t, job.Wait())
	}
	to.load(out.Bytes())
	totals := map[uint64]bool{}
	for _, l := range ecs.NewMap[Ledger](to.World).All() {
		require.Equal(t, ledger(*l.total.value), *l)
		totals[*l.total.value] = true
	}
	require.Len(t, totals, ledgers)
}
