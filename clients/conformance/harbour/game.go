package main

import (
	"math"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/movement"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

type (
	// sailor has each kind of number that keeps its precision between moves, and a base.
	sailor struct {
		X, Y   float64                      `net:"step=0.001"`
		Facing float32                      `net:"angle"`
		Tilt   struct{ X, Y, Z, W float64 } `net:"quaternion"`
		Steps  uint8
		On     ecs.Entity
	}
	stick struct {
		X, Y float64 `net:"min=-1,max=1,step=0.01"`
	}
	// walker is an actor that the server moves.
	walker struct {
		X       float64 `net:"step=0.001"`
		Heading float64 `net:"angle=360"`
	}
	// bolt flies east at 40 metres a second until it meets a wall. Only the server knows its damage.
	bolt struct {
		At     [2]float32 `net:"step=0.01"`
		Spin   float64    `net:"angle"`
		Damage float64
	}
	// shot says how far off a bolt's wall is, whether the bolt is destroyed there, and how often it is sent.
	shot struct {
		Wall       uint16
		UpdateRate uint8
		Shatters   bool
	}
	stone  struct{ Weight uint8 }
	offset struct {
		DX float64 `net:"min=-10,max=10,step=0.5"`
	}
	parcel struct {
		Serial uint32
		Data   []byte `net:"len=60000"`
	}
)

// refused is the reason for which the server rejects an action.
const refused prediction.Reason = 64

var (
	sail = movement.New("sailor", movement.Config[sailor, stick]{
		Step: step, Position: sailor.position, Carry: carry,
		Base: func(s sailor) ecs.Entity { return s.On },
	})
	blink     = prediction.NewAction[offset]("blink")
	combo     = prediction.NewAction[offset]("combo")
	throw     = prediction.NewAction[offset]("throw")
	loose     = prediction.NewAction[shot]("loose")
	unhandled = prediction.NewAction[offset]("unhandled")
	post      = rep.NewChannel[parcel]("post")
	shout     = rep.NewChannel[parcel]("shout", rep.Unreliable())
	buy       = rep.NewServerRPC[offset]("buy", rep.RateLimit(10, 2))
	ignored   = rep.NewRequestRPC[offset, offset]("ignored")
	hurried   = rep.NewRequestRPC[offset, offset]("hurried", rep.Timeout(300*time.Millisecond))

	schema = rep.NewSchema("harbour", sail, blink, combo, throw, loose, unhandled, post, shout, buy, ignored, hurried,
		rep.Component[walker]("walker"), rep.Component[stone]("stone"), rep.Component[bolt]("bolt"))
)

func (s sailor) position() movement.Point { return movement.Point{X: s.X, Y: s.Y} }

func step(s *sailor, move movement.Move[stick]) {
	seconds := move.Duration.Seconds()
	s.X += float64(move.Input.X * 5 * seconds)
	s.Y += float64(move.Input.Y * 5 * seconds)
	s.Facing += float32(move.Input.X * seconds)
	s.Tilt.X += float64(move.Input.Y * seconds)
	s.Tilt.W += float64(move.Input.X * seconds)
	s.Steps = (s.Steps + 1) % 200
	s.On = ecs.Entity{}
	for _, base := range move.Bases() {
		if base.Distance(s.position()) == 0 {
			s.On = base.Entity
		}
	}
}

func carry(s *sailor, shift movement.Pose) {
	to := shift.Apply(s.position())
	s.X, s.Y = to.X, to.Y
}

// game is a server with two rafts that drift and turn, and a walker.
type game struct {
	server    *server.Server
	world     *ecs.World
	moves     *movement.Server[sailor, stick]
	rafts     [2]ecs.Entity
	walker    ecs.Entity
	bolts     []ecs.Entity
	isResting bool
	bought    int
}

func newGame(transport wire.Transport) (*game, error) {
	g := &game{world: ecs.NewWorld()}
	var err error
	g.server, err = server.New(g.world, schema, transport, server.Config{})
	if err != nil {
		return nil, err
	}
	end := prediction.NewServer(g.server)
	g.moves = movement.NewServer(end, sail)
	for i := range g.rafts {
		g.rafts[i] = ecs.NewWith(g.world, rep.Actor{}, movement.Base{Size: movement.Size{X: 4, Y: 4, Z: 2}})
	}
	g.walker = ecs.NewWith(g.world, rep.Actor{}, walker{})
	g.server.OnJoin(func(p *server.Player) { p.Possess(ecs.NewWith(g.world, rep.Actor{}, sailor{})) })
	g.handleActions(end)
	g.handleCalls()
	return g, nil
}

func (g *game) handleActions(end *prediction.End) {
	prediction.Handle(end, blink, func(w *prediction.Window, o offset) error {
		if o.DX < 0 {
			return refused
		}
		return sail.Alter(w, func(s *sailor) { s.X += o.DX })
	})
	prediction.Handle(end, combo, func(w *prediction.Window, o offset) error {
		_, err := prediction.Do(end, blink, w.Actor(), o)
		return err
	})
	prediction.Handle(end, throw, func(w *prediction.Window, o offset) error {
		if o.DX < 0 {
			return refused
		}
		return w.Spawn(ecs.NewWith(g.world, stone{uint8(o.DX)}))
	})
	prediction.Handle(end, loose, func(w *prediction.Window, s shot) error {
		e := ecs.NewWith(g.world, rep.Actor{UpdateRate: s.UpdateRate}, bolt{Damage: 7}, s)
		g.bolts = append(g.bolts, e)
		return w.Spawn(e)
	})
}

func (g *game) handleCalls() {
	for _, channel := range []rep.Channel[parcel]{post, shout} {
		server.OnMessage(g.server, channel, func(r server.Request, p parcel) { check(server.SendMessage(r.Player, channel, p)) })
	}
	server.Handle(g.server, buy, func(server.Request, offset) { g.bought++ })
}

// obey does what the test asks.
func (g *game) obey(command string) {
	switch command {
	case "rest", "walk":
		g.isResting = command == "rest"
	case "vanish":
		g.world.RemoveEntity(g.walker)
	case "push":
		for p := range g.server.Players {
			ecs.NewMap[sailor](g.world).Get(p.Pawn()).Y++
		}
	}
}

func (g *game) update() {
	interval := g.server.TickInterval().Seconds()
	seconds := float64(g.server.Tick()) * interval
	for i, raft := range g.rafts {
		base := ecs.NewMap[movement.Base](g.world).Get(raft)
		base.X, base.Y = float64(5+6*i)+math.Sin(seconds), math.Cos(seconds/2)
		base.Rotation = movement.RotationAbout(movement.Point{Z: 1}, seconds/4)
	}
	if w := ecs.NewMap[walker](g.world).Get(g.walker); w != nil && !g.isResting {
		w.X += 3 * interval
		w.Heading = math.Mod(w.Heading+180*interval, 360)
	}
	g.flyBolts(interval)
}

func (g *game) flyBolts(seconds float64) {
	g.bolts = slices.DeleteFunc(g.bolts, func(e ecs.Entity) bool { return !ecs.Alive(g.world, e) })
	for _, e := range g.bolts {
		b, s := ecs.NewMap[bolt](g.world).Get(e), ecs.NewMap[shot](g.world).Get(e)
		b.At[0] = min(b.At[0]+float32(40*seconds), float32(s.Wall))
		if s.Shatters && b.At[0] == float32(s.Wall) {
			g.world.RemoveEntity(e)
		}
	}
}
