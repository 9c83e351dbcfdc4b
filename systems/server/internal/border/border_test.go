package border

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/wire"
)

// FuzzLink puts any message among those of a real stream. A new stream must then still carry its frames whole.
// GHOST-10.
func FuzzLink(f *testing.F) {
	honest := NewLink(1)
	honest.Restart(7)
	honest.Flush(0, func(message []byte) { f.Add(bytes.Clone(message)) })
	f.Add([]byte{version})
	f.Fuzz(func(t *testing.T, message []byte) {
		a, b := NewLink(1), NewLink(1)
		a.Restart(7)
		b.Restart(8)
		exchange := func() {
			a.Flush(0, func(m []byte) { require.NoError(t, b.Receive(m)) })
			b.Flush(0, func(m []byte) { require.NoError(t, a.Receive(m)) })
		}
		exchange()
		a.Write(0, []byte("first"))
		_, _ = a.Receive(message), b.Receive(message)
		exchange()

		a.Restart(1 << 60)
		b.Forget()
		exchange()
		frame := bytes.Repeat([]byte{1, 2, 3}, pieceBytes)
		a.Write(0, frame)
		exchange()
		var frames [][]byte
		b.TakeFrames(func(frame []byte) bool {
			frames = append(frames, bytes.Clone(frame))
			return true
		})
		require.True(t, len(frames) == 1 && bytes.Equal(frames[0], frame))
		require.True(t, a.HasRoom(windowTime))
	})
}

// GHOST-10: a link refuses what it has no room for until its frames are taken, and loses nothing by that.
func TestReceivedFramesAreBounded(t *testing.T) {
	a, b := NewLink(1), NewLink(1)
	a.Restart(7)
	b.Restart(8)
	b.in = receiver{stream: 7, data: make([]byte, maxReceived), ends: []int{maxReceived}}
	a.Write(0, []byte("next"))
	a.Flush(0, func(m []byte) {
		require.ErrorIs(t, b.Receive(m), wire.ErrOverflow)
		b.TakeFrames(func([]byte) bool { return true })
		require.NoError(t, b.Receive(m))
	})
	require.Equal(t, "next", string(b.in.data))
}

// GHOST-12: a server adapts to a bounded number of other versions.
func TestOtherVersionsAreBounded(t *testing.T) {
	greeting := func(n int) []byte {
		return NewVersions((*schema.Schema)(rep.NewSchema("many", rep.Evolving(), rep.NewMulticast[int8](fmt.Sprint("call", n))))).Greeting()
	}
	own := NewVersions((*schema.Schema)(rep.NewSchema("many", rep.Evolving())))
	for n := range maxVersions {
		_, err := own.ReaderFor(greeting(n))
		require.NoError(t, err)
	}
	_, err := own.ReaderFor(greeting(maxVersions))
	require.ErrorIs(t, err, wire.ErrSchema)
}

type pack struct {
	X, Y  float32 `net:"step=0.1"`
	Name  string
	Items []int16 `net:"len=300,dynamic"`
	Mate  ecs.Entity
}

// FuzzReader reads any bytes as a greeting, and as a full record with a delta and a call. GHOST-10.
func FuzzReader(f *testing.F) {
	s := (*schema.Schema)(rep.NewSchema("fuzz", rep.Evolving(), rep.Component[pack]("pack", rep.Locates("X", "Y")),
		rep.NewMulticast[ecs.Entity]("call")))
	f.Add(NewVersions(s).Greeting())
	f.Add(bytes.Repeat([]byte{0x21, 0, 0, 0, 0, 0, 0, 0xa4}, 8))
	f.Fuzz(func(t *testing.T, data []byte) {
		versions := NewVersions(s)
		if len(data) > 0 {
			other, err := versions.ReaderFor(data)
			require.NotEqual(t, other == nil, err == nil)
		}
		r := versions.Own
		r.Start(data)
		actor := r.Full()
		for n := range actor.Objects[0].Components {
			r.Delta(&actor.Objects[0].Components[n])
		}
		call := r.Call()
		if r.Err() == nil {
			require.NotZero(t, actor.ID)
			require.Len(t, actor.Form.Components, len(actor.Objects[0].Components))
			require.True(t, r.OwnCall(&call))
		}
	})
}
