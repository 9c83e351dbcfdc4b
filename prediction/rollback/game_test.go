package rollback_test

import (
	"log/slog"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction/rollback"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

// lossy has a mean round trip of 150 ms, with 30 ms of jitter and 3% loss each way.
var lossy = simnet.Conditions{Latency: 60 * time.Millisecond, Jitter: 30 * time.Millisecond, Loss: 0.03}

type Disc struct {
	X, Y, VX, VY float64 `net:"step=0.001"`
	Heading      float64 `net:"angle,bits=12"`
	IsBall       bool
	// Rest is the ticks until a player can kick again, and Kicks counts the kicks that a disc has given or taken.
	Rest, Kicks uint16
}

type Stick struct {
	X, Y float64 `net:"min=-1,max=1,step=0.02"`
	Kick bool
}

type (
	discSet = rollback.Set[Disc, Stick]
	config  = rollback.Config[Disc, Stick]
)

const (
	runSpeed, kickSpeed = 6, 12
	reach               = 1.5
	// wall is the distance of the four walls from the origin. A disc that is placed beyond one is not held by it.
	wall   = 12
	kicked = 1
)

// stepDiscs is a game in which players run about and kick balls, which slow down and bounce off the walls.
func stepDiscs(set *discSet) {
	seconds := set.Duration.Seconds()
	for i := range set.Bodies {
		if player := &set.Bodies[i]; !player.State.IsBall {
			d := &player.State
			d.VX, d.VY, d.Rest = player.Input.X*runSpeed, player.Input.Y*runSpeed, max(d.Rest, 1)-1
			kickBalls(set, player)
		}
	}
	for i := range set.Bodies {
		d := &set.Bodies[i].State
		if speed := math.Hypot(d.VX, d.VY); d.IsBall && speed > 0 {
			slowed := max(speed-4*seconds, 0) / speed
			d.VX, d.VY = d.VX*slowed, d.VY*slowed
		}
		d.X, d.VX = bounce(d.X, d.VX, seconds)
		d.Y, d.VY = bounce(d.Y, d.VY, seconds)
		d.Heading += d.VX * seconds
	}
}

func kickBalls(set *discSet, player *rollback.Body[Disc, Stick]) {
	for i := 0; i < len(set.Bodies) && player.Input.Kick && player.State.Rest == 0; i++ {
		ball := &set.Bodies[i].State
		dx, dy := ball.X-player.State.X, ball.Y-player.State.Y
		if distance := math.Hypot(dx, dy); ball.IsBall && distance < reach && distance > 0 {
			ball.VX, ball.VY, ball.Kicks = dx/distance*kickSpeed, dy/distance*kickSpeed, ball.Kicks+1
			player.State.Rest, player.State.Kicks = 20, player.State.Kicks+1
			set.Cue(player, kicked)
		}
	}
}

func bounce(at, speed, seconds float64) (newAt, newSpeed float64) {
	next := at + speed*seconds
	if math.Abs(at) <= wall && math.Abs(next) > wall {
		return at, -speed
	}
	return next, speed
}

// game is a server and its players.
type game struct {
	*simtest.Game
	model   *rollback.Model[Disc, Stick]
	sim     *rollback.Server[Disc, Stick]
	discs   ecs.Map[Disc]
	players []*player
}

type player struct {
	*simtest.Client
	sim   *rollback.Client[Disc, Stick]
	discs ecs.Map[Disc]
	// pawn is the server's entity.
	pawn ecs.Entity
	// steer gives each frame's input, and draw runs after Advance. Either may be nil.
	steer func() Stick
	draw  func(elapsed time.Duration)
}

type options struct {
	seed    uint64
	network simnet.Conditions
	model   config
	server  server.Config
}

var silent = slog.New(slog.DiscardHandler)

func discModel(c config) *rollback.Model[Disc, Stick] {
	if c.Step == nil {
		c.Step = stepDiscs
	}
	c.Position = func(d Disc) rollback.Point { return rollback.Point{X: d.X, Y: d.Y} }
	c.Rotation = func(d Disc) rollback.Rotation { return rollback.Yaw(d.Heading) }
	return rollback.New("disc", c, rep.Locates("X", "Y"))
}

func newGame(tb testing.TB, o options) *game {
	o.server.Logger = silent
	model := discModel(o.model)
	g := simtest.New(tb, rep.NewSchema("discs", model), simtest.Config{Seed: o.seed, Conditions: o.network, Server: o.server})
	return serve(g, model)
}

func serve(g *simtest.Game, model *rollback.Model[Disc, Stick]) *game {
	return &game{Game: g, model: model, sim: rollback.NewServer(g.Server, model), discs: ecs.NewMap[Disc](g.World)}
}

// watch adds a player with no pawn, who runs 60 frames a second on a clock that is an hour ahead of the server's.
func (g *game) watch() *player {
	c := g.Dial(client.Config{Logger: silent})
	c.Interval, c.Offset = time.Second/60, time.Hour
	p := &player{Client: c, sim: rollback.NewClient(c.Client, g.model), discs: ecs.NewMap[Disc](c.World())}
	c.Update = func(elapsed time.Duration) {
		if p.steer != nil {
			_ = p.sim.SetInput(c.Player().Pawn(), p.steer())
		}
		p.sim.Advance()
		if p.draw != nil {
			p.draw(elapsed)
		}
	}
	g.players = append(g.players, p)
	g.Await(c)
	return p
}

// join adds a player with a pawn, and waits until it is predicted.
func (g *game) join(x, y float64) *player {
	p := g.watch()
	p.pawn = g.Spawn(Disc{X: x, Y: y})
	p.ServerPlayer.Possess(p.pawn)
	g.Until(func() bool { return p.sim.Predicts(p.Of(p.pawn)) })
	return p
}

func (g *game) ball(x, y float64) ecs.Entity { return g.Spawn(Disc{X: x, Y: y, IsBall: true}) }

// predicted and drawn take an entity of the server's.
func (p *player) predicted(e ecs.Entity) Disc {
	if d := p.discs.Get(p.Of(e)); d != nil {
		return *d
	}
	return Disc{}
}

func (p *player) drawn(e ecs.Entity) rollback.Point {
	at, _ := p.sim.Displayed(p.Of(e))
	return at
}

func (p *player) hold(stick Stick) { p.steer = func() Stick { return stick } }

// chase runs at a ball with a shaking hand, so that the input changes in nearly every frame, and kicks it.
func (p *player) chase(ball ecs.Entity, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 7))
	p.steer = func() Stick {
		from, to := p.predicted(p.pawn), p.predicted(ball)
		sin, cos := math.Sincos(math.Atan2(to.Y-from.Y, to.X-from.X) + 0.2*random.NormFloat64())
		return Stick{cos, sin, math.Hypot(to.X-from.X, to.Y-from.Y) < reach}
	}
}

func distance(a, b rollback.Point) float64 { return math.Hypot(a.X-b.X, a.Y-b.Y) }

func (d Disc) point() rollback.Point { return rollback.Point{X: d.X, Y: d.Y} }

// watchSpeed keeps the highest speed at which a player has drawn any of some entities.
func (p *player) watchSpeed(entities ...ecs.Entity) (fastest *float64) {
	fastest = new(float64)
	last, earlier := map[ecs.Entity]rollback.Point{}, p.draw
	p.draw = func(elapsed time.Duration) {
		for _, e := range entities {
			if before, seen := last[e]; seen {
				*fastest = max(*fastest, distance(before, p.drawn(e))/elapsed.Seconds())
			}
			last[e] = p.drawn(e)
		}
		if earlier != nil {
			earlier(elapsed)
		}
	}
	return fastest
}

// record keeps an entity's state at the end of each of the server's ticks.
func (g *game) record(e ecs.Entity) map[wire.Tick]Disc {
	states := map[wire.Tick]Disc{}
	g.Server.BeforeSend(func() { states[g.Server.Tick()] = *g.discs.Get(e) })
	return states
}

// requireConvergence stops the players, and checks that each then has and draws the server's very states.
func (g *game) requireConvergence() {
	g.TB.Helper()
	for _, p := range g.players {
		p.hold(Stick{})
	}
	g.Run(8 * time.Second)
	for e, truth := range g.discs.All() {
		for i, p := range g.players {
			if p.Has(e) {
				require.Equal(g.TB, *truth, p.predicted(e), "player %d", i)
				assert.InDelta(g.TB, 0, distance(truth.point(), p.drawn(e)), 1e-3, "player %d", i)
			}
		}
	}
}

// requireNoRollback runs for a time, in which a player must kick and never be corrected.
func (g *game) requireNoRollback(p *player, span time.Duration) {
	g.TB.Helper()
	before, kicks := p.sim.Stats(), g.discs.Get(p.pawn).Kicks
	g.Run(span)
	require.Equal(g.TB, before.Rollbacks, p.sim.Stats().Rollbacks, "rollbacks")
	require.Greater(g.TB, g.discs.Get(p.pawn).Kicks, kicks)
}
