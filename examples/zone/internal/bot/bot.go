// Package bot plays the zone. Each bot is a whole client, with a connection and an arche world of its own.
package bot

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/examples/internal/audit"
	"github.com/cellcast/cellcast/examples/zone/internal/game"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/wire"
)

var names = [...]string{"Ada", "Bram", "Cleo", "Dov", "Edda", "Finn", "Greta", "Hugo", "Isla", "Joss", "Kira", "Lev", "Mina"}

// Bot is one player.
type Bot struct {
	Name   string
	Client *client.Client
	Audit  *audit.Client
	// Err is why its connection ended, if it has.
	Err error
	Tally

	world  *ecs.World
	random *rand.Rand
	mind
}

// New makes a bot, and starts to connect it.
func New(dialer wire.Dialer, number int, seed uint64) (*Bot, error) {
	world := ecs.NewWorld()
	b := &Bot{
		Name:  fmt.Sprint(names[number%len(names)], " ", number+1),
		world: &world, random: rand.New(rand.NewPCG(seed, uint64(number)+1)),
	}
	b.isRogue = number%10 == 2
	login := client.Login{Options: map[string]string{game.NameOption: b.Name, game.BotOption: "yes"}}
	var err error
	if b.Client, err = client.New(&world, game.Schema, dialer, client.Config{Login: login}); err != nil {
		return nil, err
	}
	b.Audit = audit.NewClient(b.Client, game.Aspects())
	client.Handle(b.Client, game.Hear, func(client.Request, game.Heard) { b.Heard++ })
	client.HandleMulticast(b.Client, game.ChestOpened, func(client.Request, game.Opening) { b.Chests++ })
	return b, nil
}

// Frame is a client's whole game loop.
func (b *Bot) Frame(now time.Time) {
	b.Err = b.Client.Receive(now)
	if hero := b.Client.Player().Pawn(); !hero.IsZero() {
		b.act(hero, now)
	}
	b.Client.Send(now)
}
