package movement_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/scenario"
	"github.com/cellcast/cellcast/prediction/movement"
	"github.com/cellcast/cellcast/prediction/timeline"
	"github.com/cellcast/cellcast/systems/server"
)

// conveyor launches a base that is 100 long and 4 wide, and moves along X at 8 units a second.
func (g *harbour) conveyor() ecs.Entity {
	return g.launch(rep.Actor{}, func(seconds float64) movement.Base {
		return movement.Base{X: 8*seconds - 40, Size: movement.Size{X: 100, Y: 4}}
	})
}

// MOVE-17: a pawn that walks across a moving base never jumps at another client, and is judged where it is drawn.
// The server's game sees it on the base throughout, even if it writes the state during Send.
func TestBoardingIsSmoothForOthers(t *testing.T) {
	for seed := range scenario.Seeds(4) {
		g := newHarbour(t, seed, jittery)
		watcher, walker := g.join(Sailor{Y: 30}), g.join(Sailor{Y: -5})
		belt := g.conveyor()
		g.Run(time.Second)
		if seed%2 == 1 {
			g.Server.BeforeSend(func() { walker.truth().Facing += 0.01 })
		}
		var longest float64
		last := movement.Point{Y: -5}
		watcher.frame = func() {
			seen, _ := watcher.others.Get(watcher.Of(walker.pawn))
			judged, _ := g.past.At(walker.pawn, watcher.others.TimeOf(watcher.Of(walker.pawn)))
			require.Less(t, apart(seen.position(), judged.position()), 0.05)
			longest, last = max(longest, apart(last, seen.position())), seen.position()
		}
		walker.input = Stick{Y: 0.5}
		g.Until(func() bool { return !walker.truth().On.IsZero() })
		along := func() float64 { return walker.truth().X - ecs.NewMap[movement.Base](g.World).Get(belt).X }
		g.Step()
		place := along()
		check := func() { require.InDelta(t, place, along(), 0.01) }
		// A spawn hook runs at the end of Send, before any AfterSend hook.
		stop := g.Server.OnSpawn(func(server.Spawn) {
			if !walker.truth().On.IsZero() {
				check()
			}
		})
		for ; !walker.truth().On.IsZero(); g.Step() {
			check()
			g.Spawn()
		}
		stop()
		g.Run(time.Second)
		t.Logf("the longest step between two frames is %.2f, where the base goes %.2f", longest, 8.0/60)
		require.Less(t, longest, 2.5*8/60)
		require.InDelta(t, walker.truth().X, last.X, 0.002)
	}
}

// MOVE-17: a rider whose moves reach the server unevenly is drawn walking at a steady speed on its base.
func TestRiderWalksEvenly(t *testing.T) {
	g := newHarbour(t, 1, scenario.Typical)
	watcher := g.join(Sailor{Y: 30})
	belt := g.conveyor()
	walker := g.join(Sailor{On: belt})
	walker.input = Stick{X: -1}
	g.Run(2 * time.Second)
	var frames, uneven int
	var last float64
	watcher.frame = func() {
		seen, _ := watcher.others.Get(watcher.Of(walker.pawn))
		at := watcher.onRaft(belt, seen.position()).X
		if frames > 0 && math.Abs((last-at)*60/5-1) > 0.25 {
			uneven++
		}
		frames, last = frames+1, at
	}
	g.Run(10 * time.Second)
	t.Logf("%d of %d frames are over a quarter off", uneven, frames)
	require.Equal(t, belt, walker.truth().On)
	require.Less(t, uneven, frames/20)
}

// MOVE-8: a frame counts in full up to MaxLead, with no correction.
func TestLongFrameWithinMaxLead(t *testing.T) {
	patient := movement.New("position", movement.Config[Position, Stick]{
		Step:     func(p *Position, move movement.Move[Stick]) { p.X += move.Input.X * move.Duration.Seconds() },
		Position: func(p Position) movement.Point { return movement.Point{X: p.X} },
		MaxLead:  time.Second,
	})
	g := scenario.New(t, rep.NewSchema("patient/1", patient), 1, scenario.Slow)
	movement.NewServer(prediction.NewServer(g.Server), patient)
	cl, pawn := scenario.Dial(g), g.Spawn(Position{})
	moves, input := movement.NewClient(prediction.NewClient(cl.Client), patient), Stick{}
	cl.Update = func(elapsed time.Duration) { _ = moves.Move(cl.Player().Pawn(), input, elapsed) }
	g.Await(cl).ServerPlayer.Possess(pawn)
	g.Run(2 * time.Second)
	input, cl.Interval = Stick{X: 1}, 600*time.Millisecond
	start := time.Duration(timeline.Now(g.Server))
	g.Run(6 * time.Second)
	cl.Interval = time.Second / 60
	g.Run(time.Second)
	require.InDelta(t, (time.Duration(timeline.Now(g.Server)) - start).Seconds(), ecs.NewMap[Position](g.World).Get(pawn).X, 0.3)
	require.Zero(t, moves.Stats().Corrections)
}
