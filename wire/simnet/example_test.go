package simnet_test

import (
	"fmt"
	"time"

	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

func Example() {
	network := simnet.New(simnet.Config{Seed: 1, Conditions: simnet.Conditions{Latency: 50 * time.Millisecond}})
	server := network.Listen("zone")
	client := network.Dialer("zone").Dial("")

	start := network.Now()
	for range 20 {
		now := network.Advance(10 * time.Millisecond)
		events, _ := client.Receive(now, nil)
		for _, e := range events {
			if e.Kind == wire.Connected {
				client.Send(now, []wire.Datagram{{Conn: e.Conn, Data: []byte("hello")}})
			}
		}
		events, _ = server.Receive(now, nil)
		for _, e := range events {
			if e.Kind == wire.Received {
				fmt.Printf("%s after %v\n", e.Data, now.Sub(start))
			}
		}
	}
	// Output: hello after 100ms
}
