package ability_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/ability"
	"github.com/cellcast/cellcast/prediction/internal/scenario"
	"github.com/cellcast/cellcast/prediction/movement"
	"github.com/cellcast/cellcast/systems/save"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

// shore is one of the two servers that a player crosses between.
type shore struct {
	*simtest.Game
	*side
	name string
	// login is the one that waits, and controller and pawn are the ids and the entity that its player gets.
	login              *server.Login
	controller, pawnID wire.NetID
	pawn               ecs.Entity
	// record has the pawn while it is on its way here.
	record *ecs.World
}

func newShore(t *testing.T, g *simtest.Game, name string, space uint32) *shore {
	require.NoError(t, g.Server.SetIDSpace(space))
	s := &shore{Game: g, side: newSide(g.Net, prediction.NewServer(g.Server)), name: name}
	movement.NewServer(s.end, walk)
	g.Server.OnPreLogin(func(l *server.Login) {
		s.login = l
		if len(l.Ticket) == 0 {
			l.Accept(nil)
		}
	})
	g.Server.OnLogin(func(p *server.Player) error {
		if _, crossed := p.Crossed(); crossed {
			require.NoError(t, g.Server.SetID(p.Controller(), s.controller))
			s.pawn = copyActor(s.record, s.pawn, g.World)
			require.NoError(t, g.Server.SetID(s.pawn, s.pawnID))
			p.Possess(s.pawn)
		}
		return nil
	})
	return s
}

// cross hands a player over. For the gap it is on neither server, and its pawn is in a world that stands for a record.
func (s *shore) cross(t *testing.T, c *simtest.Client, to *shore, gap time.Duration) {
	p := c.ServerPlayer
	to.login = nil
	require.NoError(t, p.Handoff(to.name, []byte("ticket")))
	s.Until(func() bool { return to.login != nil })
	record := ecs.NewWorld()
	defer s.Server.OnLeave(func(*server.Leave) {
		to.pawn = copyActor(s.World, p.Pawn(), record)
		to.controller, to.pawnID = p.ID(), s.Server.ID(p.Pawn())
	})()
	to.record = record
	var last wire.Tick
	defer s.Server.AfterSend(func() {
		if p.InPlay() {
			last = s.Server.Tick() - 1
			p.CompleteHandoff()
		}
	})()
	s.Until(func() bool { return last != 0 })
	s.Run(gap)
	to.login.Cross(last)
	to.login.Accept(nil)
	to.Await(c)
}

// CROSS-6, CROSS-7: a player that moves and casts all the while crosses with no correction and no rejection. Each
// stage runs once, on one of the servers, and one that follows a wait has the data of the stage before.
func TestPredictionsCross(t *testing.T) {
	for seed := range scenario.Seeds(10) {
		for _, latency := range []time.Duration{0, 20 * time.Millisecond, 100 * time.Millisecond} {
			t.Run(fmt.Sprint(seed, " ", latency), func(t *testing.T) { testPredictionsCross(t, seed, latency) })
		}
	}
}

func testPredictionsCross(t *testing.T, seed uint64, latency time.Duration) {
	g := scenario.New(t, schema, seed, simnet.Conditions{Latency: latency})
	from, to := newShore(t, g, simtest.ServerName, 1), newShore(t, g.AddServer("east", server.Config{}), "east", 2)
	to.Offset = -3 * time.Second
	c := scenario.Dial(g)
	mine := newSide(g.Net, prediction.NewClient(c.Client))
	moves := movement.NewClient(mine.end, walk)
	for _, s := range []*side{from.side, to.side, mine} {
		s.scripts[channel.Name()] = func(cast *ability.Cast, _ Script) error {
			if cast.Stage == 0 {
				cast.Wait(400 * time.Millisecond)
			}
			return nil
		}
	}
	g.Await(c).ServerPlayer.Possess(g.Spawn(Body{}))
	from.Give(c.ServerPlayer.Pawn(), ability.Values{Mana: 100, Speed: 5}, abilities...)
	casting, number := false, int32(0)
	c.Update = func(elapsed time.Duration) {
		pawn := c.Player().Pawn()
		if casting && g.Random.IntN(4) == 0 {
			number++
			require.NoError(t, free.Activate(mine.Of(pawn), Script{Number: number}))
			// These are refused while they run or cool down.
			_ = channel.Activate(mine.Of(pawn), Script{Number: number})
			_ = dash.Activate(mine.Of(pawn), struct{}{})
		}
		_ = moves.Move(pawn, Stick{X: int8(g.Random.IntN(2))}, elapsed)
	}
	g.Run(2 * time.Second)
	casting = true
	before := moves.Stats()

	for range 6 {
		from.cross(t, c, to, time.Duration(g.Random.IntN(300))*time.Millisecond)
		g.Run(time.Duration(g.Random.IntN(600)) * time.Millisecond)
		from, to = to, from
	}
	casting = false
	g.Run(2 * time.Second)

	require.Equal(t, before.Corrections, moves.Stats().Corrections)
	require.Equal(t, before.Adjustments, moves.Stats().Adjustments)
	require.Empty(t, mine.reasons)
	require.Zero(t, mine.end.Stats().Pending)
	require.Greater(t, len(mine.ran), 30)
	require.ElementsMatch(t, mine.ran, slices.Concat(from.ran, to.ran))
	for _, heard := range slices.Concat(mine.heard, from.heard, to.heard) {
		require.False(t, strings.HasSuffix(heard, "cancelled true"), heard)
	}
}

// CROSS-7: a server reads a ghost's attributes and tags as a bystander does, and cannot change them.
func TestAbilitiesOfAGhost(t *testing.T) {
	type spot struct{ X, Y float64 }
	located := rep.NewSchema("spots/1", rules, walk, rep.Component[spot]("spot", rep.Locates("X", "Y")))
	west := scenario.New(t, located, 1, simnet.Conditions{})
	shores := [2]*shore{newShore(t, west, "west", 1), newShore(t, west.AddServer("east", server.Config{}), "east", 2)}
	regions := [2]server.Region{{MinX: -100, MinY: -100, MaxY: 100}, {MaxX: 100, MinY: -100, MaxY: 100}}
	var borders [2]*server.Border
	for i, s := range shores {
		require.NoError(t, s.Server.SetRegion(server.RegionConfig{Region: regions[i]}))
		var err error
		borders[i], err = s.Server.OpenBorder(server.BorderConfig{Region: regions[1-i], Send: func(message []byte) {
			require.NoError(t, borders[1-i].Receive(message))
		}})
		require.NoError(t, err)
	}
	actor := west.Spawn(spot{X: -1})
	shores[0].Give(actor, ability.Values{Health: 80})
	shores[0].Of(actor).Apply(ward)
	west.Steps(10)

	ghost := shores[1].Of(shores[1].Server.Entity(west.Server.ID(actor)))
	ghost.Apply(wound)
	require.Equal(t, 80.0, ghost.Value(Health))
	west.Steps(3)
	require.Equal(t, 80.0, ghost.Value(Health))
	require.True(t, ghost.Has(Warded))
	require.Empty(t, shores[1].heard)
}

// CROSS-7: a waiting ability takes data of any length along.
func TestLongAbilityDataCrosses(t *testing.T) {
	type essay struct{ Text string }
	var stages []string
	recite := ability.New("recite", ability.Spec[essay]{Run: func(cast *ability.Cast, data essay) error {
		stages = append(stages, data.Text)
		if cast.Stage == 0 {
			cast.Wait(time.Second)
		}
		return nil
	}})
	rules := ability.NewRules(recite)
	for _, text := range []string{"short", strings.Repeat("long", 60)} {
		stages = nil
		west := scenario.New(t, rep.NewSchema("essays/1", rules), 1, simnet.Conditions{})
		east := west.AddServer("east", server.Config{})
		system := ability.NewSystem(prediction.NewServer(west.Server), rules)
		ability.NewSystem(prediction.NewServer(east.Server), rules)
		actor := west.Spawn()
		system.Give(actor, nil, recite)
		require.NoError(t, recite.Activate(system.Of(actor), essay{text}))
		west.Join()
		var file bytes.Buffer
		require.NoError(t, save.New(west.Server, save.Config{}).Save(&file).Wait())
		west.World.RemoveEntity(actor)
		_, err := save.New(east.Server, save.Config{}).Load(&file)
		require.NoError(t, err)
		west.Run(2 * time.Second)
		require.Equal(t, []string{text, text}, stages)
	}
}
