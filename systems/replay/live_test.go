package replay_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/systems/replay"
)

// REPLAY-8
func TestAGrowingFileIsPlayedADelayBehind(t *testing.T) {
	const delay = 3 * time.Second
	g, out := newGame(t), new(disk)
	e := g.Spawn(Position{}, Stats{})
	recorder, err := replay.Record(g.Server, out, replay.Config{})
	require.NoError(t, err)
	written := 0
	step := func() {
		get[Position](g.World, e).X = float64(written)
		g.Step()
		drain(recorder)
		written++
	}
	for range 40 {
		step()
	}
	playback, err := replay.Open(out, 0, replay.PlayConfig{Delay: delay})
	require.NoError(t, err)
	v, last := newViewer(t, playback, schema), 0.0
	for written < 400 {
		step()
		if written == 200 {
			v.Seek(time.Hour)
		}
		v.frame(tick)
		at := seen[Position](v, g.Server.ID(e))
		if at == nil {
			require.Less(t, written, 130)
			continue
		}
		require.LessOrEqual(t, at.X, float64(written)-90)
		require.Greater(t, at.X, float64(written)-130)
		if written > 240 {
			require.Equal(t, last+1, at.X, "it should not stop and start")
		}
		last = at.X
		require.False(t, v.Ended())
	}
	require.NoError(t, recorder.Close())
	v.each(func(int) {})
	require.Equal(t, 399.0, seen[Position](v, g.Server.ID(e)).X)
	require.NoError(t, v.Err())
}

// REPLAY-8
func TestAViewerWaitsOutALongDelay(t *testing.T) {
	data, id := walker(t, 10)
	parts := dissect(t, data)
	out := &disk{data: data[:parts[0].end]}
	playback, err := replay.Open(out, 0, replay.PlayConfig{Delay: time.Hour})
	require.NoError(t, err)
	v := newViewer(t, playback, schema)
	for size := len(out.data); size < parts[len(parts)-2].start; size++ {
		out.data = data[:size]
		v.frame(time.Second)
		require.Zero(t, v.Entity(id))
	}
	out.data = data
	v.each(func(int) {})
	require.Len(t, v.calls, 10)
	require.NoError(t, v.Err())
}

var errOffline = errors.New("offline")

// flaky is a source that fails the reads which a function picks.
type flaky struct {
	disk
	fails func() bool
}

func (f *flaky) ReadAt(buffer []byte, offset int64) (int, error) {
	if f.fails != nil && f.fails() {
		return 0, errOffline
	}
	return f.disk.ReadAt(buffer, offset)
}

// REPLAY-8
func TestNeitherDamageNorAFailedReadLiftsTheDelay(t *testing.T) {
	data, id := walker(t, 300)
	parts := dissect(t, data)
	for _, isDamaged := range []bool{false, true} {
		source := &flaky{disk: disk{data: data[:parts[7].end]}}
		playback, err := replay.Open(source, 0, replay.PlayConfig{Delay: 3 * time.Second})
		require.NoError(t, err)
		v, allowed := newViewer(t, playback, schema), playback.Duration()
		v.frame(0)
		if isDamaged {
			source.data = slices.Concat(source.data, make([]byte, 100))
		} else {
			source.fails = func() bool { return true }
		}
		v.frame(time.Second)
		require.Error(t, v.Err())
		source.fails = nil
		v.Seek(time.Hour)
		v.frame(time.Second)
		require.Equal(t, float64(allowed/tick), seen[Position](v, id).X)
		require.Equal(t, isDamaged, v.Ended())
	}
}

// REPLAY-7
func TestFailedReadsLoseNothing(t *testing.T) {
	const ticks = 300
	data, id := walker(t, ticks)
	source := &flaky{disk: disk{data: data}}
	playback, err := replay.Open(source, int64(len(data)), replay.PlayConfig{})
	require.NoError(t, err)
	random := newGame(t).Random
	source.fails = func() bool { return random.IntN(8) == 0 }
	v, failures := newViewer(t, playback, schema), 0
	for _, first := range []int{0, 100} {
		v.calls = nil
		v.seek(first)
		for frame := 0; !v.Ended(); frame++ {
			require.Less(t, frame, 10*ticks)
			v.frame(tick)
			if v.Err() != nil {
				require.ErrorIs(t, v.Err(), errOffline)
				failures++
			}
		}
		require.Len(t, v.calls, ticks-first)
		require.Equal(t, float64(ticks-1), seen[Position](v, id).X)
		require.NoError(t, v.Err())
	}
	require.NotZero(t, failures)

	reads := 0
	source.fails = func() bool { reads++; return reads > 4 }
	_, err = replay.Open(source, int64(len(data)), replay.PlayConfig{})
	require.ErrorIs(t, err, errOffline, "a file whose length is unknown would seem to be cut short")
}

// REPLAY-7, REPLAY-8
func TestAGrowingFilePlaysOnFromTheKeyframeAfterDamage(t *testing.T) {
	data, id := walker(t, 7000)
	parts := dissect(t, data)
	data[parts[3].end-1] ^= 1
	source := &disk{data: data[:parts[2].end]}
	playback, err := replay.Open(source, 0, replay.PlayConfig{Live: true})
	require.NoError(t, err)
	v := newViewer(t, playback, schema)
	v.SetSpeed(replay.MaxSpeed)
	for _, size := range []int{parts[5].end, len(data)} {
		source.data = data[:size]
		for range 10 {
			v.frame(time.Second)
		}
	}
	require.ErrorIs(t, v.Err(), replay.ErrCorrupt)
	require.Equal(t, 6999.0, seen[Position](v, id).X)
}

// REPLAY-7
func TestAFileWithNoIndexPlaysOnAfterADamagedHeader(t *testing.T) {
	data, id := walker(t, 7000)
	parts := dissect(t, data)
	data = data[:parts[len(parts)-2].start]
	data[parts[3].start+3] ^= 1
	for _, size := range []int{len(data), parts[5].end} {
		source := &disk{data: data[:size]}
		playback, err := replay.Open(source, int64(size), replay.PlayConfig{Live: size < len(data)})
		require.NoError(t, err)
		v := newViewer(t, playback, schema)
		v.SetSpeed(replay.MaxSpeed)
		v.frame(0)
		source.data = data
		for range 10 {
			v.frame(time.Second)
		}
		require.ErrorIs(t, v.Err(), replay.ErrCorrupt)
		require.Equal(t, 6999.0, seen[Position](v, id).X)
	}
}

// REPLAY-8
func TestTheReleasedBytesHoldNothingWithinTheDelay(t *testing.T) {
	const delay = 3 * time.Second
	data, _ := walker(t, 300)
	parts := dissect(t, data)
	source := &disk{data: data[:parts[0].end]}
	keeper, err := replay.Open(source, 0, replay.PlayConfig{Delay: delay})
	require.NoError(t, err)
	for _, p := range parts[1 : len(parts)-2] {
		source.data = data[:p.end]
		if written := open(t, source.data).Duration(); written < delay {
			require.EqualValues(t, parts[0].end, keeper.Released())
		} else {
			behind := written - open(t, data[:keeper.Released()]).Duration()
			require.True(t, behind >= delay && behind <= delay+time.Second, "it is %v behind", behind)
		}
	}
	source.data = data
	require.EqualValues(t, len(data), keeper.Released())
}
