package snapshot_test

import (
	"bytes"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/movement"
	"github.com/cellcast/cellcast/prediction/rollback"
	"github.com/cellcast/cellcast/prediction/timeline"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/internal/snapshot"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

type (
	Sailor struct {
		X, Y float64 `net:"step=0.001"`
		On   ecs.Entity
	}
	Car struct {
		X, Y, Speed float64 `net:"step=0.001"`
		Honks       int32
		IsHonking   bool
	}
	Stick struct {
		X    float64 `net:"min=-1,max=1,step=0.01"`
		Horn bool
	}
)

var (
	sail = movement.New("sailor", movement.Config[Sailor, Stick]{
		// A sailor steps off its raft while it pulls back, and on again after.
		Step: func(s *Sailor, move movement.Move[Stick]) {
			s.X, s.On = s.X+float64(move.Input.X*move.Duration.Seconds()), ecs.Entity{}
			if bases := move.Bases(); len(bases) > 0 && move.Input.X > -0.7 {
				s.On = bases[0].Entity
			}
		},
		Position: func(s Sailor) movement.Point { return movement.Point{X: s.X, Y: s.Y} },
		Base:     func(s Sailor) ecs.Entity { return s.On },
		Carry: func(s *Sailor, shift movement.Pose) {
			to := shift.Apply(movement.Point{X: s.X, Y: s.Y})
			s.X, s.Y = to.X, to.Y
		},
	}, rep.Locates("X", "Y"))
	drive = rollback.New("car", rollback.Config[Car, Stick]{
		Step: func(set *rollback.Set[Car, Stick]) {
			for i := range set.Bodies {
				b := &set.Bodies[i]
				b.State.Speed += float64(b.Input.X / 100)
				b.State.X += float64(b.State.Speed * set.Duration.Seconds())
				if b.Input.Horn && !b.State.IsHonking {
					b.State.Honks++
				}
				b.State.IsHonking = b.Input.Horn
				set.Cue(b, 0)
			}
		},
		Position: func(c Car) rollback.Point { return rollback.Point{X: c.X, Y: c.Y} },
	}, rep.Locates("X", "Y"))
	predicted = rep.NewSchema("predicted/1", sail, drive)
)

// coast is one of two servers that hand over by snapshots as zones do, with no NATS, so that each gap has a known length.
type coast struct {
	*simtest.Game
	*snapshot.Snapshotter
	name   string
	other  *coast
	border *server.Border
	inbox  [][]byte
	cars   *rollback.Server[Car, Stick]
	login  *server.Login
	// state is the snapshot of the player who is on the way here.
	state []byte
}

func newCoasts(t *testing.T, latency time.Duration) (west, east *coast) {
	g := simtest.New(t, predicted, simtest.Config{Conditions: simnet.Conditions{Latency: latency}})
	west, east = &coast{name: "west"}, &coast{name: "east"}
	west.other, east.other = east, west
	regions := [...]server.Region{{MinX: -1000, MinY: -1000, MaxY: 1000}, {MaxX: 1000, MinY: -1000, MaxY: 1000}}
	for i, c := range []*coast{west, east} {
		c.Game = g.AddServer(c.name, server.Config{})
		require.NoError(t, c.Server.SetIDSpace(uint32(1+i)))
		require.NoError(t, c.Server.SetRegion(server.RegionConfig{Region: regions[i]}))
		var err error
		c.border, err = c.Server.OpenBorder(server.BorderConfig{Name: c.other.name, Region: regions[1-i], Send: func(message []byte) {
			c.other.inbox = append(c.other.inbox, bytes.Clone(message))
		}})
		require.NoError(t, err)
		c.serve(t)
	}
	return west, east
}

func (c *coast) serve(t *testing.T) {
	movement.NewServer(prediction.NewServer(c.Server), sail)
	c.cars, c.Snapshotter = rollback.NewServer(c.Server, drive), snapshot.New(c.Server, nil)
	c.Server.BeforeReceive(func() {
		for _, message := range c.inbox {
			require.NoError(t, c.border.Receive(message))
		}
		c.inbox = nil
	})
	c.Server.OnPreLogin(func(l *server.Login) {
		c.login = l
		if len(l.Ticket) == 0 {
			l.Accept(nil)
		}
	})
	c.Server.OnLogin(func(p *server.Player) (err error) {
		if c.state != nil {
			_, err = c.RestoreInPlace(c.state, p)
		}
		return err
	})
	c.Server.OnLeave(func(l *server.Leave) {
		c.other.state = c.letGo(l.Player.Controller(), l.Player)
	})
}

func (c *coast) letGo(root ecs.Entity, p *server.Player) []byte {
	c.IndexOwners()
	entities := c.Gather(root, ecs.Entity{})
	state, err := c.CaptureWithIDs(entities, p, math.MaxInt32)
	require.NoError(c.TB, err)
	c.Server.Demote(entities, c.border)
	return state
}

// afterSend runs some work at the end of the next tick.
func (c *coast) afterSend(work func()) {
	defer c.Server.AfterSend(work)()
	c.Step()
}

// cross hands a client to the other coast, which it returns.
func (c *coast) cross(player *simtest.Client, gap int) *coast {
	to := c.other
	to.login = nil
	require.NoError(c.TB, player.ServerPlayer.Handoff(to.name, []byte("ticket")))
	c.Until(func() bool { return to.login != nil })
	var last, ghostTick wire.Tick
	c.afterSend(func() {
		last, ghostTick = c.Server.Tick()-1, c.border.Tick()
		player.ServerPlayer.CompleteHandoff()
	})
	c.Steps(gap)
	to.login.Cross(last, server.Shown{Border: c.name, Tick: last}, server.Shown{Tick: ghostTick})
	to.login.Accept(nil)
	to.Await(player)
	return to
}

func atEachLatency(t *testing.T, test func(t *testing.T, west, east *coast)) {
	for _, latency := range []time.Duration{0, 20 * time.Millisecond, 70 * time.Millisecond} {
		t.Run(fmt.Sprint(latency), func(t *testing.T) {
			west, east := newCoasts(t, latency)
			test(t, west, east)
		})
	}
}

// CROSS-13: a pawn on a moving base is not corrected, though each server has the base a tick apart from the other, and though
// the pawn crosses again before its moves have stopped looking at the first server's past.
func TestARiderCrossesWithNoCorrection(t *testing.T) {
	atEachLatency(t, func(t *testing.T, west, _ *coast) {
		raft := west.Spawn(movement.Base{X: -5, Size: movement.Size{X: 40, Y: 40}}, Car{X: -5})
		west.Server.BeforeSend(func() {
			base := ecs.NewMap[movement.Base](west.World).Get(raft)
			base.X += 0.1 * math.Sin(float64(west.Server.Tick())/20)
			base.Y += 0.05
		})
		player := west.DialAs(1, client.Config{})
		moves := movement.NewClient(prediction.NewClient(player.Client), sail)
		moves.ViewBases(timeline.NewClock(player.Client, timeline.ClockConfig{}))
		player.Update = func(elapsed time.Duration) {
			_ = moves.Move(player.Player().Pawn(), Stick{X: math.Sin(float64(moves.Stats().Moves) / 2)}, elapsed)
		}
		west.Await(player).ServerPlayer.Possess(west.Spawn(Sailor{X: -5, On: raft}))
		west.Run(3 * time.Second)
		before, at := moves.Stats().Corrections, west
		for n := range 12 {
			at = at.cross(player, n%4)
			at.Steps(2 + n%3*15)
		}
		at.Run(time.Second)
		require.Equal(t, before, moves.Stats().Corrections)
		require.Greater(t, ecs.NewMap[Sailor](at.World).Get(player.ServerPlayer.Pawn()).Y, 10.0)
	})
}

// CROSS-14: a body of a rollback model misses no step in a crossing, so a player who holds its input is not corrected.
func TestADriverCrossesWithNoCorrection(t *testing.T) {
	atEachLatency(t, func(t *testing.T, west, _ *coast) {
		player := west.DialAs(1, client.Config{})
		cars := rollback.NewClient(player.Client, drive)
		player.Update = func(time.Duration) {
			_ = cars.SetInput(player.Player().Pawn(), Stick{X: 1})
			cars.Advance()
		}
		west.Await(player).ServerPlayer.Possess(west.Spawn(Car{X: -50}))
		west.Run(3 * time.Second)
		cars.OnCorrection(func(c rollback.Correction) { t.Errorf("corrected in tick %d: %+v", west.Server.Tick(), c) })
		at := west
		for n := range 8 {
			at = at.cross(player, n%4)
			at.Steps(15)
		}
		require.Greater(t, ecs.NewMap[Car](at.World).Get(player.ServerPlayer.Pawn()).Speed, 2.0)
	})
}

// CROSS-14: a press runs once, whether it is made just before the gap, in it, or just after.
func TestPressesCrossOnce(t *testing.T) {
	atEachLatency(t, func(t *testing.T, west, _ *coast) {
		player := west.DialAs(1, client.Config{})
		cars, untilPress := rollback.NewClient(player.Client, drive), -1
		player.Update = func(time.Duration) {
			_ = cars.SetInput(player.Player().Pawn(), Stick{Horn: untilPress == 0})
			cars.Advance()
			untilPress--
		}
		west.Await(player).ServerPlayer.Possess(west.Spawn(Car{X: -5}))
		west.Run(3 * time.Second)
		at := west
		for n := range 24 {
			untilPress = n
			at = at.cross(player, 6)
			at.Steps(30)
			require.EqualValues(t, n+1, ecs.NewMap[Car](at.World).Get(player.ServerPlayer.Pawn()).Honks)
		}
	})
}

// CROSS-14: a body that the game drives keeps its input, and each of its cues runs once, at the server that has the body.
func TestABodyCrossesWithItsInputAndItsCues(t *testing.T) {
	west, east := newCoasts(t, 0)
	car := west.Spawn(Car{X: -5})
	id := west.Server.ID(car)
	west.cars.SetInput(car, Stick{X: 1})
	var cues []wire.Tick
	for _, c := range []*coast{west, east} {
		c.cars.OnCue(func(cue rollback.Cue) { cues = append(cues, cue.Tick) })
	}
	west.Steps(10)
	var state []byte
	west.afterSend(func() { state = west.letGo(car, nil) })
	west.Steps(3)
	east.afterSend(func() {
		_, err := east.RestoreInPlace(state, nil)
		require.NoError(t, err)
	})
	east.Steps(10)
	require.IsIncreasing(t, cues)
	require.Len(t, cues, int(cues[len(cues)-1]-cues[0]+1))
	require.InDelta(t, float64(len(cues))/100, ecs.NewMap[Car](east.World).Get(east.Server.Entity(id)).Speed, 1e-9)
}

// CROSS-14: after a longer gap, the new server makes up only the last second of steps.
func TestCatchingUpIsBounded(t *testing.T) {
	west, east := newCoasts(t, 0)
	car, steps := west.Spawn(Car{X: -5}), 0
	east.cars.OnCue(func(rollback.Cue) { steps++ })
	west.Steps(10)
	var state []byte
	west.afterSend(func() { state = west.letGo(car, nil) })
	west.Run(3 * time.Second)
	east.afterSend(func() {
		_, err := east.RestoreInPlace(state, nil)
		require.NoError(t, err)
	})
	east.Step()
	require.InDelta(t, 32, steps, 1, "a second, and the two ticks that have passed since")
}
