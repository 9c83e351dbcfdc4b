package wire_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/wire"
)

func readerOf(data []byte) *wire.BitReader {
	r := new(wire.BitReader)
	r.Reset(data)
	return r
}

func TestBitsArePackedLowestFirst(t *testing.T) {
	var w wire.BitWriter
	require.Empty(t, w.Bytes())
	w.WriteBool(true)
	w.WriteBits(0xfa, 4)
	w.WriteUint(2)
	w.WriteBytes([]byte{0xcd})
	require.Equal(t, []byte{0b110_1010_1, 0b010, 0xcd}, w.Bytes())
	require.Equal(t, 24, w.Len())
}

func TestBitsOfEveryWidthAtEveryOffset(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// One writer, so that stale bits of an earlier use would show.
	var w wire.BitWriter
	for offset := range 9 {
		for width := range 65 {
			for _, value := range []uint64{math.MaxUint64, 0, random.Uint64()} {
				low, text := value&(1<<width-1), bytes.Repeat([]byte{byte(value)}, width)
				w.Reset()
				w.WriteBits(0, offset)
				w.WriteBits(value, width)
				w.WriteUint(low)
				w.WriteBytes(text)
				w.WriteBits(0, offset)
				w.WriteUint(low - 1)

				r := readerOf(w.Bytes())
				require.Equal(t,
					[]any{uint64(0), low, low, text, uint64(0), low - 1},
					[]any{r.ReadBits(offset), r.ReadBits(width), r.ReadUint(low), r.ReadBytes(width), r.ReadBits(offset), r.ReadUint(math.MaxUint64)})
				require.Less(t, r.Remaining(), 8)
				require.Zero(t, r.ReadBits(r.Remaining()))
				require.NoError(t, r.Err())
			}
		}
	}
}

func TestUintLengths(t *testing.T) {
	for value, length := range map[uint64]int{0: 1, 1: 3, 2: 3, 3: 5, 6: 5, 7: 7, math.MaxUint64 - 1: 127, math.MaxUint64: 129} {
		var w wire.BitWriter
		w.WriteUint(value)
		require.Equal(t, length, w.Len(), value)
	}
}

// CHAN-6: a read that fails gives zero, and so does every later one.
func TestFailedReadsGiveZero(t *testing.T) {
	var w wire.BitWriter
	w.WriteBytes([]byte("hello"))
	text := w.Bytes()
	for name, c := range map[string]struct {
		data []byte
		read func(*wire.BitReader) any
	}{
		"past the end":         {[]byte{0xff}, func(r *wire.BitReader) any { return r.ReadBits(9) }},
		"number over limit":    {text, func(r *wire.BitReader) any { return r.ReadUint(4) }},
		"number with no end":   {make([]byte, 40), func(r *wire.BitReader) any { return r.ReadUint(math.MaxUint64) }},
		"number cut short":     {[]byte{0x80}, func(r *wire.BitReader) any { return r.ReadUint(math.MaxUint64) }},
		"bytes over limit":     {text, func(r *wire.BitReader) any { return r.ReadBytes(4) }},
		"bytes cut short":      {text[:5], func(r *wire.BitReader) any { return r.ReadBytes(100) }},
		"negative limit":       {text, func(r *wire.BitReader) any { return r.ReadBytes(-1) }},
		"failed by its caller": {text, func(r *wire.BitReader) any { r.Fail(); return r.ReadBits(8) }},
	} {
		r := readerOf(c.data)
		require.Zero(t, c.read(r), name)
		require.ErrorIs(t, r.Err(), wire.ErrMalformed, name)
		require.False(t, r.ReadBool(), name)
		require.Nil(t, r.ReadBytes(100), name)
		r.Reset(text)
		require.Equal(t, "hello", string(r.ReadBytes(5)), name)
	}
}

// CHAN-6: any bytes can be read in any way, and what is read keeps to its limit.
func FuzzBitReader(f *testing.F) {
	f.Add([]byte{0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, []byte{1, 60, 2})
	f.Add([]byte{0x14, 'h', 'e', 'l', 'l', 'o'}, []byte{200, 0, 3})
	f.Fuzz(func(t *testing.T, data, reads []byte) {
		r := readerOf(data)
		for _, read := range reads {
			switch limit := int(read / 4); read % 3 {
			case 0:
				require.Less(t, r.ReadBits(limit), uint64(1)<<limit)
			case 1:
				require.LessOrEqual(t, r.ReadUint(1<<limit), uint64(1)<<limit)
			default:
				require.LessOrEqual(t, len(r.ReadBytes(limit)), limit)
			}
			require.GreaterOrEqual(t, r.Remaining(), 0)
		}
	})
}
