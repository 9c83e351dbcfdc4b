package save_test

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/save"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
)

var withCharacters = build{place: placeKeep, Config: save.Config{Character: save.ByUser}}

// outfit gives a player a hero with 100 coins in its pouch, and a squire that only that player sees.
func (g *game) outfit(p *server.Player) {
	ecs.NewMap[Weather](g.World).Set(p.Controller(), Weather{0.5})
	hero := g.Spawn(Position{X: 1.0 / 3}, Knight{})
	squire := g.Spawn(rep.Actor{Owner: hero, Parent: g.named("gate")}, Position{})
	g.Spawn(rep.Subobject{Of: squire, Group: p.Group()}, Door{IsOpen: true})
	get[Knight](g, hero).Squire = squire
	p.Possess(hero)
	g.pouch(p).Coins = 100
	require.NoError(g.TB, g.Server.SetRule(squire, p.Group(), repgraph.Restrict))
}

func (g *game) pouch(p *server.Player) *Gold {
	return get[Gold](g, g.Server.Subobject(p.Pawn(), "pouch"))
}

// assertOutfitted takes what the squire's reference to the gate should have become.
func (g *game) assertOutfitted(c *simtest.Client, gate ecs.Entity) {
	t, p := g.TB, c.ServerPlayer
	require.NotZero(t, p.Pawn())
	squire := get[Knight](g, p.Pawn()).Squire
	assert.Equal(t, &Weather{0.5}, get[Weather](g, p.Controller()))
	assert.Equal(t, &Position{X: 1.0 / 3}, get[Position](g, p.Pawn()))
	assert.Equal(t, &rep.Actor{Owner: p.Pawn(), Parent: gate}, get[rep.Actor](g, squire))
	assert.EqualValues(t, 100, g.pouch(p).Coins)
	assert.Equal(t, []server.Setting{{Entity: squire, Group: p.Group(), Rule: repgraph.Restrict}}, g.Server.AppendSettings(nil, squire))
	var parts []rep.Subobject
	for _, marker := range ecs.NewMap[rep.Subobject](g.World).All() {
		parts = append(parts, *marker)
	}
	assert.Contains(t, parts, rep.Subobject{Of: squire, Group: p.Group()})
	g.Settle()
	assert.Equal(t, c.Of(p.Pawn()), c.Player().Pawn())
}

// WORLD-7: a character is saved alone, is no part of the world's save, and is restored on another server.
func TestACharacterIsSavedAlone(t *testing.T) {
	from, to := start(t, build{place: placeKeep}), start(t, build{place: placeKeep})
	c := from.join(1)
	from.outfit(c.ServerPlayer)
	inPlay, err := from.SavePlayer(c.ServerPlayer)
	require.NoError(t, err)
	to.load(from.saved())
	assert.Equal(t, 3, count[rep.Actor](to))

	var taken []byte
	from.Server.OnLeave(func(l *server.Leave) {
		taken, err = from.TakePlayer(l)
		assert.NoError(t, err)
		to.load(from.saved())
	})
	from.leave(c)
	assert.Equal(t, inPlay, taken)
	assert.Equal(t, 3, count[rep.Actor](from))
	assert.Equal(t, 3, count[rep.Actor](to), "a save in a leave hook has the controller")
	_, err = from.SavePlayer(c.ServerPlayer)
	require.Error(t, err)
	require.Error(t, from.LoadPlayer(c.ServerPlayer, taken))

	to.join(0)
	to.Server.OnLogin(func(p *server.Player) error { return to.LoadPlayer(p, taken) })
	to.assertOutfitted(to.join(1), ecs.Entity{})
}

// WORLD-1: a rule for a player's own group admits nobody else after a load. With a region it admits that user again.
func TestARuleForOnePlayerIsNotGivenToAnother(t *testing.T) {
	for _, hasRegion := range []bool{false, true} {
		from, to := start(t, build{}), start(t, build{})
		if hasRegion {
			region := server.RegionConfig{Region: server.Region{MinX: -500, MinY: -500, MaxX: 500, MaxY: 500}}
			require.NoError(t, errors.Join(from.Server.SetIDSpace(1), from.Server.SetRegion(region)))
			require.NoError(t, errors.Join(to.Server.SetIDSpace(2), to.Server.SetRegion(region)))
		}
		require.NoError(t, from.Server.SetRule(from.Spawn(Name{"loot"}, Position{}), from.join(1).ServerPlayer.Group(), repgraph.Restrict))
		to.load(from.saved())
		other, same := to.join(2), to.join(1)
		to.Settle()
		assert.False(t, other.Has(to.named("loot")))
		assert.Equal(t, hasRegion, same.Has(to.named("loot")))
	}
}

// WORLD-7: goods that move among players and the world add up in every save, whoever is in play, through many restarts.
func TestGoldAddsUpInEverySave(t *testing.T) {
	const users = 4
	begin := func() *game {
		g := start(t, withCharacters)
		g.Server.OnJoin(func(p *server.Player) {
			if p.Pawn().IsZero() {
				g.outfit(p)
			}
		})
		// This hook is added after the saver's, and what it does must still be saved.
		g.Server.OnLeave(func(l *server.Leave) {
			g.pouch(l.Player).Coins--
			get[Gold](g, g.named("cellar")).Coins++
		})
		return g
	}
	g := begin()
	random := g.Random
	for range 8 {
		var clients []*simtest.Client
		for user := range uint64(users) {
			clients = append(clients, g.join(user+1))
		}
		require.EqualValues(t, 30+100*users, g.gold())
		for _, c := range clients {
			squire, amount := get[Knight](g, c.ServerPlayer.Pawn()).Squire, random.Int64N(50)
			g.pouch(c.ServerPlayer).Coins -= 2 * amount
			get[Gold](g, g.named("gate")).Coins += amount
			owners := []ecs.Entity{{}, squire, g.named("gate"), clients[users-1].ServerPlayer.Pawn()}
			g.Spawn(rep.Actor{Owner: owners[random.IntN(len(owners))]}, Gold{Coins: amount})
			// An actor of the map stays with the world, whoever owns it.
			get[rep.Actor](g, g.named("gate")).Owner = squire
			if random.IntN(2) == 0 {
				g.leave(c)
			}
		}
		if random.IntN(3) == 0 {
			require.NoError(t, g.Server.Close())
		}
		data := g.saved()
		// A build that restores no characters hands them on.
		between := start(t, build{place: placeKeep})
		between.load(data)
		g = begin()
		g.load(between.saved())
	}
}

// WORLD-7: a character is in play once at most, and neither a refusal, a kept pawn nor a travel loses or doubles anything.
func TestACharacterIsKeptOnce(t *testing.T) {
	g := start(t, withCharacters)
	first := g.join(1)
	g.outfit(first.ServerPlayer)
	refusal := func() error {
		c := g.DialAs(1, client.Config{})
		g.Until(func() bool { return c.Err != nil })
		require.ErrorIs(t, c.Err, wire.ErrRefused)
		return c.Err
	}
	assert.ErrorContains(t, refusal(), save.ErrInPlay.Error())
	_, err := g.Load(bytes.NewReader(g.saved()))
	require.ErrorIs(t, err, save.ErrInPlay)

	first.Paused = true
	g.Until(first.ServerPlayer.Interrupted)
	assert.ErrorContains(t, refusal(), save.ErrInPlay.Error())
	require.True(t, g.Within(time.Second, func() bool { return !first.ServerPlayer.InPlay() }), "the silent client is still in play")
	allow := g.Server.OnLogin(func(*server.Player) error { return errors.New("banned") })
	assert.ErrorContains(t, refusal(), "banned")
	assert.EqualValues(t, 30, g.gold())
	allow()

	second, gate := g.join(1), g.named("gate")
	require.NoError(t, g.Server.Travel("keep"))
	g.Run(time.Second)
	g.assertOutfitted(second, gate)
	g.Server.OnLeave(func(l *server.Leave) { l.KeepPawn = true })
	g.leave(second)
	assert.Zero(t, g.join(1).ServerPlayer.Pawn())
	assert.EqualValues(t, 130, g.gold())
}

// WORLD-13
func TestACharacterKeepsItsReferencesToTheWorld(t *testing.T) {
	g := start(t, withCharacters)
	g.Spawn(Name{"ship"})
	ecs.NewWith(g.World, Name{"guild"}, Weather{})
	for user := range uint64(2) {
		c, wolf := g.join(user+1), g.Spawn(Name{"wolf"})
		g.outfit(c.ServerPlayer)
		hero := c.ServerPlayer.Pawn()
		ecs.NewMap[Journal](g.World).Set(hero, Journal{Visits: map[ecs.Entity]int{g.named("guild"): 1, g.named("cellar"): 2, wolf: 3}})
		ecs.NewMap[Leash](g.World).Set(hero, Leash{})
		ecs.SetTarget(g.World, hero, ecs.ComponentID[Leash](g.World), g.named("ship"))
		if user == 0 {
			g.leave(c)
		}
		g.World.RemoveEntity(wolf)
	}
	check := func(g *game, user uint64) {
		c := g.join(user)
		g.assertOutfitted(c, g.named("gate"))
		hero := c.ServerPlayer.Pawn()
		assert.Equal(t, map[ecs.Entity]int{g.named("guild"): 1, g.named("cellar"): 2, {}: 3}, get[Journal](g, hero).Visits)
		assert.Equal(t, g.named("ship"), ecs.Target(g.World, hero, ecs.ComponentID[Leash](g.World)))
	}
	// A build that restores no characters hands their references on too.
	between, to := start(t, build{place: placeKeep}), start(t, withCharacters)
	between.load(g.saved())
	to.load(between.saved())
	check(g, 1)
	check(to, 1)
	check(to, 2)
}

// WORLD-13: a world that has been reset gives its old handles to new entities.
func TestAReferenceDoesNotOutliveAReset(t *testing.T) {
	b := build{Config: save.Config{Character: save.ByUser}}
	g, to := start(t, b), start(t, b)
	ship, c := g.Spawn(Name{"ship"}), g.join(1)
	c.ServerPlayer.Possess(g.Spawn(Knight{ship}))
	g.leave(c)
	g.World.Reset()
	require.Equal(t, ship, g.Spawn(Name{"rock"}))
	to.load(g.saved())
	for _, g := range []*game{g, to} {
		assert.Zero(t, get[Knight](g, g.join(1).ServerPlayer.Pawn()).Squire)
	}
}
