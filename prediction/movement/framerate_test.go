package movement_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/scenario"
	"github.com/cellcast/cellcast/prediction/movement"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire/simnet"
)

// Hiker has coarse steps, which a short move does not cross.
type Hiker struct {
	X       float64       `net:"step=0.01"`
	Facing  float32       `net:"angle,bits=8"`
	Stamina float64       `net:"min=0,max=100,step=1"`
	Walked  time.Duration `net:"step=10000000"`
	Target  ecs.Entity
	Name    string
	Secret  int32 `net:"never"`
}

// Hazard is a resource that changes a hiker's step at one end only.
type Hazard struct{ change func(*Hiker) }

// A hiker walks at 5 units and turns by 1 radian a second, at full tilt.
var hike = movement.New("hiker", movement.Config[Hiker, Stick]{
	Step: func(h *Hiker, move movement.Move[Stick]) {
		h.X += move.Input.X * 5 * move.Duration.Seconds()
		h.Facing += float32(move.Input.Y * move.Duration.Seconds())
		if move.Input.X != 0 {
			h.Walked += move.Duration
			h.Stamina -= move.Duration.Seconds()
		}
		if hazard := ecs.Resource[Hazard](move.World); hazard != nil && hazard.change != nil {
			hazard.change(h)
		}
	},
	Position: func(h Hiker) movement.Point { return movement.Point{X: h.X} },
})

var hikeSchema = rep.NewSchema("hike/1", hike)

type hiking struct {
	*simtest.Game
	cl       *simtest.Client
	atServer *movement.Server[Hiker, Stick]
	moves    *movement.Client[Hiker, Stick]
	pawn     ecs.Entity
	input    Stick
}

func newHiking(t *testing.T, seed uint64, conditions simnet.Conditions, frame time.Duration) *hiking {
	g := &hiking{Game: scenario.New(t, hikeSchema, seed, conditions)}
	g.atServer, g.cl = movement.NewServer(prediction.NewServer(g.Server), hike), scenario.Dial(g.Game)
	g.moves = movement.NewClient(prediction.NewClient(g.cl.Client), hike)
	g.cl.Interval, g.cl.Update = frame, g.move
	g.atServer.OnExcess(func(e movement.Excess) { t.Errorf("%v was reported", e.Dropped) })
	g.Await(g.cl)
	g.pawn = g.Spawn(Hiker{Stamina: 100})
	g.cl.ServerPlayer.Possess(g.pawn)
	g.Run(2 * time.Second)
	return g
}

func (g *hiking) move(elapsed time.Duration) {
	_ = g.moves.Move(g.cl.Player().Pawn(), g.input, elapsed)
}
func (g *hiking) truth() *Hiker { return ecs.NewMap[Hiker](g.World).Get(g.pawn) }

// hold holds an input for a time, and then waits until the server has run it all.
func (g *hiking) hold(input Stick, length time.Duration) {
	g.input = input
	g.Run(length)
	g.input = Stick{}
	g.Run(time.Second)
}

// MOVE-1, MOVE-13: every rate in a state is the step's, within 1%, at any frame rate, and nothing is replayed.
// A frame costs under 55 bytes.
func TestSpeedDoesNotDependOnTheFrameRate(t *testing.T) {
	for _, rate := range []time.Duration{20, 500, 30, 60, 150, 240}[:max(scenario.Seeds(6), 2)] {
		t.Run(fmt.Sprint(int(rate)), func(t *testing.T) {
			g := newHiking(t, uint64(rate), scenario.Typical, time.Second/rate)
			before := g.Server.Stats()
			g.hold(Stick{X: 0.2, Y: 0.5}, 20*time.Second)
			h, after := *g.truth(), g.Server.Stats()
			t.Logf("%.4f units a second, for %d bytes a second", h.X/20, (after.BytesReceived-before.BytesReceived)/21)
			require.InEpsilon(t, 20, h.X, 0.01)
			require.InEpsilon(t, 20, h.Walked.Seconds(), 0.01)
			require.InDelta(t, 10-2*math.Pi, h.Facing, 0.1)
			require.EqualValues(t, 80, h.Stamina)
			require.Equal(t, h, *simtest.Seen[Hiker](g.cl, g.pawn))
			require.Zero(t, g.moves.Stats().Replayed)
			require.Zero(t, after.ThrottledCalls)
			require.Less(t, (after.BytesReceived-before.BytesReceived)/21, uint64(55*rate))
		})
	}
}

// MOVE-13: a client gains nothing by moves that would round in its favour, even while it is corrected in every tick.
func TestChosenFramesGainNothing(t *testing.T) {
	for name, upset := range map[string]func(*hiking){
		"undisturbed":  func(*hiking) {},
		"mispredicted": func(g *hiking) { ecs.SetResource(g.cl.World(), &Hazard{func(h *Hiker) { h.X++ }}) },
		"pushed":       func(g *hiking) { g.Update = func(time.Duration) { g.truth().X += 0.001 } },
	} {
		g := newHiking(t, 1, scenario.Slow, 0)
		upset(g)
		g.cl.Update = func(time.Duration) {
			for range 30 {
				g.move(1100 * time.Microsecond)
			}
		}
		g.hold(Stick{X: 1}, 2*time.Second)
		want := 5 * 60 * 30 * 0.0011
		if name == "pushed" {
			want += 90 * 0.001
		}
		require.InDelta(t, want, g.truth().X, 0.011, name)
	}
}

// MOVE-1: a step sees its state within its ranges, and a number that the game writes is what the game then reads.
func TestExactStateKeepsToItsTags(t *testing.T) {
	g := newHiking(t, 1, scenario.Slow, time.Second/60)
	ecs.SetResource(g.World, &Hazard{func(h *Hiker) {
		require.True(t, h.Stamina > -0.2 && h.Facing > -0.2, "%+v", h)
	}})
	g.truth().Stamina = 1
	g.hold(Stick{X: 1, Y: -1}, 3*time.Second)
	require.Zero(t, g.truth().Stamina)

	// Each millisecond of walking leaves half a step over.
	for place := range 40 {
		g.input, g.cl.Update = Stick{X: 1}, nil
		g.move(time.Millisecond)
		g.Run(140 * time.Millisecond)
		g.truth().X = float64(place) + 0.07
		g.Step()
		require.Equal(t, float64(100*place+7)/100, g.truth().X)
	}
}

// MOVE-4: any field that reaches the client converges, in a pawn that never moves, and one that does not costs nothing.
func TestAllOfTheStateConverges(t *testing.T) {
	g := newHiking(t, 1, scenario.Typical, time.Second/60)
	target, hazard := g.Spawn(), new(Hazard)
	ecs.SetResource(g.World, hazard)
	g.moves.OnCorrection(func(c movement.Correction) { t.Errorf("a pawn that stayed within the tolerance had %+v", c) })
	for _, change := range []func(*Hiker){
		func(h *Hiker) { h.Stamina -= 0.2 },
		func(h *Hiker) { h.Facing = 1 },
		func(h *Hiker) { h.Name = "lost" },
		func(h *Hiker) { h.Target = target },
		func(h *Hiker) { h.X = 0.01 },
	} {
		before := g.moves.Stats()
		hazard.change = change
		g.Run(500 * time.Millisecond)
		hazard.change = nil
		g.Run(time.Second)
		want := *g.truth()
		want.Target = g.cl.Of(want.Target)
		confirmed, _ := g.moves.Confirmed(g.cl.Player().Pawn())
		require.Equal(t, want, confirmed)
		require.Equal(t, want, *simtest.Seen[Hiker](g.cl, g.pawn))
		require.Greater(t, g.moves.Stats().Adjustments, before.Adjustments)
		require.Zero(t, g.moves.Stats().Corrections)
	}

	before := g.atServer.Stats().Corrections
	hazard.change = func(h *Hiker) { h.Secret++ }
	g.Run(time.Second)
	require.Equal(t, before, g.atServer.Stats().Corrections)
}

// MOVE-11: a clock that is fast or slow is paced, so that its pawn keeps real time with no correction and no report.
func TestDriftIsPacedBothWays(t *testing.T) {
	for _, drift := range []float64{-0.03, 0.03, -0.01, 0.01}[:max(scenario.Seeds(4), 2)] {
		for _, rate := range []time.Duration{20, 144} {
			g := newHiking(t, 1, scenario.Typical, time.Second/rate)
			forced := g.atServer.Stats().Forced
			g.cl.Drift = drift
			g.hold(Stick{X: 0.2}, time.Minute)
			require.InDelta(t, 60, g.truth().X, 0.35, "%v at %d", drift, rate)
			require.Zero(t, g.moves.Stats().Replayed, "%v at %d", drift, rate)
			require.Equal(t, forced, g.atServer.Stats().Forced)
		}
	}
}

// MOVE-11: a client that hears nothing does not go on speeding up, which would have it reported in the end.
func TestAnOldVerdictDoesNotHurryAClient(t *testing.T) {
	g := newHiking(t, 1, simnet.Conditions{}, time.Second/30)
	g.cl.Drift, g.input = -0.1, Stick{X: 0.2}
	g.Run(3 * time.Second)
	walkedInASecond := func() float64 {
		predicted := func() float64 { return simtest.Seen[Hiker](g.cl, g.pawn).X }
		before := predicted()
		g.Run(time.Second)
		return predicted() - before
	}
	g.cl.Link.SetConditions(simnet.Conditions{}, simnet.Conditions{Cut: true})
	require.InDelta(t, 0.9*1.05, walkedInASecond(), 0.02)
	g.Run(300 * time.Millisecond)
	require.InDelta(t, 0.9, walkedInASecond(), 0.02)
}

// MOVE-8: a player who keeps changing pawns, or logging in again, gains its 250 ms once and not each time.
func TestNewPossessionsGainNoTime(t *testing.T) {
	for _, reconnects := range []bool{false, true} {
		g := newServer(t, 1, simnet.Conditions{})
		g.Server.OnLeave(func(l *server.Leave) { l.KeepPawn = true })
		r := g.dial()
		r.embody(Body{})
		bodies := [2]ecs.Entity{r.body, g.Spawn(Body{})}
		var ran time.Duration
		g.course.watch = func(m movement.Move[Stick]) { ran += m.Duration }
		r.input, r.Drift = Stick{X: 1}, 4
		start := g.Server.Now()
		for i := range 20 {
			if reconnects {
				r.Connect("")
				g.Step()
				g.Await(r.Client).ServerPlayer.Possess(r.body)
			} else {
				r.ServerPlayer.Possess(bodies[i%2])
			}
			g.Steps(6)
		}
		require.InDelta(t, g.Server.Now().Sub(start).Seconds(), ran.Seconds(), 0.3)
	}
}

// MOVE-2: a player who sets off at once is not corrected, even if its acknowledgement of the possession is lost.
func TestFirstMovesOutlastALostPacket(t *testing.T) {
	g := newServer(t, 1, scenario.Slow)
	r := g.dial()
	r.input = Stick{X: 1}
	r.embody(Body{})
	r.OnPossess(func(client.Possession) { r.Link.SetConditions(simnet.Conditions{Cut: true}, scenario.Slow) })
	g.Until(func() bool { return !r.Player().Pawn().IsZero() })
	r.Link.SetConditions(scenario.Slow, scenario.Slow)
	g.Until(func() bool { return g.moves.Stats().Moves > 0 })
	require.False(t, r.ServerPlayer.PossessionAcknowledged())
	g.Run(time.Second)
	require.Zero(t, r.moves.Stats().Replayed)
}
