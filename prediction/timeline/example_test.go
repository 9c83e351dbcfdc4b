package timeline_test

import (
	"fmt"
	"log"
	"math"
	"time"

	"github.com/mlange-42/arche/ecs"
	"github.com/mlange-42/arche/generic"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction/timeline"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire/simnet"
)

type Position struct {
	X float64 `net:"step=0.01"`
}

type Shot struct {
	X    float64
	Seen timeline.Time
}

var (
	shoot  = rep.NewServerRPC[Shot]("shoot")
	motion = timeline.Motion[Position]{
		Blend: func(from, to Position, share float64) Position {
			return Position{X: timeline.Lerp(from.X, to.X, share)}
		},
	}
)

func Example() {
	srv, cl, play := connect(rep.NewSchema("range/1", rep.Component[Position]("position"), shoot))
	runners := generic.NewMap2[rep.Actor, Position](srv.World())
	runner := runners.New()
	srv.AfterReceive(func() {
		_, position := runners.Get(runner)
		position.X += 0.3
	})
	hit := func(e ecs.Entity) { fmt.Println("hit the runner:", e == runner) }

	// At the server:
	past := timeline.Record(srv, motion)
	server.Handle(srv, shoot, func(_ server.Request, shot Shot) {
		for entity, position := range past.All(shot.Seen) {
			if math.Abs(position.X-shot.X) < 0.1 {
				hit(entity)
			}
		}
	})

	// At the client:
	clock := timeline.NewClock(cl, timeline.ClockConfig{})
	view := timeline.Interpolate(clock, motion)

	play()
	play()
	target := cl.Entity(srv.ID(runner))

	// In a frame:
	drawn, _ := view.Get(target)
	err := client.Call(cl, shoot, Shot{X: drawn.X, Seen: clock.ViewTime()})

	fmt.Println(err)
	play()
	// Output:
	// <nil>
	// hit the runner: true
}

// connect returns a server and a client that are 100 ms apart, and a function that runs both for a second.
func connect(schema *rep.Schema) (srv *server.Server, cl *client.Client, play func()) {
	network := simnet.New(simnet.Config{Conditions: simnet.Conditions{Latency: 100 * time.Millisecond}})
	serverWorld, clientWorld := ecs.NewWorld(), ecs.NewWorld()
	srv, err := server.New(&serverWorld, schema, network.Listen("game"), server.Config{})
	check(err)
	cl, err = client.New(&clientWorld, schema, network.Dialer("game"), client.Config{})
	check(err)
	return srv, cl, func() {
		for range 30 {
			now := network.Advance(srv.TickInterval())
			check(srv.Receive(now))
			srv.Send(now)
			check(cl.Receive(now))
			cl.Send(now)
		}
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
