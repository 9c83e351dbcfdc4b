// Package realm is the zone's server side. Each file is one feature, which New installs and Tick runs.
package realm

import (
	"math/rand/v2"
	"time"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/examples/internal/audit"
	"github.com/cellcast/cellcast/examples/zone/internal/game"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// Config says what to build.
type Config struct {
	// Actors is how many there are besides the players' own. The land grows with them.
	Actors int
	Seed   uint64
	// Workers is how many goroutines send.
	Workers int
}

// Realm is the zone's world and its server.
type Realm struct {
	Server *server.Server
	Audits *audit.Server

	world  *ecs.World
	random *rand.Rand
	// extent is the distance from the middle of the land to its edge.
	extent float64

	heroes     int
	parties    []party
	openChests []openChest
	boss       ecs.Entity
}

// New builds a zone, and serves it on a transport.
func New(transport wire.Transport, config Config) (*Realm, error) {
	world := ecs.NewWorld()
	srv, err := server.New(&world, game.Schema, transport, server.Config{
		Workers: config.Workers,
		Classes: map[repgraph.ClassID]repgraph.Class{bossClass: bossRules},
	})
	if err != nil {
		return nil, err
	}
	r := &Realm{Server: srv, world: &world, random: rand.New(rand.NewPCG(config.Seed, 0))}
	r.populate(config.Actors)
	r.installHeroes()
	r.installMovement()
	r.installParties()
	r.installStealth()
	r.installEquipment()
	r.installUse()
	r.installChat()
	r.installCheck()
	return r, nil
}

// Tick is the whole game loop. The systems write components as they would with no network.
func (r *Realm) Tick(now time.Time) error {
	if err := r.Server.Receive(now); err != nil {
		return err
	}
	if !r.paused() {
		r.moveHeroes()
		r.moveWolves()
		r.moveBoss()
		r.shutChests()
	}
	r.Server.Send(now)
	return nil
}

// ticks converts a span of game time.
func (r *Realm) ticks(span time.Duration) wire.Tick { return wire.Tick(span / r.Server.TickInterval()) }
