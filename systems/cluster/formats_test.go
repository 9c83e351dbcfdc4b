package cluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// fuzzFormat checks that any bytes are refused, or read as a value that is stable from then on.
func fuzzFormat[T any](f *testing.F, format format[T], seeds ...T) {
	for _, seed := range seeds {
		data := format.write(seed)
		read, err := format.read(data)
		require.NoError(f, err)
		require.Equal(f, seed, read)
		f.Add(data)
		f.Add(data[:len(data)/2])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if value, err := format.read(data); err == nil {
			again, err := format.read(format.write(value))
			require.NoError(t, err)
			require.Equal(t, format.write(value), format.write(again))
		}
	})
}

func FuzzEntry(f *testing.F) {
	fuzzFormat(f, entryFormat, entry{
		Name: "north", Term: 3, Ended: true, Lease: time.Second, Write: 1 << 63, Revision: 9,
		Addresses: []string{"127.0.0.1:4000", "[::1]:4000"}, Players: 5, Capacity: 10, Schema: 77,
	})
}

func FuzzSignal(f *testing.F) {
	fuzzFormat(f, signalFormat, signal{From: "north", User: 7, Ticket: 1<<64 - 1, Schema: 77, Timeout: time.Second}, signal{From: "a"})
}

func FuzzAnswer(f *testing.F) {
	fuzzFormat(f, answerFormat, answer{granted, "?zone=north"}, answer{Verdict: refusedFull})
}

func FuzzMail(f *testing.F) {
	fuzzFormat(f, mailFormat, mail{"north", 7, []letter{{"chat", []byte{6, 2, 'h', 'i'}}, {Name: "empty"}}})
}
