package borders_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/wire"
)

// crowdTheBorder spawns actors whose names take a megabyte in all.
func (z *zone) crowdTheBorder() (ids []wire.NetID) {
	for i := range 5000 {
		ids = append(ids, z.spawn(Position{-5, float64(i % 100)}, Bag{Name: strings.Repeat("a", 200)}))
	}
	return ids
}

// GHOST-10: a frame spends 256 KiB on new ghosts, and the rest come in later ones.
func TestNewGhostsOfOneFrameAreBounded(t *testing.T) {
	w, west, east, _ := halves(t)
	ids, most := west.crowdTheBorder(), 0
	for range 8 {
		before := west.lines[east].bytes
		w.Step()
		most = max(most, west.lines[east].bytes-before)
	}
	require.InDelta(t, 256<<10, most, 2<<10)
	for _, id := range ids {
		require.True(t, east.hasGhost(id))
	}
}

// GHOST-10: no frame is written while 4 MiB are unacknowledged, however young they are. The next has the newest values.
func TestUnacknowledgedFramesAreBoundedInBytes(t *testing.T) {
	w, west, east, _ := halves(t)
	ids := west.crowdTheBorder()
	w.Steps(10)
	east.lines[west].loss = 1
	before, name := west.lines[east].bytes, ""
	// These ticks are too few for a resend.
	for _, letter := range "bcdefgh" {
		name = strings.Repeat(string(letter), 200)
		for _, id := range ids {
			get[Bag](west.Game, id).Name = name
		}
		w.Step()
	}
	require.InDelta(t, 9<<19, west.lines[east].bytes-before, 1<<19)
	east.lines[west].loss = 0
	w.Steps(3)
	require.Equal(t, name, get[Bag](east.Game, ids[0]).Name)
}
