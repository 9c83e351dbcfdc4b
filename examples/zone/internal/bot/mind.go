package bot

import (
	"math"
	"time"

	"github.com/mlange-42/arche/ecs"
	"github.com/mlange-42/arche/generic"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/examples/internal/entities"
	"github.com/cellcast/cellcast/examples/zone/internal/game"
	"github.com/cellcast/cellcast/systems/client"
)

const roamingRange = 40

var remarks = [...]string{
	"Anyone seen Old Cinder?", "That chest was mine.", "Wolves to the east!", "Selling herbs, cheap.",
	"Who left this door open?", "Nice cloak.", "Out of mana again.", "Follow me!",
}

// mind is what a bot is up to. It knows only its own world.
type mind struct {
	home, goal game.Position
	// errand is the chest or the door at the goal, if there is one.
	errand    ecs.Entity
	rethinkAt time.Time
	isRogue   bool
}

func (b *Bot) act(hero ecs.Entity, now time.Time) {
	if b.Audit.Holding {
		call(b, game.Steer, game.Input{})
		return
	}
	at := entities.Value[game.Position](b.world, hero)
	if b.rethinkAt.IsZero() {
		b.home = at
		call(b, game.Sneak, b.isRogue)
	}
	if now.After(b.rethinkAt) {
		b.rethinkAt = now.Add(time.Duration(2000+b.random.IntN(3000)) * time.Millisecond)
		b.rethink(at)
	}
	arrived := at.Distance(b.goal) < game.Reach/2
	if arrived && !b.errand.IsZero() {
		call(b, game.Use, game.Usage{Target: b.errand})
		b.errand = ecs.Entity{}
	}
	call(b, game.Steer, game.Input{Walking: !arrived, Heading: at.Bearing(b.goal)})
}

func (b *Bot) rethink(at game.Position) {
	b.errand, b.goal = ecs.Entity{}, b.home.Toward(2*math.Pi*b.random.Float64(), roamingRange*b.random.Float64())
	switch b.random.IntN(12) {
	case 0:
		call(b, game.Say, game.Speech{Text: remarks[b.random.IntN(len(remarks))]})
	case 1:
		if b.isRogue {
			call(b, game.Sneak, b.random.IntN(3) > 0)
		}
	case 2, 3:
		b.visit(game.Chest, at)
	case 4, 5:
		b.visit(game.Door, at)
	}
}

func (b *Bot) visit(kind game.Kind, from game.Position) {
	if e, at := b.nearest(kind, from, roamingRange); !e.IsZero() {
		b.errand, b.goal = e, at
	}
}

// nearest returns the closest actor of a kind within a distance, or the zero entity.
func (b *Bot) nearest(kind game.Kind, from game.Position, within float64) (found ecs.Entity, where game.Position) {
	for query := generic.NewFilter2[game.Position, game.Look]().Query(b.world); query.Next(); {
		if at, look := query.Get(); look.Kind == kind && from.Distance(*at) < within {
			found, where, within = query.Entity(), *at, from.Distance(*at)
		}
	}
	return found, where
}

// call makes a server call. That fails only once the connection is ending, which the next Receive reports.
func call[T any](b *Bot, rpc rep.ServerRPC[T], arguments T) {
	_ = client.Call(b.Client, rpc, arguments)
}
