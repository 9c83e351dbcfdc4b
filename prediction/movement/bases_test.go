package movement_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/scenario"
	"github.com/cellcast/cellcast/prediction/movement"
	"github.com/cellcast/cellcast/prediction/timeline"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire/simnet"
)

var (
	embark       = prediction.NewAction[Ticket]("embark")
	harbourItems = rep.NewSchema("harbour/1", sail, embark, rep.Component[Position]("position", rep.Locates("X", "Y")))
	glide        = timeline.Motion[Sailor]{Blend: func(from, to Sailor, share float64) Sailor {
		to.X, to.Y = timeline.Lerp(from.X, to.X, share), timeline.Lerp(from.Y, to.Y, share)
		return to
	}}
	deck = movement.Size{X: 4, Y: 4}
)

type Ticket struct{ For ecs.Entity }

// harbour is a game whose bases follow their courses.
type harbour struct {
	*simtest.Game
	moves *movement.Server[Sailor, Stick]
	past  *timeline.History[Sailor]
	rafts []raft
}

type raft struct {
	entity ecs.Entity
	course func(seconds float64) movement.Base
}

type sailor struct {
	*simtest.Client
	game   *harbour
	end    *prediction.End
	moves  *movement.Client[Sailor, Stick]
	rafts  *timeline.View[movement.Base]
	others *timeline.View[Sailor]
	pawn   ecs.Entity
	input  Stick
	// frame, if it is set, runs after each frame's move.
	frame func()
}

func handleTickets(end *prediction.End) *prediction.End {
	prediction.Handle(end, embark, func(w *prediction.Window, ticket Ticket) error {
		return sail.Alter(w, func(s *Sailor) { s.On, s.Seated = ticket.For, !ticket.For.IsZero() })
	})
	return end
}

func newHarbour(t testing.TB, seed uint64, conditions simnet.Conditions) *harbour {
	return newHarbourIn(scenario.New(t, harbourItems, seed, conditions))
}

func newHarbourIn(game *simtest.Game) *harbour {
	g := &harbour{Game: game}
	g.past = timeline.Record(g.Server, glide)
	g.moves = movement.NewServer(handleTickets(prediction.NewServer(g.Server)), sail)
	bases, positions := ecs.NewMap[movement.Base](g.World), ecs.NewMap[Position](g.World)
	g.Update = func(time.Duration) {
		for _, r := range g.rafts {
			if base := bases.Get(r.entity); base != nil {
				*base = r.course(g.seconds())
				*positions.Get(r.entity) = Position{base.X, base.Y}
			}
		}
	}
	return g
}

func (g *harbour) seconds() float64 { return time.Duration(timeline.Now(g.Server)).Seconds() }

func (g *harbour) launch(actor rep.Actor, course func(seconds float64) movement.Base) ecs.Entity {
	start := g.seconds()
	r := raft{g.Spawn(actor, course(0), Position{}), func(seconds float64) movement.Base { return course(seconds - start) }}
	g.rafts = append(g.rafts, r)
	return r.entity
}

func (g *harbour) join(first Sailor) *sailor {
	s := &sailor{Client: scenario.Dial(g.Game), game: g}
	s.end = handleTickets(prediction.NewClient(s.Client.Client))
	clock := timeline.NewClock(s.Client.Client, timeline.ClockConfig{})
	s.moves = movement.NewClient(s.end, sail)
	s.rafts, s.others = s.moves.ViewBases(clock), timeline.Interpolate(clock, glide)
	s.Update = func(elapsed time.Duration) {
		if s.moves.Move(s.Player().Pawn(), s.input, elapsed) == nil && s.frame != nil {
			s.frame()
		}
	}
	g.Await(s.Client)
	s.pawn = g.Spawn(first)
	s.ServerPlayer.Possess(s.pawn)
	g.Run(1500 * time.Millisecond)
	return s
}

func (s *sailor) truth() *Sailor    { return ecs.NewMap[Sailor](s.game.World).Get(s.pawn) }
func (s *sailor) predicted() Sailor { return *simtest.Seen[Sailor](s.Client, s.pawn) }

func (s *sailor) displayed() movement.Point {
	point, _ := s.moves.Displayed(s.Player().Pawn())
	return point
}

// onRaft returns a point in the axes of a raft as this client draws it.
func (s *sailor) onRaft(raft ecs.Entity, point movement.Point) movement.Point {
	base, _ := s.rafts.Get(s.Of(raft))
	return base.Pose().Local(point)
}

func (s *sailor) steer(to movement.Point) {
	at := s.displayed()
	s.input = Stick{X: 2 * (to.X - at.X), Y: 2 * (to.Y - at.Y)}
}

func apart(a, b movement.Point) float64 { return math.Hypot(a.X-b.X, a.Y-b.Y) }

// shuttle goes 10 units to and fro along X, turning as it goes, and rests for a second at each end.
func shuttle(seconds float64) movement.Base {
	phase := math.Mod(seconds, 7)
	x := 4 * (min(phase, 2.5) - min(max(phase-3.5, 0), 2.5))
	return movement.Base{X: x, Rotation: movement.RotationAbout(up, x/5), Size: deck}
}

// cruise sails along X at 8 units a second, and turns half a radian a second.
func cruise(seconds float64) movement.Base {
	return movement.Base{X: 8 * seconds, Rotation: movement.RotationAbout(up, seconds/2), Size: deck}
}

// MOVE-14: ten minutes of boarding, riding and leaving lifts that start, stop, turn and pass each other replay nothing,
// whatever their update rates.
func TestRidingIsNeverCorrected(t *testing.T) {
	minutes := time.Duration(scenario.Seeds(10))
	for seed, c := range []struct {
		frames, length time.Duration
		updates        uint8
	}{{60, minutes * time.Minute, 0}, {20, time.Minute, 0}, {60, time.Minute, 5}, {500, 15 * time.Second, 0}} {
		t.Run(fmt.Sprintf("%d frames and %d updates", c.frames, c.updates), func(t *testing.T) {
			g := newHarbour(t, uint64(seed), scenario.Typical)
			s := g.join(Sailor{Y: -5})
			lifts := []ecs.Entity{
				g.launch(rep.Actor{UpdateRate: c.updates}, shuttle),
				g.launch(rep.Actor{UpdateRate: c.updates}, func(seconds float64) movement.Base {
					return movement.Base{X: 5 + 5*math.Sin(seconds), Y: 4, Size: deck}
				}),
			}
			g.Run(time.Second)
			s.Interval = time.Second / c.frames
			changes, ridden, frames, on := 0, 0, 0, ecs.Entity{}
			s.frame = func() {
				goal := movement.Point{X: 5, Y: -5}
				if leg := int(g.seconds()/2.3) % 3; leg < 2 {
					base, _ := s.rafts.Get(s.Of(lifts[leg]))
					goal = base.Pose().Position
				}
				s.steer(goal)
				frames++
				if s.predicted().On != on {
					changes, on = changes+1, s.predicted().On
				}
				if !on.IsZero() {
					ridden++
				}
			}
			g.Run(c.length)
			t.Logf("%d changes of base in %v, and %d of %d frames on one", changes, c.length, ridden, frames)
			require.Greater(t, changes, int(c.length.Seconds()/4))
			require.Greater(t, ridden, frames/4)
			require.Zero(t, s.moves.Stats().Replayed)
			require.Zero(t, g.moves.Stats().Corrections)
		})
	}
}

// MOVE-15: a rider keeps its place on a turning base for its own client, for another, and in the server's world and history.
func TestRiderIsOnItsBaseEverywhere(t *testing.T) {
	g := newHarbour(t, 1, scenario.Typical)
	watcher, spot := g.join(Sailor{X: 60, Y: 30}), movement.Point{X: 1.5, Y: 1}
	ship := g.launch(rep.Actor{}, func(seconds float64) movement.Base { return cruise(max(seconds-5, 0)) })
	rider := g.join(Sailor{X: spot.X, Y: spot.Y})
	g.Run(4 * time.Second)

	var own, others float64
	replayed := rider.moves.Stats().Replayed
	rider.frame = func() { own = max(own, apart(spot, rider.onRaft(ship, rider.displayed()))) }
	watcher.frame = func() {
		seen, _ := watcher.others.Get(watcher.Of(rider.pawn))
		others = max(others, apart(spot, watcher.onRaft(ship, seen.position())))
	}
	for range 300 {
		g.Step()
		last := timeline.Now(g.Server) - timeline.Time(g.Server.TickInterval())
		rewound, _ := g.past.At(rider.pawn, last)
		pose := ecs.NewMap[movement.Base](g.World).Get(ship).Pose()
		require.Less(t, apart(spot, pose.Local(rider.truth().position())), 0.002)
		require.Less(t, apart(spot, pose.Local(rewound.position())), 0.002)
		require.InDelta(t, 0, math.Remainder(pose.Rotation.Angle(up)-rider.truth().Facing, 2*math.Pi), 0.001)
	}
	t.Logf("the rider strays %.4f on its own client, and %.4f on another", own, others)
	require.Less(t, own, 0.002)
	require.Less(t, others, 0.01)

	// Its place in the world decides who gets it, and what it gets.
	watcher.frame = nil
	buoy := g.Spawn(Position{X: 320})
	require.False(t, rider.Has(buoy))
	g.Run(25 * time.Second)
	require.True(t, rider.Has(buoy))
	require.False(t, watcher.Has(rider.pawn))
	require.Equal(t, replayed, rider.moves.Stats().Replayed)
}

// MOVE-14: a base that goes from under its rider leaves it where its player saw that happen, with no correction.
func TestBaseIsDestroyed(t *testing.T) {
	for seed := range scenario.Seeds(20) {
		conditions := scenario.Typical
		conditions.Loss = 0.15
		g := newHarbour(t, seed, scenario.Typical)
		ship := g.launch(rep.Actor{}, func(seconds float64) movement.Base { return cruise(max(seconds-4, 0)) })
		g.Run(time.Second)
		s := g.join(Sailor{X: 1, On: ship})
		s.Link.SetConditions(scenario.Typical, conditions)
		g.Run(4 * time.Second)
		last := s.displayed()
		s.frame = func() {
			require.Less(t, apart(last, s.displayed()), 0.6, "seed %d", seed)
			last = s.displayed()
		}
		sunkAt, replayed := s.truth().X, s.moves.Stats().Replayed
		if seed%2 == 0 {
			g.World.RemoveEntity(ship)
		} else {
			ecs.NewMap[movement.Base](g.World).Remove(ship)
		}
		g.Run(2 * time.Second)
		require.Zero(t, s.truth().On)
		require.Equal(t, *s.truth(), s.predicted())
		require.InDelta(t, sunkAt, s.truth().X, 1)
		require.Equal(t, replayed, s.moves.Stats().Replayed, "seed %d", seed)
	}
}

// MOVE-14: a pawn takes a seat and leaves it by an action with no correction, and the server seats it with one.
func TestRidingInAVehicle(t *testing.T) {
	g := newHarbour(t, 1, scenario.Typical)
	s := g.join(Sailor{Y: 10})
	ship := g.launch(rep.Actor{}, cruise)
	g.Run(time.Second)
	requireSeated := func(in ecs.Entity) {
		g.Run(time.Second)
		require.Less(t, apart(seat, s.onRaft(in, s.displayed())), 0.002)
		g.Step()
		require.Less(t, apart(seat, ecs.NewMap[movement.Base](g.World).Get(in).Pose().Local(s.truth().position())), 0.002)
	}
	_, err := prediction.Do(s.end, embark, s.Player().Pawn(), Ticket{s.Of(ship)})
	require.NoError(t, err)
	s.input = Stick{Y: 1}
	requireSeated(ship)
	_, err = prediction.Do(s.end, embark, s.Player().Pawn(), Ticket{})
	require.NoError(t, err)
	g.Run(2 * time.Second)
	require.Zero(t, s.truth().On)
	require.Zero(t, s.moves.Stats().Replayed)

	// This one is new, and too far away for the player to be sent it otherwise.
	barge := g.launch(rep.Actor{CullDistance: 0.1}, cruise)
	*s.truth() = Sailor{X: seat.X, Y: seat.Y, On: barge, Seated: true}
	requireSeated(barge)
	stats := s.moves.Stats()
	g.Run(2 * time.Second)
	require.Positive(t, stats.Corrections)
	require.Equal(t, stats.Replayed, s.moves.Stats().Replayed)
}

// MOVE-15: a push is one correction on the deck. A rider stays aboard through any upset, and after its player has left.
func TestRiderIsDisturbed(t *testing.T) {
	g := newHarbour(t, 1, jittery)
	ship := g.launch(rep.Actor{}, func(seconds float64) movement.Base {
		return movement.Base{X: 8 * max(seconds-4, 0), Size: deck}
	})
	s := g.join(Sailor{On: ship})
	g.Run(4 * time.Second)
	spot := movement.Point{X: 1}
	s.truth().X++
	g.Run(time.Second)
	require.EqualValues(t, 1, s.moves.Stats().Corrections)

	requireAboard := func(when any) {
		g.Step()
		require.Less(t, apart(spot, ecs.NewMap[movement.Base](g.World).Get(ship).Pose().Local(s.truth().position())), 0.002, when)
	}
	for _, upset := range scenario.Upsets() {
		upset.Run(g.Game, s.Client, jittery)
		requireAboard(upset)
		g.Run(3 * time.Second)
		replayed := s.moves.Stats().Replayed
		g.Run(time.Second)
		require.Less(t, apart(spot, s.onRaft(ship, s.displayed())), 0.002, upset)
		require.Equal(t, replayed, s.moves.Stats().Replayed, upset)
	}
	require.EqualValues(t, 1, s.moves.Stats().Corrections)

	s.ServerPlayer.Possess(ecs.Entity{})
	g.Run(time.Second)
	requireAboard("with no player")
	s.ServerPlayer.Possess(s.pawn)
	g.Run(time.Second)
	requireAboard("with its player back")
}

func TestSteadyRidingDoesNotAllocate(t *testing.T) {
	g := newHarbour(t, 1, scenario.Typical)
	g.launch(rep.Actor{}, func(seconds float64) movement.Base { return cruise(max(seconds-4, 0)) })
	s := g.join(Sailor{})
	g.Run(20 * time.Second)
	require.NotZero(t, s.truth().On)
	require.Zero(t, testing.AllocsPerRun(10, func() { g.Run(time.Second) }))
}

func TestMisuseOfBasesPanics(t *testing.T) {
	assert.PanicsWithValue(t, `cellcast: movement "x" has only one of Base and Carry; set both or neither`, func() {
		movement.New("x", movement.Config[Sailor, Stick]{Step: stepSailor, Position: Sailor.position, Carry: carrySailor})
	})
	moves := movement.NewClient(prediction.NewClient(scenario.Dial(newHarbour(t, 1, scenario.Slow).Game).Client), sail)
	assert.Panics(t, func() { _ = moves.Move(ecs.Entity{}, Stick{}, time.Millisecond) })
	_, r := newGame(t, 1, scenario.Slow)
	assert.Panics(t, func() { r.moves.ViewBases(timeline.NewClock(r.Client.Client, timeline.ClockConfig{})) })
}

// MOVE-15: poses agree with plain geometry about every axis.
func TestPoses(t *testing.T) {
	x, y := movement.Point{X: 1}, movement.Point{Y: 1}
	for _, c := range [][3]movement.Point{{up, x, y}, {x, y, up}, {y, up, x}} {
		axis, from, to := c[0], c[1], c[2]
		pose := movement.Base{X: 10, Rotation: movement.RotationAbout(axis, math.Pi/2)}.Pose()
		got, back := pose.Apply(from), pose.Local(pose.Apply(from))
		require.InDeltaSlice(t, []float64{10 + to.X, to.Y, to.Z}, []float64{got.X, got.Y, got.Z}, 1e-12)
		require.InDeltaSlice(t, []float64{from.X, from.Y, from.Z}, []float64{back.X, back.Y, back.Z}, 1e-12)
		require.InDelta(t, math.Pi/2, pose.Rotation.Angle(axis), 1e-12)
	}
	require.Equal(t, x, movement.Pose{}.Apply(x))
	require.EqualValues(t, 5, movement.Nearby{Size: movement.Size{X: 2, Y: 2, Z: 2}}.Distance(movement.Point{X: -4, Z: 5}))
}

// MOVE-15: a rider is drawn on its base whichever of the two has the lower update rate.
func TestRiderAndBaseAtDifferentRates(t *testing.T) {
	for _, rates := range [][2]uint8{{10, 0}, {0, 10}} {
		g := newHarbour(t, 1, scenario.Typical)
		watcher, spot := g.join(Sailor{X: 60, Y: 30}), movement.Point{X: 1.5, Y: 1}
		ship := g.launch(rep.Actor{UpdateRate: rates[0]}, func(seconds float64) movement.Base { return cruise(max(seconds-3, 0)) })
		rider := g.join(Sailor{X: spot.X, Y: spot.Y, On: ship})
		ecs.NewMap[rep.Actor](g.World).Get(rider.pawn).UpdateRate = rates[1]
		g.Run(6 * time.Second)
		var own, others float64
		rider.frame = func() { own = max(own, apart(spot, rider.onRaft(ship, rider.displayed()))) }
		watcher.frame = func() {
			seen, _ := watcher.others.Get(watcher.Of(rider.pawn))
			others = max(others, apart(spot, watcher.onRaft(ship, seen.position())))
		}
		g.Run(10 * time.Second)
		require.Less(t, own, 0.002, rates)
		require.Less(t, others, 0.02, rates)
	}
}
