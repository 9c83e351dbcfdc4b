// Package rig steps a real server and real clients on a simulated network. Only tests import it.
package rig

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/mlange-42/arche/ecs"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire/simnet"
)

// ServerName is the name that a game's server listens under.
const ServerName = "server"

// Rough is a network that loses, delays, reorders and duplicates.
var Rough = simnet.Conditions{Latency: 40 * time.Millisecond, Jitter: 45 * time.Millisecond, Loss: 0.2, Duplicate: 0.1}

// Options is how a game is set up. The zero value is a perfect network and a default server.
type Options struct {
	Seed       uint64
	Conditions simnet.Conditions
	Server     server.Config
}

// Game is one server with its clients.
type Game struct {
	TB     testing.TB
	Net    *simnet.Network
	Schema *rep.Schema
	World  *ecs.World
	Server *server.Server
	// Random is seeded, for the test's own choices.
	Random  *rand.Rand
	Clients []*Client
	// Faults holds what the server has reported.
	Faults []server.Fault
}

// Client is one client with its world and its link.
type Client struct {
	*client.Client
	Link *simnet.Dialer
	// Player is the server's side of its first player, once Join has returned.
	Player *server.Player
	// Err is what Receive last returned.
	Err error
	// Paused stops it being stepped.
	Paused bool
	game   *Game
}

// New starts a server.
func New(tb testing.TB, schema *rep.Schema, options Options) *Game {
	tb.Helper()
	world := ecs.NewWorld()
	g := &Game{
		TB: tb, Schema: schema, World: &world, Random: rand.New(rand.NewPCG(options.Seed, 1)),
		Net: simnet.New(simnet.Config{Seed: options.Seed, Conditions: options.Conditions}),
	}
	if options.Server.Random == nil {
		options.Server.Random = rand.NewChaCha8([32]byte{byte(options.Seed)})
	}
	var err error
	g.Server, err = server.New(g.World, schema, g.Net.Listen(ServerName), options.Server)
	require.NoError(tb, err)
	g.Server.OnFault(func(fault server.Fault) { g.Faults = append(g.Faults, fault) })
	tb.Cleanup(func() { require.NoError(tb, g.Server.Close()) })
	return g
}

// Dial adds a client, which has yet to log in.
func (g *Game) Dial(config client.Config) *Client {
	g.TB.Helper()
	world := ecs.NewWorld()
	c := &Client{Link: g.Net.Dialer(ServerName), game: g}
	var err error
	c.Client, err = client.New(&world, g.Schema, c.Link, config)
	require.NoError(g.TB, err)
	g.Clients = append(g.Clients, c)
	return c
}

// Await steps until a client's first player has joined.
func (g *Game) Await(c *Client) *Client {
	g.TB.Helper()
	g.Until(c.Client.Player().InPlay)
	c.Player = g.Server.OwningPlayer(g.Server.Entity(c.Client.Player().ID()))
	return c
}

// Join adds a client with the default config, and steps until it has joined.
func (g *Game) Join() *Client {
	g.TB.Helper()
	return g.Await(g.Dial(client.Config{}))
}

// Step ends the server's tick, gives each client a frame, and starts the next tick. What a test does between two
// steps is thus done by the game's systems, in one tick. On a perfect network the clients then have it.
func (g *Game) Step() {
	g.Server.Send(g.Net.Now())
	now := g.Net.Advance(g.Server.TickInterval())
	for _, c := range g.Clients {
		if !c.Paused {
			c.Err = c.Receive(now)
			c.Send(now)
		}
	}
	if err := g.Server.Receive(now); err != nil {
		g.TB.Fatalf("the server's Receive failed: %v", err)
	}
}

// Steps steps a number of times.
func (g *Game) Steps(count int) {
	for range count {
		g.Step()
	}
}

// Run steps for a time.
func (g *Game) Run(duration time.Duration) { g.Steps(int(duration / g.Server.TickInterval())) }

// Until steps until a condition holds, and fails the test if that takes two simulated minutes.
func (g *Game) Until(condition func() bool) {
	g.TB.Helper()
	for deadline := g.Net.Now().Add(2 * time.Minute); !condition(); g.Step() {
		if g.Net.Now().After(deadline) {
			g.TB.Fatal("the condition never held")
		}
	}
}

// Settle steps until every client in play is known to have the present state of all its actors.
func (g *Game) Settle() {
	g.TB.Helper()
	g.Step()
	g.Until(func() bool {
		for p := range g.Server.Players {
			for e := range p.Actors {
				if !p.Explain(e).Current {
					return false
				}
			}
			if p.Link().Backlog > 0 {
				return false
			}
		}
		return true
	})
	// Removals are not in that count.
	g.Run(2 * time.Second)
}

// Spawn makes an entity with the given component values, and a zero [rep.Actor] unless they hold a marker.
func (g *Game) Spawn(components ...any) ecs.Entity {
	e := Create(g.World, components...)
	if Get[rep.Actor](g.World, e) == nil && Get[rep.Subobject](g.World, e) == nil {
		Set(g.World, e, rep.Actor{})
	}
	return e
}

// Of returns the client's entity for one of the server's, or the zero entity.
func (c *Client) Of(e ecs.Entity) ecs.Entity { return c.Entity(c.game.Server.ID(e)) }

// Has reports whether the client has an entity for one of the server's.
func (c *Client) Has(e ecs.Entity) bool { return !c.Of(e).IsZero() }

// Seen returns a component of the client's copy of one of the server's entities, or nil.
func Seen[T any](c *Client, e ecs.Entity) *T { return Get[T](c.World(), c.Of(e)) }
