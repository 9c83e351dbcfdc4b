package rollback_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction/internal/scenario"
	"github.com/cellcast/cellcast/prediction/rollback"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
)

type batch = rollback.Batch[Stick]

// forger adds a client that has a pawn and sends only what the test writes.
func (g *game) forger() (*simtest.Client, ecs.Entity) {
	c, pawn := g.Join(), g.Spawn(Disc{X: 20, Y: 20})
	c.ServerPlayer.Possess(pawn)
	g.Until(c.ServerPlayer.PossessionAcknowledged)
	return c, pawn
}

// filled returns a batch that holds one input for as many ticks as it can.
func filled(last wire.Tick, stick Stick) batch {
	b := batch{Last: uint16(last)}
	for i := range b.Runs {
		b.Runs[i], b.RunCount = rollback.Run[Stick]{Ticks: 16, Input: stick}, b.RunCount+1
	}
	return b
}

// ROLL-10: a flood of inputs moves a pawn by one step a tick, and cannot take back an input or reach too far ahead.
func TestAFloodOfInputs(t *testing.T) {
	g := newGame(t, options{})
	c, pawn := g.forger()
	c.Update = func(time.Duration) {
		for ahead := range wire.Tick(100) {
			stick := Stick{X: 1}
			if ahead > 40 {
				ahead, stick = ahead-41, Stick{X: -1}
			}
			require.NoError(t, client.CallOn(c.Client, g.model.Inputs(), c.Of(pawn), filled(g.Server.Tick()+ahead, stick)))
		}
	}
	g.Steps(60)
	assert.InDelta(t, 20+2*runSpeed, g.discs.Get(pawn).X, 0.01)
	assert.Positive(t, g.sim.Stats().Refused)
}

// ROLL-10: however much a client asks, a body is sent again at most ten times a second, and 16 bodies in a tick.
func TestAFloodOfQueries(t *testing.T) {
	for _, c := range []struct{ balls, most int }{{1, 10}, {400, 16 * 30}} {
		g := newGame(t, options{})
		var balls []ecs.Entity
		for range c.balls {
			balls = append(balls, g.ball(0, 0))
		}
		forger, pawn := g.forger()
		forger.Update = func(time.Duration) {
			for range 100 {
				b := batch{Last: uint16(g.Server.Tick()), RunCount: 1, QueryCount: 4}
				b.Runs[0].Ticks = 1
				for i := range b.Queries {
					b.Queries[i] = forger.Of(balls[g.Random.IntN(len(balls))])
				}
				require.NoError(t, client.CallOn(forger.Client, g.model.Inputs(), forger.Of(pawn), b))
			}
		}
		answers := 0
		client.OnChange(forger.Client, func(client.Change[rollback.Mark[Disc]]) { answers++ })
		g.Steps(31)
		assert.Positive(t, answers)
		assert.LessOrEqual(t, answers, c.most)
	}
}

var forgeries = []string{
	"\x00\x05\x00\x01\x02\x10\x32\x00\x01\x1d\x00\xff\x20\x01\x00\x04",
	"\x02\xff\x7f\x00\x00\x00\x00\x00\x03\x00\x80\x09\x01\x0f\x64\x02\x07\x03\x00\x00\x01\x03\x64\x01",
}

// ROLL-10: well-formed batches that lie move only the forger's own pawn, and no faster than its step.
// Nor do echoes that lie take a client past its budget.
func TestForgedMessages(t *testing.T) {
	for _, script := range forgeries {
		forgeMessages(t, newGame(t, options{}), time.Second/60, []byte(script))
	}
}

func FuzzForgedMessages(f *testing.F) {
	for _, script := range forgeries {
		f.Add([]byte(script))
	}
	model := discModel(config{})
	schema := rep.NewSchema("discs", model)
	f.Fuzz(func(t *testing.T, script []byte) {
		g := serve(scenario.Coarse(t, schema), model)
		forgeMessages(t, g, g.Server.TickInterval(), script)
	})
}

// forgeMessages sends a batch and an echo for each 8 bytes, beside an honest client with frames of a length.
func forgeMessages(t *testing.T, g *game, frame time.Duration, data []byte) {
	const size, most = 8, 64
	tickRate := int(time.Second / g.Server.TickInterval())
	honest := g.join(20, 25)
	honest.Interval = frame
	honest.draw = func(time.Duration) { require.LessOrEqual(t, honest.sim.Stats().Lead, tickRate) }
	c, pawn := g.forger()
	owned := g.Spawn(Disc{X: 20, Y: 40}, rep.Actor{Owner: pawn})
	targets := []ecs.Entity{pawn, pawn, c.ServerPlayer.Controller(), honest.pawn, owned}
	last := g.discs.Get(pawn).X
	g.Update = func(time.Duration) {
		require.LessOrEqual(t, math.Abs(g.discs.Get(pawn).X-last), runSpeed/float64(tickRate)+0.001)
		last = g.discs.Get(pawn).X
	}
	for data = data[:min(len(data), size*most)]; len(data) >= size; data = data[size:] {
		tick, stamp := uint16(g.Server.Tick())+uint16(data[1])+uint16(data[2])<<8, uint16(data[3])<<8|uint16(data[4])
		b := batch{Last: tick, Stamp: stamp, RunCount: data[4] % 33, QueryCount: data[7] % 5}
		for i := range b.Runs {
			b.Runs[i] = rollback.Run[Stick]{Ticks: 1 + data[5]%16, Input: Stick{X: float64((int(data[6])+i)%101)/50 - 1}}
		}
		for i := range b.Queries {
			b.Queries[i] = c.Of(targets[i+1])
		}
		// A call on another's pawn is refused before it is sent.
		_ = client.CallOn(c.Client, g.model.Inputs(), c.Of(targets[int(data[0]>>2)%len(targets)]), b)
		require.NoError(t, server.SendMessage(honest.ServerPlayer, g.model.Echoes(), rollback.Echo{Fresh: true, Tick: tick, Stamp: stamp}))
		g.Steps(int(data[0] % 4))
	}
	g.Run(2 * time.Second)
	assert.Equal(t, Disc{X: 20, Y: 25}, *g.discs.Get(honest.pawn))
	assert.Equal(t, Disc{X: 20, Y: 40}, *g.discs.Get(owned))
	assert.Equal(t, *g.discs.Get(pawn), honest.predicted(pawn))
}
