package simulation_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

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

// WORLD-1, WORLD-2, WORLD-7, WORLD-13: at moments of the main simulation's game, the world and each character are saved, and loaded
// into a new server. Each must be as it was, down to the last bit, reference and setting.
func TestASavedWorldEqualsTheOriginal(t *testing.T) {
	const ticksPerSave = 47
	count, compared := *seeds, 0
	if count == 0 {
		count = scaled(20)
	}
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			g := newGame(seed)
			g.startServer(1)
			saver := save.New(g.server, save.Config{})
			g.addMachine()
			g.addMachine()
			compare := func() {
				if g.tick%ticksPerSave == 0 && g.server.MapLoaded() {
					compared += g.compareWithLoaded(t, saver)
				}
			}
			// Before a Send the server has yet to see the tick's changes.
			if seed%2 == 0 {
				g.server.BeforeSend(compare)
			}
			for g.tick < g.ticks {
				g.step()
				if seed%2 == 1 {
					compare()
				}
			}
		})
	}
	require.NotZero(t, compared)
}

// compareWithLoaded returns how many entities it has compared.
func (g *game) compareWithLoaded(t *testing.T, saver *save.Saver) (compared int) {
	// The characters come first, so that the world's save leaves them out.
	characters := map[*server.Player][]byte{}
	for p := range g.server.Players {
		var err error
		characters[p], err = saver.SavePlayer(p)
		require.NoError(t, err)
	}
	var data bytes.Buffer
	require.NoError(t, saver.Save(&data).Wait())
	if g.tick%3 == 0 {
		g.compareCharacter(t, data.Bytes())
	}
	loaded, w, loader := g.loadCopy(t, &data)
	defer loaded.Faults()

	same := func(original, restored *server.Player) {
		want := portray(g.server, g.world, original, false)
		require.Equal(t, want, portray(loaded.Server, w, restored, false), "tick %d", g.tick)
		compared += len(want)
	}
	same(nil, nil)
	for p := range g.server.Players {
		restored := loaded.Join().ServerPlayer
		require.NoError(t, loader.LoadPlayer(restored, characters[p]))
		same(p, restored)
	}
	return compared
}

// loadCopy loads a save into a new server, on which user 1 has a character. The caller must take its faults, since it
// lacks the game's classes, and the game makes cycles on purpose.
func (g *game) loadCopy(t *testing.T, data *bytes.Buffer) (*simtest.Game, *world, *save.Saver) {
	w := newWorld()
	loaded := simtest.New(t, schema, simtest.Config{NewServer: func(transport wire.Transport, config server.Config) (*server.Server, error) {
		config.Map = g.server.Map()
		config.LoadMap = func(load *rep.MapLoad) {
			load.Done(func() {
				for _, a := range g.maps[load.Name()] {
					placeIn(w, a)
				}
			})
		}
		return server.New(w.World, schema, transport, config)
	}})
	loader := save.New(loaded.Server, save.Config{Character: save.ByUser})
	loaded.Until(loaded.Server.MapLoaded)
	_, err := loader.Load(data)
	require.NoError(t, err)
	return loaded, w, loader
}

// compareCharacter gives some of a saved world's actors to a character, which must come back from another save with all
// its references to the rest.
func (g *game) compareCharacter(t *testing.T, data []byte) {
	first, w, saver := g.loadCopy(t, bytes.NewBuffer(data))
	defer first.Faults()
	c := first.Await(first.DialAs(1, client.Config{}))
	for i, e := range w.with(w.actor, nil) {
		if i%3 == 0 && e != c.ServerPlayer.Controller() {
			get[rep.Actor](w, e, w.actor).Owner = c.ServerPlayer.Controller()
		}
	}
	first.Step()
	want := portray(first.Server, w, c.ServerPlayer, true)
	if len(want)%2 == 0 {
		c.Disconnect()
		first.Until(func() bool { return !c.ServerPlayer.InPlay() })
	}
	var again bytes.Buffer
	require.NoError(t, saver.Save(&again).Wait())
	second, w, _ := g.loadCopy(t, &again)
	defer second.Faults()
	c = second.Await(second.DialAs(1, client.Config{}))
	require.Equal(t, want, portray(second.Server, w, c.ServerPlayer, true), "tick %d", g.tick)
}

// portrait is the entities of one player, or of none, in words that do not depend on the server that has them.
type portrait struct {
	server *server.Server
	world  *world
	player *server.Player
	// names has a name for each of the entities.
	names map[ecs.Entity]string
}

// portray leaves references to the entities of others blank, unless it is to name all.
func portray(srv *server.Server, w *world, player *server.Player, namesAll bool) (lines []string) {
	p := portrait{srv, w, player, map[ecs.Entity]string{}}
	for _, e := range w.with(w.actor, nil) {
		if namesAll || p.holder(e) == player {
			p.names[e] = fmt.Sprint("actor ", get[tag](w, e, w.tag))
			// A load builds the static subobjects that the next Send would have.
			srv.Subobject(e, "gear")
		}
	}
	for _, e := range w.with(w.subobject, nil) {
		if of := get[rep.Subobject](w, e, w.subobject).Of; strings.HasPrefix(p.names[of], "actor") {
			p.names[e] = fmt.Sprint("part ", get[tag](w, e, w.tag), srv.Subobject(of, "gear") == e, " of ", p.names[of])
		}
	}
	for e := range p.names {
		actor := e
		if marker := get[rep.Subobject](w, e, w.subobject); marker != nil && !ecs.Has(w.World, e, w.actor) {
			actor = marker.Of
		}
		if p.holder(actor) == player {
			lines = append(lines, p.entity(e))
		}
	}
	slices.Sort(lines)
	return lines
}

// holder returns the player whose character an actor is part of. The map's actors, and what they own, are nobody's.
func (p portrait) holder(actor ecs.Entity) *server.Player {
	owner := p.server.OwningPlayer(actor)
	for e := actor; owner != nil && e != owner.Controller(); e = p.owner(e) {
		if ecs.Has(p.world.World, e, p.world.placed) {
			return nil
		}
	}
	return owner
}

func (p portrait) owner(actor ecs.Entity) ecs.Entity {
	if controller := p.server.Controller(actor); !controller.IsZero() {
		return controller
	}
	return get[rep.Actor](p.world, actor, p.world.actor).Owner
}

func (p portrait) entity(e ecs.Entity) string {
	var parts []string
	for _, id := range ecs.AppendIDs(nil, p.world.World, e) {
		t := ecs.TypeOf(p.world.World, id)
		value := reflect.NewAt(t, ecs.Get(p.world.World, e, id)).Elem()
		if id == p.world.actor {
			marker := *get[rep.Actor](p.world, e, id)
			marker.Owner = p.owner(e)
			value = reflect.ValueOf(&marker).Elem()
		}
		part := t.String() + p.value(value)
		if ecs.IsRelation(t) {
			part += " to " + p.names[ecs.Target(p.world.World, e, id)]
		}
		parts = append(parts, part)
	}
	for _, s := range p.server.AppendSettings(nil, e) {
		// A condition that has been set back to the declared one is as good as none.
		if s.Component == "" || s.Condition != rep.Always {
			parts = append(parts, fmt.Sprint(s.Component, s.Field, s.Condition, p.group(s.Group), s.Rule))
		}
	}
	slices.Sort(parts)
	return fmt.Sprint(p.names[e], ", driving ", p.names[p.server.Pawn(e)], ": ", parts)
}

func (p portrait) group(group repgraph.Group) string {
	if p.player != nil && group == p.player.Group() {
		return "own"
	}
	return fmt.Sprint(group)
}

func (p portrait) value(v reflect.Value) string {
	var parts []string
	switch entity := reflect.TypeFor[ecs.Entity](); {
	case v.Kind() == reflect.Struct && v.Type().ConvertibleTo(entity):
		return "<" + p.names[*(*ecs.Entity)(v.Addr().UnsafePointer())] + ">"
	case v.Type() == reflect.TypeFor[repgraph.Group]():
		return p.group(repgraph.Group(v.Uint()))
	case v.Kind() == reflect.Array && v.Type().Elem().Kind() == reflect.Uint8:
		return hex.EncodeToString(v.Bytes())
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			parts = append(parts, p.value(v.Field(i)))
		}
	case v.Kind() == reflect.Array || v.Kind() == reflect.Slice && !v.IsNil():
		for i := range v.Len() {
			parts = append(parts, p.value(v.Index(i)))
		}
	default:
		return fmt.Sprintf("%#v", v)
	}
	return fmt.Sprint(parts)
}
