package state_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
)

// secret holds a value in each way that one can travel.
type secret struct {
	Number float64
	Text   string
}

func newSecret(g *simtest.Game) secret {
	return secret{1 + g.Random.Float64(), fmt.Sprintf("%016x", g.Random.Uint64())}
}

func requireOffTheWire(t *testing.T, tapped *tap, s secret) {
	t.Helper()
	require.False(t, tapped.holds([]byte(s.Text)), "the text was sent")
	require.False(t, tapped.holds(bytesOf(s.Number)), "the number was sent")
}

type byField struct {
	Always         secret `net:"always"`
	Never          secret `net:"never"`
	Initial        secret `net:"initial"`
	Owner          secret `net:"owner"`
	SkipOwner      secret `net:"skipowner"`
	InitialOrOwner secret `net:"initialorowner"`
	Autonomous     secret `net:"autonomous"`
	Simulated      secret `net:"simulated"`
}

func (f *byField) under(condition rep.Condition) *secret {
	return [...]*secret{&f.Always, &f.Never, &f.Initial, &f.Owner, &f.SkipOwner, &f.InitialOrOwner, &f.Autonomous, &f.Simulated}[condition]
}

type whole struct{ Value secret }

type switched struct {
	Value secret `net:"dynamic"`
}

// entitled says, for an onlooker, an owner and a driver, who gets a first value and who gets later ones.
var entitled = [...]struct{ first, later [3]bool }{
	rep.Always:         {[3]bool{true, true, true}, [3]bool{true, true, true}},
	rep.Never:          {},
	rep.InitialOnly:    {first: [3]bool{true, true, true}},
	rep.OwnerOnly:      {[3]bool{false, true, true}, [3]bool{false, true, true}},
	rep.SkipOwner:      {[3]bool{true, false, false}, [3]bool{true, false, false}},
	rep.InitialOrOwner: {[3]bool{true, true, true}, [3]bool{false, true, true}},
	rep.AutonomousOnly: {[3]bool{false, false, true}, [3]bool{false, false, true}},
	rep.SimulatedOnly:  {[3]bool{true, true, false}, [3]bool{true, true, false}},
}

// carrier is one way to put a value under a condition.
type carrier struct {
	name string
	item rep.Item
	// attach gives the actor what carries the value, and returns the entity that has it.
	attach func(g *simtest.Game, actor ecs.Entity) ecs.Entity
	// value returns the value in either end's world, or nil.
	value func(*ecs.World, ecs.Entity) *secret
}

func carrierOf[T any](name string, field func(*T) *secret, attach func(*simtest.Game, ecs.Entity) ecs.Entity, options ...rep.ComponentOption) carrier {
	return carrier{name, rep.Component[T]("carrier", options...), attach, func(world *ecs.World, e ecs.Entity) *secret {
		if component := ecs.NewMap[T](world).Get(e); component != nil {
			return field(component)
		}
		return nil
	}}
}

func adding[T any](field string, condition ...rep.Condition) func(*simtest.Game, ecs.Entity) ecs.Entity {
	return func(g *simtest.Game, e ecs.Entity) ecs.Entity {
		set(g.World, e, *new(T))
		for _, c := range condition {
			require.NoError(g.TB, server.SetCondition[T](g.Server, e, field, c))
		}
		return e
	}
}

func carriers(condition rep.Condition) []carrier {
	ofWhole := func(w *whole) *secret { return &w.Value }
	return []carrier{
		carrierOf("field", func(f *byField) *secret { return f.under(condition) }, adding[byField]("")),
		carrierOf("component", ofWhole, adding[whole](""), rep.When(condition)),
		carrierOf("dynamic field", func(s *switched) *secret { return &s.Value }, adding[switched]("Value", condition)),
		carrierOf("dynamic component", ofWhole, adding[whole]("", condition), rep.Dynamic()),
		carrierOf("subobject", ofWhole, func(g *simtest.Game, e ecs.Entity) ecs.Entity {
			return g.Spawn(rep.Subobject{Of: e, Condition: condition}, whole{})
		}),
	}
}

// PROP-6, PROP-7, PROP-8, SUB-4: each condition, however it is given, reaches just whom it should, and what it excludes
// is at no bit offset of any packet, even when the actor is later sent whole.
func TestEveryCondition(t *testing.T) {
	for condition := range rep.Condition(len(entitled)) {
		for n, carrier := range carriers(condition) {
			if testing.Short() && n != int(condition)%5 {
				continue
			}
			t.Run(fmt.Sprint(carrier.name, " ", condition), func(t *testing.T) {
				for role := range 3 {
					g := simtest.New(t, schemaWith(carrier.item), simtest.Config{Seed: uint64(3*n + role), Conditions: simtest.Rough})
					testCondition(t, g, carrier, role, entitled[condition].first[role], entitled[condition].later[role])
				}
			})
		}
	}
}

func testCondition(t *testing.T, g *simtest.Game, carrier carrier, role int, getsFirst, getsLater bool) {
	a, other := g.Join(), g.Join()
	tapped, actor := tapInto(a), g.Spawn(score{})
	switch role {
	case 0:
		other.ServerPlayer.Possess(actor)
	case 1:
		actorOf(g, actor).Owner = a.ServerPlayer.Controller()
	default:
		a.ServerPlayer.Possess(actor)
	}
	e, want := carrier.attach(g, actor), secret{}
	for n, gets := range []bool{getsFirst, getsLater, getsLater} {
		value := newSecret(g)
		*carrier.value(g.World, e) = value
		if n == 2 {
			set(g.World, actor, label{"a new component needs a full record"})
		}
		ecs.NewMap[score](g.World).Get(actor).Points++
		g.Settle()
		if gets {
			want = value
			require.True(t, tapped.holds([]byte(value.Text)), "the search must be able to find a text")
			require.True(t, n > 0 || tapped.holds(bytesOf(value.Number)), "the search must be able to find a number")
		} else {
			requireOffTheWire(t, tapped, value)
		}
		if got := carrier.value(a.World(), a.Of(e)); got != nil || want != (secret{}) {
			require.Equal(t, &want, got, "role %d, value %d", role, n)
		}
	}
}

// PROP-8: an initial-only field of a component that has a condition of its own is not sent again with a full record.
func TestLaterInitialValuesStayOffTheWire(t *testing.T) {
	onRoughNetworks(t, schemaWith(rep.Component[byField]("fields", rep.When(rep.SkipOwner))), server.Config{}, func(t *testing.T, g *simtest.Game) {
		a, e := g.Join(), g.Spawn(byField{})
		g.Settle()
		tapped, later := tapInto(a), newSecret(g)
		set(g.World, e, byField{InitialOrOwner: later}, score{})
		g.Settle()
		requireOffTheWire(t, tapped, later)
	})
}

// PROP-6: an initial-only value comes afresh at each opening, and with a component that is added later.
func TestInitialOnlyAtEachOpening(t *testing.T) {
	onRoughNetworks(t, schemaWith(rep.Component[byField]("fields")), server.Config{}, func(t *testing.T, g *simtest.Game) {
		a, e := g.Join(), g.Spawn(score{})
		for range 3 {
			g.Settle()
			value := newSecret(g)
			set(g.World, e, byField{Initial: value}, rep.Actor{})
			g.Settle()
			require.Equal(t, value, seen[byField](t, a, e).Initial)
			actorOf(g, e).Hidden = true
		}
	})
}

// PROP-7, PROP-8: a switched-off field keeps what clients had, for that actor alone, and comes when switched on.
func TestCustomCondition(t *testing.T) {
	onRoughNetworks(t, schemaWith(rep.Component[switched]("switched")), server.Config{}, func(t *testing.T, g *simtest.Game) {
		first, second := newSecret(g), newSecret(g)
		a, e, neighbour := g.Join(), g.Spawn(switched{first}), g.Spawn(switched{first})
		g.Settle()
		tapped := tapInto(a)
		require.NoError(t, server.SetCondition[switched](g.Server, e, "Value", rep.Never))
		set(g.World, e, switched{second})
		set(g.World, neighbour, switched{})
		g.Settle()
		requireOffTheWire(t, tapped, second)
		require.Equal(t, []switched{{first}, {}}, []switched{seen[switched](t, a, e), seen[switched](t, a, neighbour)})

		require.NoError(t, server.SetCondition[switched](g.Server, e, "Value", rep.Always))
		g.Settle()
		require.Equal(t, switched{second}, seen[switched](t, a, e))
		require.ErrorIs(t, server.SetCondition[switched](g.Server, ecs.Entity{}, "Value", rep.Never), rep.ErrNoTarget)
		require.Panics(t, func() { _ = server.SetCondition[score](g.Server, e, "Points", rep.Never) })
	})
}

// PROP-8, OWN-4: unchanged owner-only cargo comes with the ownership, and the old owner loses it,
// whether the cart is awake or dormant and is handed over directly or with what owns it.
func TestNewOwner(t *testing.T) {
	onRoughNetworks(t, schemaWith(rep.Component[byField]("fields")), server.Config{}, func(t *testing.T, g *simtest.Game) {
		a, b := g.Join(), g.Join()
		for kind := range 4 {
			first, second := newSecret(g), newSecret(g)
			horse := g.Spawn(rep.Actor{Owner: a.ServerPlayer.Controller()})
			cart := g.Spawn(byField{Owner: first}, rep.Actor{Owner: horse, Dormant: kind < 2})
			g.Settle()
			tapped := tapInto(a)
			actorOf(g, []ecs.Entity{cart, horse}[kind%2]).Owner = b.ServerPlayer.Controller()
			g.Settle()
			require.Equal(t, first, seen[byField](t, b, cart).Owner)
			set(g.World, cart, byField{Owner: second})
			g.Server.Flush(cart)
			g.Settle()
			require.Equal(t, second, seen[byField](t, b, cart).Owner)
			require.Zero(t, seen[byField](t, a, cart).Owner)
			requireOffTheWire(t, tapped, second)
		}
	})
}

// PROP-8: a value that is changed while its owner lacks it, and changed back after, ends right for all.
func TestOwnerReturns(t *testing.T) {
	onRoughNetworks(t, schemaWith(rep.Component[byField]("fields")), server.Config{}, func(t *testing.T, g *simtest.Game) {
		a, b := g.Join(), g.Join()
		at := func(height float64) byField {
			return byField{Always: secret{Number: height}, Owner: secret{Number: height}, SkipOwner: secret{Number: height}}
		}
		owned := rep.Actor{Owner: a.ServerPlayer.Controller()}
		for _, gap := range []int{0, 1, 2, 5, 30} {
			lamp := g.Spawn(at(5), owned)
			g.Settle()
			for _, step := range []any{rep.Actor{}, at(1), owned, at(5)} {
				set(g.World, lamp, step)
				g.Steps(gap)
			}
			g.Settle()
			mine, theirs := seen[byField](t, a, lamp), seen[byField](t, b, lamp)
			require.Equal(t, []float64{5, 5, 5, 5}, []float64{mine.Always.Number, mine.Owner.Number, theirs.Always.Number, theirs.SkipOwner.Number})
		}
	})
}

// PROP-8: a component or a subobject that a client becomes entitled to brings its initial-only values with it.
func TestInitialValuesComeWithTheEntitlement(t *testing.T) {
	schema := schemaWith(rep.Component[byField]("fields", rep.Dynamic()))
	onRoughNetworks(t, schema, server.Config{}, func(t *testing.T, g *simtest.Game) {
		a, value := g.Join(), byField{Initial: newSecret(g)}
		owned, switchedOn, chest := g.Spawn(value), g.Spawn(value), g.Spawn(score{})
		byGroup, byCondition := g.Spawn(rep.Subobject{Of: chest, Group: 1}, value), g.Spawn(rep.Subobject{Of: chest, Condition: rep.Never}, value)
		require.NoError(t, server.SetCondition[byField](g.Server, owned, "", rep.OwnerOnly))
		require.NoError(t, server.SetCondition[byField](g.Server, switchedOn, "", rep.Never))
		g.Settle()
		require.Empty(t, ecs.Entities(a.World(), ecs.ComponentID[byField](a.World())))
		actorOf(g, owned).Owner = a.ServerPlayer.Controller()
		require.NoError(t, server.SetCondition[byField](g.Server, switchedOn, "", rep.Always))
		ecs.NewMap[rep.Subobject](g.World).Get(byCondition).Condition = rep.Always
		g.Settle()
		a.ServerPlayer.JoinGroup(1)
		g.Settle()
		for _, e := range []ecs.Entity{owned, switchedOn, byGroup, byCondition} {
			require.Equal(t, value, seen[byField](t, a, e))
		}
	})
}
