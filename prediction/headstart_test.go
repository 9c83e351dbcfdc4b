package prediction_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/scenario"
	"github.com/cellcast/cellcast/prediction/timeline"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire/simnet"
)

const boltSpeed = 40

// Bolt is sent as it flies. Only the server knows its damage.
type Bolt struct {
	x      float32 `net:"step=0.01"`
	Damage float64
}

// Dart is sent once, and each client flies it.
type Dart struct {
	X float64 `net:"initial"`
}

var (
	loose       = prediction.NewAction[struct{}]("loose")
	rangeSchema = rep.NewSchema("range/1", loose, rep.Component[Bolt]("bolt"), rep.Component[Dart]("dart"))
)

// shootingRange has a player who has just loosed a bolt, which is a dart too.
type shootingRange struct {
	*simtest.Game
	cl   *simtest.Client
	end  *prediction.End
	view *timeline.View[Bolt]
	// wall is where the server's bolt sticks, or is destroyed if it shatters.
	wall     float32
	shatters bool
	// frame runs at the end of each of the client's frames.
	frame func()
}

func newShootingRange(t *testing.T, seed uint64) *shootingRange {
	g := &shootingRange{Game: scenario.New(t, rangeSchema, seed, scenario.Typical), wall: 1000, frame: func() {}}
	g.cl = scenario.Dial(g.Game)
	g.end = prediction.NewClient(g.cl.Client)
	g.view = timeline.Interpolate(timeline.NewClock(g.cl.Client, timeline.ClockConfig{}), timeline.Motion[Bolt]{
		Blend: func(from, to Bolt, share float64) Bolt { return Bolt{timeline.Lerp(from.x, to.x, share), to.Damage} },
	})
	for _, end := range []*prediction.End{g.end, prediction.NewServer(g.Server)} {
		prediction.Handle(end, loose, func(w *prediction.Window, _ struct{}) error {
			bolt := Bolt{}
			if w.Authority() {
				bolt.Damage = 7
			}
			return w.Spawn(ecs.NewWith(end.World(), bolt, Dart{}))
		})
	}
	g.Update = func(elapsed time.Duration) {
		for _, entity := range scenario.All[Bolt](g.World) {
			bolt := ecs.NewMap[Bolt](g.World).Get(entity)
			bolt.x = min(bolt.x+float32(boltSpeed*elapsed.Seconds()), g.wall)
			if g.shatters && bolt.x == g.wall {
				g.World.RemoveEntity(entity)
			}
		}
	}
	g.cl.Update = func(elapsed time.Duration) {
		for _, entity := range scenario.All[Bolt](g.cl.World()) {
			ecs.NewMap[Dart](g.cl.World()).Get(entity).X += boltSpeed * elapsed.Seconds()
			if g.cl.Role(entity) == rep.Authority {
				ecs.NewMap[Bolt](g.cl.World()).Get(entity).x += float32(boltSpeed * elapsed.Seconds())
			}
		}
		g.frame()
	}
	g.Await(g.cl).ServerPlayer.Possess(g.Spawn())
	g.Run(2 * time.Second)
	_, err := prediction.Do(g.end, loose, g.cl.Player().Pawn(), struct{}{})
	require.NoError(t, err)
	return g
}

// KEY-13: a projectile never steps back, whether it is drawn from the world, flown by the client or drawn from a view.
// It keeps most of its speed, and ends where the server has it. What the stand-in did not move is the server's at once.
func TestProjectileDoesNotStepBack(t *testing.T) {
	for seed := range scenario.Seeds(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := newShootingRange(t, seed)
			bolts, darts := ecs.NewMap[Bolt](g.cl.World()), ecs.NewMap[Dart](g.cl.World())
			g.wall = 100
			replaced := false
			g.end.OnReplace(func(r prediction.Replacement) {
				replaced = true
				require.Greater(t, bolts.Get(r.StandIn).x, float32(4))
				require.InDelta(t, bolts.Get(r.StandIn).x, bolts.Get(r.Actor).x, 0.001)
				require.EqualValues(t, 7, bolts.Get(r.Actor).Damage)
			})
			var last [3]float64
			g.frame = func() {
				entity := scenario.All[Bolt](g.cl.World())[0]
				viewed, found := g.view.Get(entity)
				require.True(t, found)
				now := [3]float64{float64(bolts.Get(entity).x), darts.Get(entity).X, float64(viewed.x)}
				require.GreaterOrEqual(t, now[0], last[0])
				require.InDelta(t, boltSpeed/60.0, now[1]-last[1], 0.3*boltSpeed/60)
				require.InDelta(t, boltSpeed/60.0, now[2]-last[2], 0.6*boltSpeed/60)
				last = now
			}
			g.Run(2 * time.Second)
			require.True(t, replaced)
			g.frame = func() {}
			g.Run(2 * time.Second)
			entity := scenario.All[Bolt](g.cl.World())[0]
			viewed, _ := g.view.Get(entity)
			require.Equal(t, Bolt{100, 7}, viewed)
			require.Equal(t, Bolt{100, 7}, *bolts.Get(entity))
		})
	}
}

// KEY-13: a projectile that sticks while it has a head start comes back to its place, and one that is destroyed is drawn
// no further.
func TestProjectileMeetsAWall(t *testing.T) {
	for _, shatters := range []bool{false, true} {
		g := newShootingRange(t, 1)
		g.wall, g.shatters = 12, shatters
		var actor ecs.Entity
		g.end.OnReplace(func(r prediction.Replacement) { actor = r.Actor })
		g.frame = func() {
			if _, found := g.view.Get(actor); !actor.IsZero() {
				require.Equal(t, ecs.Alive(g.cl.World(), actor), found)
			}
		}
		g.Run(2500 * time.Millisecond)
		require.NotZero(t, actor)
		if !shatters {
			require.Equal(t, Bolt{12, 7}, *ecs.NewMap[Bolt](g.cl.World()).Get(actor))
		}
	}
}

// KEY-13: a projectile whose stand-in the client's own systems stop or destroy at a wall is drawn there, and no further.
func TestProjectileStaysWhereItsStandInStopped(t *testing.T) {
	for _, shatters := range []bool{false, true} {
		g := newShootingRange(t, 1)
		g.wall, g.shatters = 3, shatters
		bolts, frames := ecs.NewMap[Bolt](g.cl.World()), 0
		g.frame = func() {
			for _, entity := range scenario.All[Bolt](g.cl.World()) {
				bolt := bolts.Get(entity)
				if g.cl.Role(entity) != rep.Authority {
					viewed, _ := g.view.Get(entity)
					require.InDeltaSlice(t, []float32{3, 3}, []float32{bolt.x, viewed.x}, 0.7)
					require.LessOrEqual(t, max(bolt.x, viewed.x), float32(3.01))
					frames++
				} else if bolt.x >= g.wall && shatters {
					g.cl.World().RemoveEntity(entity)
				} else {
					bolt.x = min(bolt.x, g.wall)
				}
			}
		}
		g.Run(time.Second)
		require.Positive(t, frames)
	}
}

// KEY-13: a projectile does not step back when its updates stop, are far apart or come together, or when the clock jumps.
func TestProjectileDoesNotStepBackInAnUpset(t *testing.T) {
	for name, upset := range map[string]func(*shootingRange){
		"stall": func(g *shootingRange) {
			g.Paused = true
			g.Run(2 * time.Second)
			g.Paused = false
		},
		"outage": func(g *shootingRange) {
			g.cl.Link.SetConditions(simnet.Conditions{Cut: true}, simnet.Conditions{Cut: true})
			g.Run(4 * time.Second)
			g.cl.Link.SetConditions(scenario.Typical, scenario.Typical)
		},
		"update rate": func(g *shootingRange) {
			g.Server.BeforeSend(func() {
				for _, entity := range scenario.All[Bolt](g.World) {
					ecs.NewMap[rep.Actor](g.World).Get(entity).UpdateRate = 5
				}
			})
		},
		"long frames": func(g *shootingRange) { g.cl.Interval = 110 * time.Millisecond },
		"clock jump":  func(g *shootingRange) { g.cl.Offset += 3 * time.Second },
	} {
		for _, after := range []time.Duration{50 * time.Millisecond, 200 * time.Millisecond, 400 * time.Millisecond} {
			t.Run(fmt.Sprint(name, " after ", after), func(t *testing.T) {
				g := newShootingRange(t, 1)
				var inWorld, inView Bolt
				g.frame = func() {
					entity := scenario.All[Bolt](g.cl.World())[0]
					held := *ecs.NewMap[Bolt](g.cl.World()).Get(entity)
					viewed, found := g.view.Get(entity)
					require.True(t, found)
					require.GreaterOrEqual(t, held.x, inWorld.x-0.001, "in the world")
					require.GreaterOrEqual(t, viewed.x, inView.x-0.001, "in the view")
					inWorld, inView = held, viewed
				}
				g.wall = 600
				g.Run(after)
				upset(g)
				g.Run(17 * time.Second)
				require.Equal(t, Bolt{600, 7}, inWorld)
				require.Equal(t, Bolt{600, 7}, inView)
			})
		}
	}
}
