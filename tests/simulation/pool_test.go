package simulation_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
)

// use is one use of a pooled entity. The server writes First in every tick, and a client must keep one of this use's values.
type use struct {
	Number int32
	First  struct{ Use, Tick int32 } `net:"initial"`
}

var poolCall = rep.NewMulticast[struct{}]("call")

var poolSchema = rep.NewSchema("pool/1", rep.Component[use]("use"), rep.Component[spot]("spot"), poolCall)

// pooled is an actor or a subobject that a game takes away and uses again.
type pooled struct {
	entity ecs.Entity
	number int32
	isAway bool
	// seen is what the client had in its last frame.
	seen use
}

// takeAway uses each of the ways in which a component can leave a client.
func (p *pooled) takeAway(g *simtest.Game) {
	p.isAway = true
	actor, subobject := ecs.NewMap[rep.Actor](g.World).Get(p.entity), ecs.NewMap[rep.Subobject](g.World).Get(p.entity)
	switch way := g.Random.IntN(3); {
	case way == 0:
		ecs.NewMap[use](g.World).Remove(p.entity)
	case actor != nil:
		actor.Hidden = true
	case way == 1:
		subobject.Group = 1
	default:
		subobject.Condition = rep.Never
	}
}

func (p *pooled) bringBack(g *simtest.Game) {
	p.isAway = false
	p.number++
	if actor := ecs.NewMap[rep.Actor](g.World).Get(p.entity); actor != nil {
		actor.Hidden = false
	} else {
		subobject := ecs.NewMap[rep.Subobject](g.World).Get(p.entity)
		subobject.Group, subobject.Condition = 0, rep.Always
	}
}

// PROP-6, PROP-19: with entities that come and go for a tick or a few, calls and other changes of structure, a client's
// initial value is always of the present use, and never changes within one.
func TestAPoolOfEntities(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g := simtest.New(t, poolSchema, simtest.Config{Seed: seed, Conditions: simtest.Rough})
			c, uses, spots := g.Join(), ecs.NewMap[use](g.World), ecs.NewMap[spot](g.World)
			holder, pool := g.Spawn(), []*pooled{{entity: g.Spawn()}, {entity: g.Spawn()}}
			for range 3 {
				pool = append(pool, &pooled{entity: g.Spawn(rep.Subobject{Of: holder})})
			}
			for tick := range int32(300) {
				for _, p := range pool {
					switch deed := g.Random.IntN(12); {
					case p.isAway && deed < 8:
						p.bringBack(g)
					case deed == 0:
						p.takeAway(g)
					case deed == 1 && spots.Has(p.entity):
						spots.Remove(p.entity)
					case deed == 1:
						spots.Set(p.entity, spot{})
					case deed == 2 && seed%2 == 0:
						require.NoError(t, server.Multicast(g.Server, poolCall, p.entity, struct{}{}))
					}
					if !p.isAway {
						value := use{Number: p.number + 1}
						value.First.Use, value.First.Tick = value.Number, tick
						uses.Set(p.entity, value)
					}
				}
				g.Step()
				for _, p := range pool {
					if got := simtest.Seen[use](c, p.entity); got != nil {
						require.Equal(t, got.Number, got.First.Use, "tick %d", tick)
						require.True(t, got.Number != p.seen.Number || *got == p.seen, "tick %d: %v became %v", tick, p.seen, *got)
						p.seen = *got
					}
				}
			}
		})
	}
}
