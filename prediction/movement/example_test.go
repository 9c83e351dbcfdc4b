package movement_test

import (
	"fmt"
	"log"
	"time"

	"github.com/mlange-42/arche/ecs"
	"github.com/mlange-42/arche/generic"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/movement"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire/simnet"
)

type Position struct {
	X, Y float64 `net:"step=0.001"`
}

type Stick struct {
	X, Y float64 `net:"min=-1,max=1,step=0.01"`
}

var stroll = movement.New("position", movement.Config[Position, Stick]{
	Step: func(p *Position, move movement.Move[Stick]) {
		p.X += move.Input.X * 5 * move.Duration.Seconds()
		p.Y += move.Input.Y * 5 * move.Duration.Seconds()
	},
	Position: func(p Position) movement.Point { return movement.Point{X: p.X, Y: p.Y} },
}, rep.Locates("X", "Y"))

func Example() {
	srv, cl, play := connect(rep.NewSchema("stroll/1", stroll))

	movement.NewServer(prediction.NewServer(srv), stroll)
	moves := movement.NewClient(prediction.NewClient(cl), stroll)

	pawns := generic.NewMap2[rep.Actor, Position](srv.World())
	srv.OnJoin(func(p *server.Player) { p.Possess(pawns.New()) })
	play()
	play()
	pawn, elapsed := cl.Player().Pawn(), 100*time.Millisecond

	// Each frame, between Receive and Send:
	err := moves.Move(pawn, Stick{X: 1}, elapsed)
	here, _ := moves.Displayed(pawn)
	behind, _ := moves.Confirmed(pawn)

	fmt.Println(err, here.X, behind.X)
	play()
	behind, _ = moves.Confirmed(pawn)
	fmt.Println(behind.X, moves.Stats().Corrections)
	// Output:
	// <nil> 0.5 0
	// 0.5 0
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
