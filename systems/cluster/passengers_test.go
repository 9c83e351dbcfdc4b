package cluster_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// GHOST-13: players and other actors stay on a vehicle that drives over a border, and on one that jumps to a zone which is no
// neighbour, whether or not a player drives it and whatever their own positions are.
func TestPassengersStayOnTheirVehicle(t *testing.T) {
	t.Parallel()
	for name, hasDriver := range map[string]bool{"a bus": false, "a player's car": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1)
			west, east, far := w.start("west", inRegion(square(-2, 0))), w.start("east", inRegion(square(-1, 0))), w.start("far", inRegion(square(3, 0)))
			w.awaitNeighbours(west, "east")
			stop, seat := Position{-1010, 500}, Position{1, 0}
			vehicle := ecs.NewWith(west.world, rep.Actor{}, stop)
			vehicleID := west.server.ID(vehicle)
			var riders []wire.NetID
			for i, at := range []Position{stop, seat} {
				w.join(uint64(i+1), west)
				for _, e := range []ecs.Entity{west.Player(uint64(i + 1)).Pawn(), ecs.NewWith(west.world, rep.Actor{}, at)} {
					marker := ecs.NewMap[rep.Actor](west.world).Get(e)
					marker.Parent, marker.Attached, marker.Relative = vehicle, true, at == seat
					riders = append(riders, west.server.ID(e))
					*west.positionOf(west.server.ID(e)) = at
				}
			}
			if hasDriver {
				w.join(3, west)
				west.Player(3).Possess(vehicle)
			}

			from := west
			for _, leg := range []struct {
				to *zone
				x  float64
			}{{east, -990}, {far, 3500}} {
				w.step()
				from.positionOf(vehicleID).X = leg.x
				w.until("all have crossed", func() bool {
					return leg.to.isAuthorityOf(vehicleID) && !slices.ContainsFunc(riders, func(id wire.NetID) bool { return !leg.to.isAuthorityOf(id) })
				})
				for _, id := range riders {
					require.Equal(t, leg.to.server.Entity(vehicleID), ecs.NewMap[rep.Actor](leg.to.world).Get(leg.to.server.Entity(id)).Parent)
				}
				from = leg.to
			}
		})
	}
}

// GHOST-13, GHOST-5: a replacement leaves everyone on a player's car, and its players miss none of a neighbour's multicasts.
func TestAReplacementKeepsPassengersAndMulticasts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1)
	w.schema = rep.NewSchema("test/1", items, toll)
	east, old := w.start("east", inRegion(square(1, 0))), w.start("west", inRegion(square(0, 0)))
	car, bell := ecs.NewWith(old.world, rep.Actor{}, Position{990, 500}), ecs.NewWith(east.world, rep.Actor{}, Position{1010, 500})
	bots := []*bot{w.join(1, old), w.join(2, old), w.join(3, old)}
	old.Player(2).Possess(car)
	carID := old.server.ID(car)
	var riders []wire.NetID
	for _, e := range []ecs.Entity{old.Player(1).Pawn(), old.Player(3).Pawn(), ecs.NewWith(old.world, rep.Actor{}, Position{})} {
		marker := ecs.NewMap[rep.Actor](old.world).Get(e)
		marker.Parent, marker.Attached, marker.Relative = car, true, true
		riders = append(riders, old.server.ID(e))
	}
	tolls, heard := int32(0), make([]int32, len(bots))
	for i, b := range bots {
		w.until("the client has the bell", func() bool { return !b.Entity(east.server.ID(bell)).IsZero() })
		client.HandleMulticast(b.Client, toll, func(_ client.Request, n numbered) {
			require.Equal(t, heard[i], n.Number)
			heard[i]++
		})
		b.OnDespawn(func(d client.Despawn) { assert.NotContains(t, riders, b.ID(d.Entity)) })
	}
	w.system = func(z *zone) {
		if z == east {
			require.NoError(t, server.Multicast(z.server, toll, bell, numbered{Number: tolls}))
			tolls++
		}
	}
	next := w.startSuccessor("west", successorOf(inRegion(square(0, 0)), "new"))
	w.until("the zone has been replaced", old.server.Drained)
	made := tolls
	w.until("all have heard the bell", func() bool { return slices.Min(heard) > made })
	for _, id := range riders {
		assert.Equal(t, carID, next.server.ID(ecs.NewMap[rep.Actor](next.world).Get(next.server.Entity(id)).Parent))
	}
}
