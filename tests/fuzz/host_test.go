package fuzz_test

import (
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/movement"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// host is the game's server.
type host struct {
	*server.Server
	now   time.Time
	bless func(pawn ecs.Entity)
	// The wall clock is relevant to everyone. The crate and its part are made when a deed first needs them.
	wallClock, crate, part ecs.Entity
	log                    strings.Builder
}

func newHost(tb testing.TB, transport wire.Transport) *host {
	world, h := ecs.NewWorld(2), &host{now: start}
	srv, err := server.New(world, schema, transport, server.Config{
		Map: "first", LoadMap: loadMap(world, rep.Actor{}), Random: rand.NewChaCha8([32]byte{}),
		Logger: slog.New(slog.NewTextHandler(&h.log, nil)),
		// Each input ends by waiting for its clients to be given up.
		ResumeTimeout: 2 * time.Second, LoadingTimeout: 3 * time.Second,
	})
	must(tb, err)
	h.Server, h.wallClock = srv, ecs.NewWith(world, rep.Actor{}, clock{})
	end := prediction.NewServer(srv)
	movement.NewServer(end, walking)
	handleActions(tb, end)
	var equip func(ecs.Entity)
	equip, h.bless = serveAbilities(end)
	srv.OnKeep(func(rep.Keep) bool { return true })
	srv.AddVoiceFilter(func(server.Hearing) bool { return true })
	srv.OnJoin(func(p *server.Player) {
		p.Possess(ecs.NewWith(world, rep.Actor{}, spot{}, secret{4, 5, 6}))
		if p.Option("name") != "bystander" {
			equip(p.Pawn())
		}
		h.takeOver(p)
	})
	h.handleCalls(tb)
	return h
}

// takeOver ends the traveller's handoff, which leads back to the same server.
func (h *host) takeOver(p *server.Player) {
	for former := range h.Players {
		if former != p && former.Option("name") == "traveller" && p.Option("name") == "traveller" {
			p.Inherit(p.Controller(), former.ID())
			p.Inherit(p.Pawn(), h.ID(former.Pawn()))
			former.CompleteHandoff()
		}
	}
}

func (h *host) handleCalls(tb testing.TB) {
	handler := func(r server.Request, e everything) {
		checkTags(tb, h.World(), &e)
		if math.IsNaN(e.Exact) || math.IsInf(e.Exact, 0) {
			tb.Fatalf("a handler was given the number %v", e.Exact)
		}
		if r.Player != h.OwningPlayer(r.Target) {
			tb.Fatal("a handler ran for a player who does not own the target")
		}
	}
	server.Handle(h.Server, order, handler)
	server.Handle(h.Server, nudge, handler)
	server.OnMessage(h.Server, chat, handler)
	server.AnswerLater(h.Server, craft, func(r server.Request, e everything, reply server.Reply[everything]) {
		handler(r, e)
		switch e.Level % 3 {
		case 0:
			reply.Send(sample(1, r.Player.Pawn()), nil)
		case 1:
			reply.Send(everything{}, rep.Refusal(e.Name))
		}
	})
}

// tick ignores the errors of its deeds, since a script may ask for them in any order, and of players who are leaving.
func (h *host) tick(tb testing.TB, d deeds) {
	h.now = h.now.Add(d.duration())
	must(tb, h.Receive(h.now))
	n, world := int(h.Tick()), h.World()
	if d&showTime != 0 {
		ecs.NewMap[clock](world).Get(h.wallClock).Tick = uint32(n)
	}
	if d&(stir|inscribe|restrict|reshape|tearOff) != 0 {
		h.handleCrate(d, n)
	}
	if d&breakDoor != 0 {
		if doors := ecs.Entities(world, ecs.ComponentID[rep.Placed](world)); len(doors) > 0 {
			world.RemoveEntity(doors[0])
		}
	}
	if d&travel != 0 {
		must(tb, h.Travel("second"))
	}
	for p := range h.Players {
		if p.Option("name") != "bystander" {
			h.direct(p, d, n)
		}
	}
	h.Send(h.now)
}

func (h *host) handleCrate(d deeds, n int) {
	world := h.World()
	if h.crate.IsZero() {
		h.crate = ecs.NewWith(world, rep.Actor{}, hull{}, spot{}, everything{}, secret{1, 2, 3})
		h.part = ecs.NewWith(world, rep.Subobject{Of: h.crate}, everything{})
	}
	if !ecs.NewMap[rep.Actor](world).Has(h.crate) {
		return
	}
	if d&stir != 0 {
		ecs.NewMap[everything](world).Set(h.crate, sample(n, h.part))
		ecs.NewMap[spot](world).Set(h.crate, spot{X: float64(n%12) * 12})
		_ = server.Multicast(h.Server, spark, h.crate, sample(n, h.crate))
	}
	if d&inscribe != 0 {
		ecs.NewMap[everything](world).Set(h.part, everything{Name: longText})
		_ = server.Multicast(h.Server, spark, h.wallClock, everything{Name: longText})
	}
	if d&restrict != 0 {
		_ = server.SetCondition[secret](h.Server, h.crate, "", rep.OwnerOnly)
	}
	if d&reshape != 0 {
		ecs.NewMap[clock](world).Set(h.crate, clock{})
	}
	if d&tearOff != 0 {
		_ = h.TearOff(h.crate)
	}
}

func (h *host) direct(p *server.Player, d deeds, n int) {
	if d&callPlayers != 0 {
		_ = errors.Join(server.Call(p, tell, sample(n, p.Pawn())), server.SendMessage(p, chat, sample(n, h.wallClock)))
	}
	if d&bless != 0 {
		h.bless(p.Pawn())
	}
	if d&kill != 0 && ecs.Alive(h.World(), p.Pawn()) {
		h.World().RemoveEntity(p.Pawn())
	}
	if d&dismiss != 0 && p.Option("name") == "" {
		p.Kick("dismissed")
	}
	if d&lookAway != 0 {
		p.SetViewPoint(1000, 0)
	}
	if d&lookBack != 0 {
		p.SetViewTarget(ecs.Entity{})
	}
	if d&handOff != 0 && p.Option("name") == "traveller" {
		_ = p.Handoff("elsewhere", []byte("ticket"))
	}
}
