package fuzz_test

import (
	"errors"
	"testing"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/movement"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/wire"
)

// anywhere sends every dial to one place.
type anywhere struct{ *wire.Local }

func (a anywhere) Dial(string) wire.Transport { return a.Local.Dial("") }

// newClient returns a client that only watches.
func newClient(tb testing.TB, local *wire.Local, name string) *client.Client {
	world := ecs.NewWorld(2)
	cl, err := client.New(world, schema, anywhere{local}, client.Config{
		LoadMap: loadMap(world),
		Login:   client.Login{Options: map[string]string{"name": name}, Credentials: func(c client.Challenge) []byte { return c.Data }},
	})
	must(tb, err)
	cl.OnVoice(func(v client.Voice) {
		if len(v.Data) > 1000 {
			tb.Fatalf("the game was given %d bytes of voice", len(v.Data))
		}
	})
	return cl
}

// guest is a client that plays the game.
type guest struct {
	*client.Client
	tb     testing.TB
	now    time.Time
	end    *prediction.End
	mover  *movement.Client[spot, stride]
	cast   func(pawn ecs.Entity, n int)
	second *client.Player
	frames int
	// spawned counts the entities that its hooks say that it holds.
	spawned int
}

func newGuest(tb testing.TB, local *wire.Local, name string) *guest {
	cl := newClient(tb, local, name)
	world := cl.World()
	g := &guest{Client: cl, tb: tb, now: start, end: prediction.NewClient(cl)}
	g.mover, g.cast = movement.NewClient(g.end, walking), predictAbilities(g.end)
	handleActions(tb, g.end)
	handler := func(_ client.Request, e everything) { checkTags(tb, world, &e) }
	client.Handle(cl, tell, handler)
	client.HandleMulticast(cl, spark, handler)
	client.OnMessage(cl, chat, handler)
	client.OnChange(cl, func(c client.Change[everything]) { checkTags(tb, world, &c.New) })
	client.OnItem[everything](cl, "Items", func(c client.Change[item]) {
		if !ecs.Alive(world, c.Entity) {
			tb.Fatal("the game was told of an item of a dead entity")
		}
	})
	cl.OnSpawn(func(s client.Spawn) {
		// None of these may panic.
		_, _, _, _ = cl.Role(s.Entity), cl.Owner(s.Entity), cl.OwningPlayer(s.Entity), cl.Subobject(s.Entity, "turret")
		g.spawned++
	})
	cl.OnDespawn(func(client.Despawn) { g.spawned-- })
	return g
}

// frame ignores the errors of its deeds, since a hostile server may have done anything to the player.
func (g *guest) frame(d deeds) error {
	g.frames++
	g.now = g.now.Add(d.duration())
	err := g.Receive(g.now)
	g.call(d)
	g.predict(d)
	if d&addPlayer != 0 {
		g.second, _ = g.AddPlayer(client.Login{})
	}
	if d&dropPlayer != 0 && g.second != nil {
		g.second.Leave()
	}
	g.Send(g.now)
	return err
}

func (g *guest) call(d deeds) {
	n, p := g.frames, g.Player()
	if d&callServer != 0 {
		_ = errors.Join(client.Call(g.Client, order, sample(n, p.Pawn())), client.SendMessage(p, chat, sample(n, p.Controller())))
	}
	if d&speak != 0 {
		_ = errors.Join(client.CallOn(g.Client, nudge, p.Pawn(), sample(n, p.Pawn())), p.Speak([]byte("hello")))
	}
	if d&ramble != 0 {
		_ = client.Call(g.Client, nudge, everything{Name: longText})
	}
	if d&ask != 0 {
		isAnswered := false
		_ = client.AskOn(g.Client, craft, p.Pawn(), sample(n, p.Pawn()), func(e everything, _ error) {
			if isAnswered {
				g.tb.Fatal("a request was answered twice")
			}
			isAnswered = true
			checkTags(g.tb, g.World(), &e)
		})
	}
}

func (g *guest) predict(d deeds) {
	pawn := g.Player().Pawn()
	if d&walk != 0 {
		_ = g.mover.Move(pawn, stride{1}, interval)
	}
	if d&shoot != 0 {
		_, _ = prediction.Do(g.end, fire, pawn, stride{int8(g.frames%3 - 1)})
	}
	if d&cast != 0 {
		g.cast(pawn, g.frames)
	}
}
