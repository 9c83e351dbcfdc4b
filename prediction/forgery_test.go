package prediction_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/ability"
	"github.com/cellcast/cellcast/prediction/internal/message"
	"github.com/cellcast/cellcast/prediction/internal/scenario"
	"github.com/cellcast/cellcast/prediction/movement"
	"github.com/cellcast/cellcast/prediction/timeline"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire/simnet"
)

// Track goes one unit a second, at most.
type Track struct{ X float64 }

// Referee counts what the server has let a client do.
type Referee struct {
	past             *timeline.History[Track]
	server           *server.Server
	shots, forbidden int
	steps            int
	t                testing.TB
}

const reload = 300 * time.Millisecond

var (
	sprint = movement.New("track", movement.Config[Track, bool]{
		Step: func(track *Track, move movement.Move[bool]) {
			ecs.Resource[Referee](move.World).steps++
			if move.Input {
				track.X += move.Duration.Seconds()
			}
		},
		Position: func(track Track) movement.Point { return movement.Point{X: track.X} },
	})
	snipe = ability.New("snipe", ability.Spec[timeline.Time]{Cooldown: reload, Run: func(cast *ability.Cast, seen timeline.Time) error {
		r := ecs.Resource[Referee](cast.World())
		r.shots++
		if cast.Authority() {
			age := timeline.Now(r.server).Sub(r.past.Clamp(seen))
			require.True(r.t, age > 0 && age <= time.Second, "the server looked %v back", age)
			r.past.At(cast.Entity(), seen)
		}
		return nil
	}})
	smite = ability.New("smite", ability.Spec[timeline.Time]{Policy: ability.ServerOnly, Run: func(cast *ability.Cast, _ timeline.Time) error {
		ecs.Resource[Referee](cast.World()).forbidden++
		return nil
	}})
	forgeryRules  = ability.NewRules(snipe, smite)
	forgerySchema = rep.NewSchema("forgery/1", sprint, forgeryRules, unhandled)
)

// callNamed gets at a call that a package keeps to itself, as a modified client would.
func callNamed[T any](name string) rep.ServerRPC[T] {
	calls := (*schema.Schema)(forgerySchema).Calls()
	return rep.ServerRPC[T](schema.NewHandle(calls[slices.IndexFunc(calls, func(c *schema.Call) bool { return c.Name == name })]))
}

type order = message.Request[message.Order[timeline.Time]]

// forgery is a server with a client that sends whatever a test likes, and an honest one beside it.
type forgery struct {
	*simtest.Game
	end          *prediction.End
	moves        *movement.Server[Track, bool]
	referee      *Referee
	cheat        *simtest.Client
	honest       *movement.Client[Track, bool]
	pawn, victim ecs.Entity
	start        time.Time
}

func newForgery(t testing.TB, moving bool) *forgery {
	return newForgeryIn(scenario.New(t, forgerySchema, 1, simnet.Conditions{}), time.Second/60, moving)
}

func newForgeryIn(g *simtest.Game, frame time.Duration, moving bool) *forgery {
	f := &forgery{Game: g}
	f.end = prediction.NewServer(f.Server)
	abilities := ability.NewSystem(f.end, forgeryRules)
	f.moves = movement.NewServer(f.end, sprint)
	f.referee = &Referee{t: g.TB, server: f.Server, past: timeline.Record(f.Server, timeline.Motion[Track]{
		Blend: func(from, to Track, share float64) Track { return Track{timeline.Lerp(from.X, to.X, share)} },
	})}
	ecs.SetResource(f.World, f.referee)
	f.cheat = scenario.Dial(f.Game)
	other := scenario.Dial(f.Game)
	f.cheat.Interval, other.Interval = frame, frame
	ecs.SetResource(other.World(), new(Referee))
	f.honest = movement.NewClient(prediction.NewClient(other.Client), sprint)
	other.Update = func(elapsed time.Duration) { _ = f.honest.Move(other.Player().Pawn(), false, elapsed) }
	f.Await(f.cheat)
	f.Await(other)
	f.pawn, f.victim = f.Spawn(Tally{}), f.Spawn(Track{})
	if moving {
		ecs.Add(f.World, f.pawn, ecs.ComponentID[Track](f.World))
	}
	f.cheat.ServerPlayer.Possess(f.pawn)
	other.ServerPlayer.Possess(f.victim)
	abilities.Give(f.pawn, nil, snipe, smite)
	f.Run(200 * time.Millisecond)
	f.start = f.Net.Now()
	return f
}

// peek reads a field of one of the library's components on the cheat's pawn, or returns zero.
func (f *forgery) peek(field string) uint64 {
	world, pawn := f.cheat.World(), f.cheat.Of(f.pawn)
	for _, id := range ecs.AppendIDs(nil, world, pawn) {
		if value := reflect.NewAt(ecs.TypeOf(world, id), ecs.Get(world, pawn, id)).Elem().FieldByName(field); value.IsValid() {
			return value.Uint()
		}
	}
	return 0
}

func (f *forgery) header(key uint16, at int64) message.Header {
	return message.Header{Session: uint32(f.peek("Session")), Key: key, Oldest: key, At: at}
}

func (f *forgery) batch(last, end int64, length uint16) message.Batch[bool] {
	batch := message.Batch[bool]{Epoch: uint16(f.peek("Epoch")), Heard: uint8(f.peek("Serial")), Last: last, End: end}
	for i := range batch.Moves {
		batch.Moves[i] = message.Move[bool]{Length: length, Input: true}
	}
	return batch
}

func forge[T any](f *forgery, name string, arguments T) {
	require.NoError(f.referee.t, client.CallOn(f.cheat.Client, callNamed[T](name), f.cheat.Of(f.pawn), arguments))
}

// requireNoGain checks the cheat's pawn against the time that has passed, and that the honest client noticed nothing.
func (f *forgery) requireNoGain(t testing.TB) {
	allowed := f.Net.Now().Sub(f.start) + message.MaxLead
	if track := ecs.NewMap[Track](f.World).Get(f.pawn); track != nil {
		require.LessOrEqual(t, track.X, allowed.Seconds())
	}
	require.LessOrEqual(t, f.referee.shots, 1+int((allowed+100*time.Millisecond)/reload))
	require.Zero(t, f.referee.forbidden)
	require.Zero(t, f.honest.Stats().Corrections)
	require.Less(t, f.honest.Stats().Saved, 10)
}

// KEY-3: a repeated request runs once, and one with another session, or too far ahead, not at all.
func TestRepeatedAndStrayKeys(t *testing.T) {
	f := newForgery(t, false)
	stale := f.header(2, 0)
	stale.Session++
	for range 60 {
		for _, header := range []message.Header{f.header(1, 0), stale, f.header(0, 0), f.header(maxPending+2, 0)} {
			forge(f, "ability.snipe.order", order{Header: header})
		}
		f.Run(50 * time.Millisecond)
	}
	require.Equal(t, prediction.Stats{Accepted: 1, Ignored: 239}, f.end.Stats())
}

// GAS-13, GAS-15, MOVE-8: a flood of well-formed keys and moves gains nothing, and costs each tick bounded work.
func TestFloodGainsNothing(t *testing.T) {
	for _, moving := range []bool{true, false} {
		f := newForgery(t, moving)
		var last, at int64
		f.cheat.Update = func(time.Duration) {
			for i := range 100 {
				last, at = last+message.BatchSize, at+10000
				forge(f, "ability.snipe.order", order{Header: f.header(uint16((f.peek("Done")+uint64(i))%math.MaxUint16+1), at)})
				forge(f, "track.moves", f.batch(last, at, []uint16{1, 1250}[i%2]))
			}
		}
		var keys uint64
		f.Update = func(time.Duration) {
			ended := f.end.Stats().Accepted + f.end.Stats().Rejected
			require.LessOrEqual(t, ended-keys, uint64(64))
			require.LessOrEqual(t, f.referee.steps, 96+33+6)
			keys, f.referee.steps = ended, 0
			f.requireNoGain(t)
		}
		f.Run(3 * time.Second)
		require.Greater(t, f.referee.shots, 8)
		require.Equal(t, moving, f.moves.Stats().Dropped > 0)
	}
}

// MOVE-3: repeated and older moves do not run, gaps are skipped, and a false checksum changes nothing.
func TestForgedMoves(t *testing.T) {
	f := newForgery(t, true)
	for _, last := range []int64{8, 8, 4, 12, 100, 50} {
		batch := f.batch(last, 10*last, 10)
		batch.Checksum = math.MaxUint16
		forge(f, "track.moves", batch)
		f.Run(40 * time.Millisecond)
	}
	require.InDelta(t, 0.001*(8+4+8), ecs.NewMap[Track](f.World).Get(f.pawn).X, 1e-9)
}

// MOVE-3: moves that were made for an earlier possession do not run.
func TestMovesNeedTheirPossession(t *testing.T) {
	f := newForgery(t, true)
	stale := f.batch(8, 8, 1)
	f.cheat.ServerPlayer.Possess(ecs.Entity{})
	f.Run(200 * time.Millisecond)
	f.cheat.ServerPlayer.Possess(f.pawn)
	f.Run(200 * time.Millisecond)
	forge(f, "track.moves", stale)
	f.Run(100 * time.Millisecond)
	require.Zero(t, ecs.NewMap[Track](f.World).Get(f.pawn).X)
	forge(f, "track.moves", f.batch(8, 8, 1))
	f.Run(100 * time.Millisecond)
	require.Positive(t, ecs.NewMap[Track](f.World).Get(f.pawn).X)
}

// dice turns a fuzzer's bytes into numbers that are mostly near a plausible one, and sometimes extreme.
type dice struct{ data []byte }

func (d *dice) byte() (b byte) {
	if len(d.data) > 0 {
		b, d.data = d.data[0], d.data[1:]
	}
	return b
}

func (d *dice) near(plausible, unit, least, most int64) int64 {
	switch b := d.byte(); {
	case b < 128:
		return min(max(plausible, least), most)
	case b < 252:
		return min(max(plausible+(int64(b)-170)*unit, least), most)
	case b < 254:
		return least
	default:
		return most
	}
}

// forgeries returns scripts for playForgery, of about a length.
func forgeries(length int, randomOnes uint64) [][]byte {
	scripts := [][]byte{{}, slices.Repeat([]byte{0, 1, 4}, length/10), slices.Repeat([]byte{1, 255, 252, 0, 4}, length/15)}
	for seed := range byte(randomOnes) {
		script := make([]byte, length)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(script)
		scripts = append(scripts, script)
	}
	return scripts
}

// GAS-13, GAS-15, MOVE-8, TIME-2: no forged key, move or view time gains its sender anything, or troubles another player.
func TestLongForgeriesGainNothing(t *testing.T) {
	for _, script := range forgeries(3000, scenario.Seeds(12)) {
		playForgery(scenario.New(t, forgerySchema, 1, simnet.Conditions{}), time.Second/60, script)
	}
}

// FuzzForgedInput starts from short scripts, since an execution changes only a few bytes and has to play them all.
func FuzzForgedInput(fuzz *testing.F) {
	for _, script := range forgeries(80, 60) {
		fuzz.Add(script)
	}
	fuzz.Fuzz(func(t *testing.T, script []byte) {
		g := scenario.Coarse(t, forgerySchema)
		playForgery(g, g.Server.TickInterval(), script)
	})
}

// playForgery feeds a server the keys, moves and view times that some bytes stand for.
func playForgery(g *simtest.Game, frame time.Duration, data []byte) {
	const longest = 1 << 40
	d := &dice{data[:min(len(data), 4096)]}
	f := newForgeryIn(g, frame, d.byte()%2 == 0)
	f.Update = func(time.Duration) { f.requireNoGain(g.TB) }
	var last, at int64
	for len(d.data) > 0 {
		kind := d.byte() % 6
		if kind >= 4 {
			f.Run(time.Duration(d.byte()) * time.Millisecond)
			continue
		}
		at = d.near(at+1000, 500, 0, longest)
		if kind == 0 {
			last = d.near(last+message.BatchSize, 1, 0, longest)
			batch := f.batch(last, at, uint16(d.near(160, 15, 0, 1250)))
			batch.Checksum = uint16(d.byte())
			batch.Heard, batch.Epoch = batch.Heard+d.byte()/200, batch.Epoch+uint16(d.byte()/250)
			forge(f, "track.moves", batch)
			continue
		}
		h := f.header(uint16(d.near(int64(f.peek("Done")%math.MaxUint16+1), 1, 0, math.MaxUint16)), at)
		h.Base, h.Oldest = uint16(d.near(0, 1, 0, math.MaxUint16)), uint16(d.near(int64(h.Key), 3, 0, math.MaxUint16))
		h.Action, h.NestedCount = uint32(d.byte()), uint8(d.near(0, 1, 0, message.MaxNested))
		for i := range h.NestedCount {
			h.Nested[i].Parent = d.byte() % 16
		}
		forged := order{Header: h, Arguments: message.Order[timeline.Time]{
			Verb: message.Verb(d.near(0, 1, 0, 3)), Stage: uint16(d.byte()),
			Data: timeline.Time(d.near(int64(timeline.Now(f.Server)), int64(50*time.Millisecond), math.MinInt64, math.MaxInt64)),
		}}
		if kind == 3 && d.byte()%2 == 0 {
			forge(f, "prediction.probe", h)
		} else {
			forge(f, []string{1: "ability.snipe.order", 2: "ability.snipe.order", 3: "ability.smite.order"}[kind], forged)
		}
	}
	f.Run(500 * time.Millisecond)
}
