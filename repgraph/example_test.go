//go:build !ark

package repgraph_test

import (
	"fmt"
	"math"
	"time"

	"github.com/mlange-42/arche/ecs"
	"github.com/mlange-42/arche/generic"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

type Position struct{ X, Y float64 }

var schema = rep.NewSchema("graph/1", rep.Component[Position]("position", rep.Locates("X", "Y")))

// start returns a server, a player who looks from the origin, and a function that plays for a second.
func start(world *ecs.World, config server.Config) (srv *server.Server, player *server.Player, play func()) {
	net, clientWorld := simnet.New(simnet.Config{}), ecs.NewWorld()
	srv, err := server.New(world, schema, net.Listen("game"), config)
	check(err)
	cl, err := client.New(&clientWorld, schema, net.Dialer("game"), client.Config{})
	check(err)
	srv.OnJoin(func(p *server.Player) {
		player = p
		p.SetViewPoint(0, 0)
	})
	play = func() {
		for range 30 {
			now := net.Advance(srv.TickInterval())
			check(srv.Receive(now))
			srv.Send(now)
			check(cl.Receive(now))
			cl.Send(now)
		}
	}
	play()
	return srv, player, play
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func ExampleClass() {
	const boss, critter, quest repgraph.ClassID = 1, 2, 3
	config := server.Config{Classes: map[repgraph.ClassID]repgraph.Class{
		boss:    {CullDistance: 2000, Priority: 4},
		critter: {CullDistance: 60, UpdateRate: 10, FarUpdateRate: 2},
		quest:   {Scope: repgraph.OwnerOnly},
	}}

	world := ecs.NewWorld()
	_, player, play := start(&world, config)
	actors := generic.NewMap2[rep.Actor, Position](&world)
	for _, class := range []repgraph.ClassID{boss, critter, quest} {
		e := actors.NewWith(&rep.Actor{Class: class}, &Position{X: 100})
		play()
		fmt.Println(player.Explain(e).Reason)
	}
	// Output:
	// it is within its cull distance of a viewer
	// it is beyond its cull distance from every viewer
	// it goes to its owner alone
}

// A party sees its members at any distance.
func ExampleRule() {
	world := ecs.NewWorld()
	srv, player, play := start(&world, server.Config{})
	actors := generic.NewMap2[rep.Actor, Position](&world)
	friend := actors.NewWith(&rep.Actor{}, &Position{X: 5000})

	const party repgraph.Group = 1
	player.JoinGroup(party)
	err := srv.SetRule(friend, party, repgraph.List)
	check(err)
	play()
	fmt.Println(player.Explain(friend).Reason)
	// Output: it is listed for one of the player's groups
}

// A game's own node lists what a player is tracking, and its filter hides a rogue from all but spotters.
func Example_nodeAndFilter() {
	world := ecs.NewWorld()
	srv, player, play := start(&world, server.Config{})
	actors := generic.NewMap2[rep.Actor, Position](&world)
	quarry := actors.NewWith(&rep.Actor{}, &Position{X: 5000})
	rogue := actors.NewWith(&rep.Actor{Filtered: true}, &Position{X: 5})
	const spotters repgraph.Group = 2
	tracking := map[*server.Player]ecs.Entity{player: quarry}

	srv.AddNode(func(g *server.Gather) { g.List(tracking[g.Player]) })
	srv.AddFilter(func(c server.Candidate) bool { return c.Player.InGroup(spotters) })
	play()
	fmt.Println(player.Explain(quarry).Reason)
	fmt.Println(player.Explain(rogue).Reason)
	// Output:
	// a node of the game lists it
	// a filter of the game keeps it from the player
}

func ExampleSight_Scale() {
	fmt.Println(repgraph.Sight{Distance: 0, CullDistance: 100}.Scale())
	fmt.Println(repgraph.Sight{Distance: 50, CullDistance: 100, Ahead: true}.Scale())
	fmt.Println(repgraph.Sight{Distance: 900, CullDistance: 100}.Scale())
	// Output:
	// 3
	// 2.5
	// 1
}

// A wall stands where X is 20, and nobody is sent a guard who is on its other side.
func Example_lineOfSight() {
	world := ecs.NewWorld()
	srv, player, play := start(&world, server.Config{})
	actors := generic.NewMap2[rep.Actor, Position](&world)
	guard := actors.NewWith(&rep.Actor{Filtered: true}, &Position{X: 30})
	hitsWall := func(from, to repgraph.Point) bool { return from.X < 20 != (to.X < 20) }

	srv.AddSightFilter(4, func(line server.Sightline) bool { return !hitsWall(line.From, line.To) })
	play()
	fmt.Println(player.Explain(guard).Reason)
	// Output: a filter of the game keeps it from the player
}

// In a strategy game a player has no pawn, and sees what its units see.
func Example_fogOfWar() {
	world := ecs.NewWorld()
	config := server.Config{Classes: map[repgraph.ClassID]repgraph.Class{0: {CullDistance: 40}}}
	_, player, play := start(&world, config)
	actors := generic.NewMap2[rep.Actor, Position](&world)
	enemy := actors.NewWith(&rep.Actor{}, &Position{X: 530})

	scout := actors.NewWith(&rep.Actor{Owner: player.Controller()}, &Position{X: 500})
	view, err := player.AddView(server.ViewConfig{Target: scout, SightRange: 20})
	check(err)
	play()
	fmt.Println(player.Explain(enemy).Reason.Relevant())

	view.SetSightRange(35)
	play()
	fmt.Println(player.Explain(enemy).Reason.Relevant())
	// Output:
	// false
	// true
}

func Example_threeDimensions() {
	type Transform struct{ X, Y, Z float32 }
	const tenant, ship repgraph.ClassID = 1, 2
	transform := rep.Component[Transform]("transform", rep.Locates3D("X", "Z", "Y"))
	config := server.Config{Classes: map[repgraph.ClassID]repgraph.Class{
		tenant: {CullDistance: 50, CullHeight: 6},
		ship:   {CullDistance: 5000, Spherical: true},
	}}

	world := ecs.NewWorld()
	srv, err := server.New(&world, rep.NewSchema("space/1", transform), wire.NewLocal(), config)
	check(err)
	actors := generic.NewMap2[rep.Actor, Transform](&world)
	carrier := actors.NewWith(&rep.Actor{Class: ship}, &Transform{Y: 900})
	actors.NewWith(&rep.Actor{Parent: carrier, Attached: true, Relative: true}, &Transform{X: 2, Y: 10})
	srv.Send(time.Now())
	for actor := range srv.Actors {
		fmt.Println(actor.X, actor.Y, actor.Height)
	}
	// Output:
	// 0 0 900
	// 2 0 910
}

func Example_rotatingParents() {
	type Body struct{ X, Y, Heading float64 }
	world := ecs.NewWorld()
	srv, err := server.New(&world, rep.NewSchema("sea/1", rep.Component[Body]("body", rep.Locates("X", "Y"))), wire.NewLocal(), server.Config{})
	check(err)
	bodies := generic.NewMap[Body](&world)
	srv.OnOffset(func(o server.Offset) repgraph.Point {
		sin, cos := math.Sincos(bodies.Get(o.Parent).Heading)
		return repgraph.Point{X: o.X*cos - o.Y*sin, Y: o.X*sin + o.Y*cos, Height: o.Height}
	})

	actors := generic.NewMap2[rep.Actor, Body](&world)
	ship := actors.NewWith(&rep.Actor{}, &Body{X: 500, Heading: math.Pi / 2})
	actors.NewWith(&rep.Actor{Parent: ship, Relative: true}, &Body{X: 80})
	srv.Send(time.Now())
	for actor := range srv.Actors {
		fmt.Printf("%.0f %.0f\n", actor.X, actor.Y)
	}
	// Output:
	// 500 0
	// 500 80
}
