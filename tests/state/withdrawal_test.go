package state_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

// PROP-18: a driver who becomes a mere owner, and then an onlooker, has at each step just what a newcomer in that role
// would have, however the condition is given.
func TestAFormerOwnerLosesWhatOnlyOwnersGet(t *testing.T) {
	for _, condition := range []rep.Condition{rep.InitialOnly, rep.OwnerOnly, rep.InitialOrOwner, rep.AutonomousOnly, rep.SimulatedOnly} {
		for n, carrier := range carriers(condition) {
			t.Run(fmt.Sprint(carrier.name, " ", condition), func(t *testing.T) {
				g := simtest.New(t, schemaWith(carrier.item), simtest.Config{Seed: uint64(n), Conditions: simtest.Rough})
				a, actor, value := g.Join(), g.Spawn(score{}), newSecret(g)
				e := carrier.attach(g, actor)
				*carrier.value(g.World, e) = value
				holds := func(role int) {
					t.Helper()
					g.Settle()
					got := carrier.value(a.World(), a.Of(e))
					switch {
					case entitled[condition].first[role]:
						require.Equal(t, &value, got, "role %d", role)
					case carrier.name == "field" || carrier.name == "dynamic field":
						require.Equal(t, &secret{}, got, "role %d", role)
					default:
						require.Nil(t, got, "role %d", role)
					}
				}
				a.ServerPlayer.Possess(actor)
				holds(2)
				a.ServerPlayer.Possess(g.Spawn())
				actorOf(g, actor).Owner = a.ServerPlayer.Controller()
				holds(1)
				actorOf(g, actor).Owner = ecs.Entity{}
				holds(0)
				actorOf(g, actor).Owner = a.ServerPlayer.Controller()
				holds(1)
			})
		}
	}
}

// PROP-18: on an actor of the map, a former owner is left with what its own map made, as a newcomer is.
func TestAFormerOwnerKeepsWhatItsMapMade(t *testing.T) {
	schema := schemaWith(rep.Component[byField]("fields"), rep.Component[whole]("whole", rep.When(rep.OwnerOnly)))
	g := simtest.New(t, schema, simtest.Config{Conditions: simtest.Rough})
	a, made, later := g.Join(), newSecret(g), newSecret(g)
	ecs.NewWith(a.World(), rep.Place("house"), byField{Owner: made}, whole{made})
	house := g.Spawn(rep.Place("house"), byField{Owner: later}, whole{later}, rep.Actor{Owner: a.ServerPlayer.Controller()})
	for _, want := range []secret{later, made} {
		g.Settle()
		require.Equal(t, []secret{want, want}, []secret{seen[byField](t, a, house).Owner, seen[whole](t, a, house).Value})
		actorOf(g, house).Owner = ecs.Entity{}
	}
}

// PROP-18: an actor of the map outlasts a session, and must not show its owner's values to whoever logs in next.
func TestASessionsEndWithdrawsFromTheMap(t *testing.T) {
	schema := schemaWith(rep.Component[byField]("fields"), rep.Component[whole]("whole", rep.When(rep.OwnerOnly)))
	g := simtest.New(t, schema, simtest.Config{Conditions: simtest.Rough})
	a, made, later := g.Join(), newSecret(g), newSecret(g)
	house := ecs.NewWith(a.World(), rep.Place("house"), byField{Owner: made}, whole{made})
	shed := ecs.NewWith(a.World(), rep.Place("shed"))
	for _, name := range []string{"house", "shed"} {
		g.Spawn(rep.Place(name), byField{Owner: later}, whole{later}, rep.Actor{Owner: a.ServerPlayer.Controller()})
	}
	g.Settle()
	fields, wholes := ecs.NewMap[byField](a.World()), ecs.NewMap[whole](a.World())
	require.Equal(t, later, wholes.Get(shed).Value)

	require.NoError(t, a.Close())
	require.Equal(t, []secret{made, made}, []secret{fields.Get(house).Owner, wholes.Get(house).Value})
	require.Zero(t, fields.Get(shed).Owner)
	require.False(t, wholes.Has(shed))
}

// PROP-18: an actor of the map that freezes as it changes hands loses the owner's values when it is relevant again.
func TestAFrozenActorLosesOwnerValuesOnItsReturn(t *testing.T) {
	g := simtest.New(t, schemaWith(rep.Component[byField]("fields")), simtest.Config{Conditions: simtest.Rough})
	a, value := g.Join(), newSecret(g)
	ecs.NewWith(a.World(), rep.Place("house"))
	house := g.Spawn(rep.Place("house"), byField{Owner: value}, rep.Actor{Owner: a.ServerPlayer.Controller()})
	g.Settle()
	require.Equal(t, value, seen[byField](t, a, house).Owner)
	*actorOf(g, house) = rep.Actor{Hidden: true}
	g.Settle()
	actorOf(g, house).Hidden = false
	g.Settle()
	require.Zero(t, seen[byField](t, a, house).Owner)
}

// PROP-19: a former owner was sent every change of such a field, and is now owed its initial value like anyone else.
func TestAFrozenActorRenewsWhatItsOwnerHad(t *testing.T) {
	type tally struct {
		Count uint8 `net:"initialorowner"`
	}
	g := simtest.New(t, schemaWith(rep.Component[tally]("tally")), simtest.Config{Conditions: simtest.Rough})
	a := g.Join()
	ecs.NewWith(a.World(), rep.Place("house"))
	house := g.Spawn(rep.Place("house"), tally{1}, rep.Actor{Owner: a.ServerPlayer.Controller()})
	g.Settle()
	*actorOf(g, house) = rep.Actor{Hidden: true}
	g.Settle()
	ecs.NewMap[tally](g.World).Set(house, tally{2})
	actorOf(g, house).Hidden = false
	g.Settle()
	require.EqualValues(t, 2, seen[tally](t, a, house).Count)
}

// valuables has each kind of value, some with tags that cannot encode zero.
type valuables struct {
	Level  uint8 `net:"min=1,max=9"`
	Name   string
	Motto  [4]byte `net:"text"`
	Since  time.Time
	Friend ecs.Entity
	Aim    [3]float32     `net:"unit"`
	List   []int16        `net:"len=4"`
	Counts map[string]int `net:"len=4"`
	Used   uint8
	Slots  [3]uint8 `net:"count=Used"`
	Voxels [256]uint8
}

// PROP-18: every kind of field becomes zero and its hooks hear of it, also in a client of another version. What the client
// keeps beside those fields stays.
func TestWithdrawnFieldsBecomeZero(t *testing.T) {
	type safe struct {
		Public uint8
		Inside valuables `net:"owner"`
		Local  int       `net:"-"`
	}
	type olderSafe struct {
		Inside valuables `net:"owner"`
		Public uint16
	}
	schema := schemaWith(rep.Component[safe]("safe"), rep.Evolving())
	newClient := func(d wire.Dialer, config client.Config) (*client.Client, error) {
		return client.New(ecs.NewWorld(), schema, d, config)
	}
	g := simtest.New(t, schema, simtest.Config{Conditions: simtest.Rough, NewClient: newClient})
	same := g.Join()
	schema = schemaWith(rep.Component[olderSafe]("safe"), rep.Evolving())
	older := g.Join()
	friend := g.Spawn()
	inside := valuables{
		5, "gold", [4]byte{'a'}, time.Unix(1000, 0), friend, [3]float32{1}, []int16{1}, map[string]int{"a": 1}, 1, [3]uint8{1}, [256]uint8{1},
	}
	e := g.Spawn(safe{Public: 7, Inside: inside}, rep.Actor{Owner: same.ServerPlayer.Controller()})
	g.Settle()
	ecs.NewMap[safe](same.World()).Get(same.Of(e)).Local = 3
	var changes []client.Change[safe]
	client.OnField(same.Client, "Inside", client.WhenChanged, func(c client.Change[safe]) { changes = append(changes, c) })

	actorOf(g, e).Owner = older.ServerPlayer.Controller()
	g.Settle()
	require.Equal(t, "gold", seen[olderSafe](t, older, e).Inside.Name)
	actorOf(g, e).Owner = ecs.Entity{}
	g.World.RemoveEntity(friend)
	g.Settle()
	require.Equal(t, safe{Public: 7, Local: 3}, seen[safe](t, same, e))
	require.Equal(t, olderSafe{Public: 7}, seen[olderSafe](t, older, e))
	require.Len(t, changes, 1)
	require.Equal(t, "gold", changes[0].Old.Inside.Name)
	require.Equal(t, safe{Public: 7}, changes[0].New)
}

type buff struct {
	Start int32 `net:"initial"`
	Age   int32
}

// PROP-19: whatever comes back brings its present initial values, once, whether or not the client heard that it had gone.
func TestInitialValuesAfterABriefAbsence(t *testing.T) {
	subobject := func(g *simtest.Game, e ecs.Entity) *rep.Subobject { return ecs.NewMap[rep.Subobject](g.World).Get(e) }
	for name, absence := range map[string]struct {
		isSubobject bool
		set         func(g *simtest.Game, e ecs.Entity, isGone bool)
	}{
		"a hidden actor": {false, func(g *simtest.Game, e ecs.Entity, isGone bool) { actorOf(g, e).Hidden = isGone }},
		"a removed component": {false, func(g *simtest.Game, e ecs.Entity, isGone bool) {
			if isGone {
				ecs.NewMap[buff](g.World).Remove(e)
			}
		}},
		"an unlisted subobject": {true, func(g *simtest.Game, e ecs.Entity, isGone bool) { subobject(g, e).Unlisted = isGone }},
		"an excluded subobject": {true, func(g *simtest.Game, e ecs.Entity, isGone bool) {
			subobject(g, e).Condition = map[bool]rep.Condition{true: rep.Never}[isGone]
		}},
	} {
		t.Run(name, func(t *testing.T) {
			link := simnet.Conditions{Latency: 100 * time.Millisecond}
			g := simtest.New(t, schemaWith(rep.Component[buff]("buff")), simtest.Config{Conditions: link})
			a, e := g.Join(), g.Spawn(score{})
			if absence.isSubobject {
				e = g.Spawn(rep.Subobject{Of: e})
			}
			// Bit n of the pattern says whether the client gets tick n of two absences.
			for pattern := range int32(16) {
				var last int32
				for tick := range int32(4) {
					a.Link.SetConditions(link, simnet.Conditions{Latency: link.Latency, Loss: float64(1 - pattern>>tick&1)})
					last = 100*pattern + tick
					set(g.World, e, buff{Start: last})
					absence.set(g, e, tick%2 == 0)
					g.Step()
				}
				a.Link.SetConditions(link, link)
				// The next record is the first that is sure to arrive. Later ones must not replace its value.
				for age := range int32(10) {
					set(g.World, e, buff{Start: last + 10*min(age, 1), Age: age + 1})
					g.Step()
				}
				g.Settle()
				require.Equal(t, buff{last, 10}, seen[buff](t, a, e), "pattern %04b", pattern)
			}
		})
	}
}

// PROP-19: a return replaces the value once, however long the client then hears nothing.
func TestInitialValuesAfterALongSilence(t *testing.T) {
	newClient := func(d wire.Dialer, config client.Config) (*client.Client, error) {
		config.Timeout = time.Minute
		return client.New(ecs.NewWorld(), schemaWith(rep.Component[buff]("buff")), d, config)
	}
	config := simtest.Config{Server: server.Config{Timeout: time.Minute}, NewClient: newClient}
	g := simtest.New(t, schemaWith(rep.Component[buff]("buff")), config)
	a, e := g.Join(), g.Spawn(buff{Start: 1})
	g.Settle()
	a.Link.SetConditions(simnet.Conditions{}, simnet.Conditions{Loss: 1})
	ecs.NewMap[buff](g.World).Remove(e)
	g.Step()
	set(g.World, e, buff{Start: 2})
	g.Steps(300)
	require.Equal(t, buff{Start: 1}, seen[buff](t, a, e))
	a.Link.SetConditions(simnet.Conditions{}, simnet.Conditions{})
	g.Settle()
	require.Equal(t, buff{Start: 2}, seen[buff](t, a, e))

	// The client gets this return, but the server does not hear so, and sends the full record again much later.
	a.Link.SetConditions(simnet.Conditions{Loss: 1}, simnet.Conditions{Loss: 1})
	ecs.NewMap[buff](g.World).Remove(e)
	g.Step()
	set(g.World, e, buff{Start: 3})
	a.Link.SetConditions(simnet.Conditions{Loss: 1}, simnet.Conditions{})
	g.Steps(3)
	a.Link.SetConditions(simnet.Conditions{Loss: 1}, simnet.Conditions{Loss: 1})
	set(g.World, e, buff{Start: 4})
	g.Steps(300)
	a.Link.SetConditions(simnet.Conditions{}, simnet.Conditions{})
	g.Settle()
	require.Equal(t, buff{Start: 3}, seen[buff](t, a, e))
}

// PROP-6: a subobject that stays with a client, through a tick that changes both its group and its actor's owner, has not returned.
func TestTwoChangesInATickRenewNothing(t *testing.T) {
	g := simtest.New(t, schemaWith(rep.Component[buff]("buff")), simtest.Config{})
	a, actor := g.Join(), g.Spawn()
	part := g.Spawn(rep.Subobject{Of: actor}, buff{Start: 1})
	a.ServerPlayer.JoinGroup(1)
	g.Settle()
	set(g.World, part, buff{Start: 2})
	ecs.NewMap[rep.Subobject](g.World).Get(part).Group = 1
	actorOf(g, actor).Owner = a.ServerPlayer.Controller()
	g.Settle()
	require.Equal(t, buff{Start: 1}, seen[buff](t, a, part))
}

// PROP-19: a return is noticed in a game whose only initial condition is that of a subobject or a switch.
func TestInitialConditionsThatNoTypeDeclares(t *testing.T) {
	for _, isSubobject := range []bool{true, false} {
		g := simtest.New(t, schemaWith(rep.Component[whole]("whole", rep.Dynamic())), simtest.Config{})
		a, actor, later := g.Join(), g.Spawn(), newSecret(g)
		e := actor
		if isSubobject {
			e = g.Spawn(rep.Subobject{Of: actor, Condition: rep.InitialOnly})
		} else {
			require.NoError(t, server.SetCondition[whole](g.Server, e, "", rep.InitialOnly))
		}
		set(g.World, e, whole{newSecret(g)})
		g.Settle()
		a.Link.SetConditions(simnet.Conditions{}, simnet.Conditions{Loss: 1})
		actorOf(g, actor).Hidden = true
		g.Step()
		actorOf(g, actor).Hidden = false
		set(g.World, e, whole{later})
		g.Step()
		a.Link.SetConditions(simnet.Conditions{}, simnet.Conditions{})
		g.Settle()
		require.Equal(t, later, seen[whole](t, a, e).Value)
	}
}
