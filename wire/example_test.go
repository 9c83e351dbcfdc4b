package wire_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/cellcast/cellcast/wire"
)

// A game only hands transports to its server and its clients. This is what those then do with them.
func Example() {
	local := wire.NewLocal()
	var server, client wire.Transport = local, local.Dial("")
	var now time.Time

	events, err := client.Receive(now, nil)
	if err != nil {
		log.Fatal(err)
	}
	conn := events[0].Conn
	client.Send(now, []wire.Datagram{{Conn: conn, Data: []byte("hello")}})
	client.Disconnect(now, conn)

	if events, err = server.Receive(now, events[:0]); err != nil {
		log.Fatal(err)
	}
	for _, e := range events {
		switch e.Kind {
		case wire.Connected:
			fmt.Println("connected")
		case wire.Received:
			fmt.Printf("received %s\n", e.Data)
		case wire.Disconnected:
			fmt.Println("disconnected")
		}
	}
	// Output:
	// connected
	// received hello
	// disconnected
}

func ExampleCloseError() {
	// A client's Receive returns such an error once its connection has ended.
	var err error = &wire.CloseError{Reason: wire.ErrKicked, Message: "idle for too long", Remote: true}

	fmt.Println(errors.Is(err, wire.ErrKicked), errors.Is(err, wire.ErrTimeout))
	if closed, ok := errors.AsType[*wire.CloseError](err); ok && closed.Remote {
		fmt.Printf("the server says %q\n", closed.Message)
	}
	// Output:
	// true false
	// the server says "idle for too long"
}

// Slot has the methods of rep.Custom, so a field of this type encodes itself. An empty one takes a single bit.
type Slot struct {
	Item  uint16
	Count uint8
}

func (s Slot) EncodeNet(w *wire.BitWriter) {
	w.WriteUint(uint64(s.Count))
	if s.Count > 0 {
		w.WriteBits(uint64(s.Item), 12)
	}
}

func (s *Slot) DecodeNet(r *wire.BitReader) {
	if s.Count = uint8(r.ReadUint(99)); s.Count > 0 {
		s.Item = uint16(r.ReadBits(12))
	}
}

func ExampleBitWriter() {
	var w wire.BitWriter
	var r wire.BitReader
	for _, sent := range []Slot{{}, {Item: 700, Count: 2}, {Item: 700, Count: 100}} {
		w.Reset()
		sent.EncodeNet(&w)

		var received Slot
		r.Reset(w.Bytes())
		received.DecodeNet(&r)
		fmt.Println(w.Len(), "bits:", received, r.Err())
	}
	// Output:
	// 1 bits: {0 0} <nil>
	// 15 bits: {700 2} <nil>
	// 25 bits: {0 0} malformed data
}
