package movement_test

import (
	"fmt"
	"time"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/playtest"
	"github.com/cellcast/cellcast/prediction/movement"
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
	game := playtest.New(rep.NewSchema("stroll/1", stroll), 1, playtest.Slow)
	srv, cl := game.Server, game.Dial()

	movement.NewServer(prediction.NewServer(srv), stroll)
	moves := movement.NewClient(prediction.NewClient(cl.Client), stroll)

	cl.Await()
	cl.Player.Possess(playtest.Spawn(srv.World(), Position{}))
	game.Run(time.Second)
	pawn, elapsed := cl.Pawn(), 100*time.Millisecond

	// Each frame, between Receive and Send:
	err := moves.Move(pawn, Stick{X: 1}, elapsed)
	here, _ := moves.Displayed(pawn)
	behind, _ := moves.Confirmed(pawn)

	fmt.Println(err, here.X, behind.X)
	game.Run(time.Second)
	behind, _ = moves.Confirmed(pawn)
	fmt.Println(behind.X, moves.Stats().Corrections)
	// Output:
	// <nil> 0.5 0
	// 0.5 0
}
