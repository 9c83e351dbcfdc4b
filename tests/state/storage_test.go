package state_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/mlange-42/arche/ecs"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/rig"
	"github.com/cellcast/cellcast/systems/server"
)

// CHAN-3, ID-1: an actor made in the tick and the storage of a destroyed one is another actor, even with the same bytes.
func TestReusedStorage(t *testing.T) {
	onRoughNetworks(t, plainSchema, server.Config{}, func(t *testing.T, g *rig.Game) {
		a := joinAt(g, 0, 0)
		for _, barrelParts := range [][]any{{place{1, 2}, label{"barrel"}}, {place{1, 2}, score{7}}} {
			crate := g.Spawn(place{1, 2}, score{7})
			g.Settle()
			crateID, events := g.Server.ID(crate), lives(a)
			g.World.RemoveEntity(crate)
			barrel := g.Spawn(barrelParts...)
			require.Equal(t, crate.ID(), barrel.ID())
			g.Settle()
			require.ElementsMatch(t, []string{"destroyed", "spawn"}, *events)
			require.True(t, a.Entity(crateID).IsZero())
			require.Equal(t, rig.Get[score](g.World, barrel), rig.Seen[score](a, barrel))
			require.Equal(t, rig.Get[label](g.World, barrel), rig.Seen[label](a, barrel))
		}
	})
}

// CHAN-3: when nothing is lost, the removal comes before the creation.
func TestReusedStorageRemovesFirst(t *testing.T) {
	g := rig.New(t, plainSchema, rig.Options{})
	a, crate := joinAt(g, 0, 0), g.Spawn(place{})
	g.Settle()
	events := lives(a)
	g.World.RemoveEntity(crate)
	g.Spawn(place{})
	g.Step()
	require.Equal(t, []string{"destroyed", "spawn"}, *events)
}

// SUB-1: a client ends with the components that an actor ends with, whether the steps fall in one tick or in several.
func TestRemoveAndAdd(t *testing.T) {
	onRoughNetworks(t, plainSchema, server.Config{}, func(t *testing.T, g *rig.Game) {
		a := joinAt(g, 0, 0)
		for gap := range 4 {
			first, second := g.Spawn(place{}, score{1}), g.Spawn(place{}, score{1})
			g.Settle()
			rig.Remove[score](g.World, first)
			rig.Remove[score](g.World, second)
			g.Steps(gap)
			rig.Set(g.World, first, score{int32(gap)})
			rig.Set(g.World, second, score{2})
			g.Steps(gap)
			rig.Remove[score](g.World, second)
			g.Settle()
			require.Equal(t, score{int32(gap)}, seen[score](t, a, first))
			require.True(t, a.Has(second))
			require.Nil(t, rig.Seen[score](a, second))
		}
	})
}

// SUB-1: only registered components of actors replicate.
func TestOnlyRegisteredComponentsOfActorsReplicate(t *testing.T) {
	type marker struct{}
	onRoughNetworks(t, schemaWith(rep.Component[marker]("marker")), server.Config{}, func(t *testing.T, g *rig.Game) {
		a := joinAt(g, 0, 0)
		actor, plain := g.Spawn(place{}, unlisted{1}, marker{}), rig.Create(g.World, place{})
		g.Settle()
		require.Equal(t, []ecs.Entity{a.Of(actor)}, rig.All[place](a.World()))
		require.Equal(t, []ecs.Entity{a.Of(actor)}, rig.All[marker](a.World()))
		require.Empty(t, rig.All[unlisted](a.World()))

		rig.Set(g.World, plain, rep.Actor{})
		rig.Remove[rep.Actor](g.World, actor)
		g.Settle()
		require.Equal(t, []ecs.Entity{a.Of(plain)}, rig.All[place](a.World()))
	})
}

// ID-1: an Actor value holds no identity.
func TestCopyingAnActorValueConfusesNothing(t *testing.T) {
	onRoughNetworks(t, plainSchema, server.Config{}, func(t *testing.T, g *rig.Game) {
		a, original := joinAt(g, 0, 0), g.Spawn(place{}, score{1}, rep.Actor{Priority: 2})
		g.Settle()
		held, duplicate := a.Of(original), g.Spawn(place{}, score{2}, *actorOf(g, original))
		*actorOf(g, original) = rep.Actor{}
		g.Settle()
		require.Equal(t, held, a.Of(original))
		require.Equal(t, []score{{1}, {2}}, []score{seen[score](t, a, original), seen[score](t, a, duplicate)})
	})
}

// ID-1: a reset reissues old handles, and none of them is taken for the actor or the controller that had it before.
func TestWorldResetOnTheServer(t *testing.T) {
	for _, gap := range []int{1, 0} {
		t.Run(fmt.Sprint(gap, " ticks before the refill"), func(t *testing.T) {
			g := rig.New(t, plainSchema, rig.Options{})
			a, old := joinAt(g, 0, 0), g.Spawn(place{}, score{1})
			a.Player.Possess(old)
			g.Settle()
			oldID := g.Server.ID(old)
			g.World.Reset()
			g.Steps(gap)
			crates := []ecs.Entity{g.Spawn(place{}, score{2}), g.Spawn(place{}, score{3}), g.Spawn(place{}, score{4})}
			require.Contains(t, crates, old)
			b := joinAt(g, 0, 0)
			g.Settle()
			require.Error(t, a.Err, "its controller went with the world")
			require.True(t, g.Server.Entity(oldID).IsZero())
			for n, crate := range crates {
				require.Nil(t, g.Server.OwningPlayer(crate))
				require.Equal(t, score{int32(n + 2)}, seen[score](t, b, crate))
			}
		})
	}
}

// ID-1: after a client resets its world, the entities that it makes are its own, though they have old handles.
func TestWorldResetOnTheClient(t *testing.T) {
	g := rig.New(t, plainSchema, rig.Options{})
	a, changed, destroyed := joinAt(g, 0, 0), g.Spawn(place{}, score{1}), g.Spawn(place{}, score{1})
	g.Settle()
	a.World().Reset()
	for range 3 {
		rig.Create(a.World(), score{50})
	}
	rig.Set(g.World, changed, score{2})
	g.World.RemoveEntity(destroyed)
	g.Settle()
	require.Equal(t, score{2}, seen[score](t, a, changed))
	own := 0
	for _, e := range rig.All[score](a.World()) {
		if rig.Get[score](a.World(), e).Points == 50 && a.Role(e) == rep.Authority {
			own++
		}
	}
	require.Equal(t, 3, own)
}

type diary struct {
	Title string
	Pages []string `net:"len=4/64"`
}

func diaryOf(n int) diary {
	return diary{fmt.Sprint("the title of diary ", n), []string{strings.Repeat(fmt.Sprint(n%10), 40), fmt.Sprint("page two of diary ", n)}}
}

// PROP-2: strings and slices that only the worlds point to survive archetype moves while the collector never rests.
func TestPointersSurviveArchetypeMoves(t *testing.T) {
	g := rig.New(t, schemaWith(rep.Component[diary]("diary")), rig.Options{})
	a := g.Join()
	var actors []ecs.Entity
	for n := range scaled(2000) {
		actors = append(actors, g.Spawn(diaryOf(n)))
	}
	g.Settle()

	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		for ; ; runtime.GC() {
			select {
			case <-stop:
				close(stopped)
				return
			default:
			}
		}
	}()
	defer func() { close(stop); <-stopped }()

	versions := make([]int, len(actors))
	for round := range scaled(30) {
		for n, e := range actors {
			switch {
			case (n+round)%7 == 0:
				// A new value stays in its row until Send has seen it.
				versions[n]++
			case rig.Get[score](g.World, e) == nil:
				rig.Set(g.World, e, score{})
			default:
				rig.Remove[score](g.World, e)
			}
		}
		for n, e := range actors {
			if (n+round)%7 == 0 {
				*rig.Get[diary](g.World, e) = diaryOf(n + versions[n])
			}
		}
		// So much takes more than one tick's packets.
		g.Steps(4)
		for n, e := range actors {
			if held := a.Of(e); round%2 == 0 {
				rig.Set(a.World(), held, unlisted{})
			} else {
				rig.Remove[unlisted](a.World(), held)
			}
			want := diaryOf(n + versions[n])
			for _, got := range []*diary{rig.Get[diary](g.World, e), rig.Seen[diary](a, e)} {
				if got.Title != want.Title || got.Pages[0] != want.Pages[0] || got.Pages[1] != want.Pages[1] {
					t.Fatalf("round %d: %q has become %q", round, want, *got)
				}
			}
		}
	}
}
