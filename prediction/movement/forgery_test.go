package movement_test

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
	codec "github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/message"
	"github.com/cellcast/cellcast/prediction/internal/scenario"
	"github.com/cellcast/cellcast/prediction/movement"
	"github.com/cellcast/cellcast/prediction/timeline"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

const barge = 8 // units a second

// forger is a harbour with a client that says what it likes about the bases.
type forger struct {
	*harbour
	cheat *simtest.Client
	pawn  ecs.Entity
	moves int64
}

func joinAsForger(h *harbour, first Sailor) *forger {
	f := &forger{harbour: h}
	f.cheat, f.pawn = f.Await(scenario.Dial(f.Game)), f.Spawn(first)
	f.cheat.ServerPlayer.Possess(f.pawn)
	return f
}

// newForger returns one whose server has a full history.
func newForger(t testing.TB, first Sailor) *forger {
	f := joinAsForger(newHarbour(t, 1, simnet.Conditions{}), first)
	f.Run(2 * time.Second)
	return f
}

// launchAt starts a barge at a place, and returns its id.
func (f *forger) launchAt(x, y float64) wire.NetID {
	return f.Server.ID(f.launch(rep.Actor{}, func(seconds float64) movement.Base {
		return movement.Base{X: x + barge*seconds, Y: y, Size: deck}
	}))
}

func (f *forger) truth() Sailor { return *ecs.NewMap[Sailor](f.World).Get(f.pawn) }

func (f *forger) epoch() uint16 {
	world, pawn := f.cheat.World(), f.cheat.Of(f.pawn)
	for _, id := range ecs.AppendIDs(nil, world, pawn) {
		if epoch := reflect.NewAt(ecs.TypeOf(world, id), ecs.Get(world, pawn, id)).Elem().FieldByName("Epoch"); epoch.IsValid() {
			return uint16(epoch.Uint())
		}
	}
	return 0
}

// ago returns a view time, in the units of a batch.
func (f *forger) ago(age time.Duration) int64 {
	return int64((time.Duration(timeline.Now(f.Server)) - age) / prediction.Resolution)
}

// forge sends one move of 10 ms with no input.
func (f *forger) forge(at int64, named [2]wire.NetID, sight message.Sight) {
	f.moves++
	based := message.BasedBatch[Stick]{Batch: message.Batch[Stick]{Epoch: f.epoch(), Last: f.moves, End: 100 * f.moves}, At: at, Named: named}
	based.Batch.Moves[message.BatchSize-1].Length, based.Sights[message.BatchSize-1] = 100, sight
	calls := (*codec.Schema)(harbourItems).Calls()
	call := calls[slices.IndexFunc(calls, func(c *codec.Call) bool { return c.Name == "sailor.moves" })]
	require.NoError(f.TB, client.CallOn(f.cheat.Client, rep.ServerRPC[message.BasedBatch[Stick]](codec.NewHandle(call)), f.cheat.Of(f.pawn), based))
}

// MOVE-16: a client catches a base that left within MaxRewind, and not one that left before or is elsewhere.
func TestForgedTimeReachesBackOneSecond(t *testing.T) {
	for left, caught := range map[time.Duration]bool{800 * time.Millisecond: true, 1200 * time.Millisecond: false} {
		f := newForger(t, Sailor{})
		named := [2]wire.NetID{f.launchAt(deck.X/2-0.1, 0), f.launchAt(0, 3)}
		// The client holds its view as far back as it may, and keeps clear until the barge has gone.
		linger := func(time.Duration) {
			for range 3 {
				f.forge(0, named, message.Sight{Back: [2]uint8{63, 63}})
			}
		}
		ecs.NewMap[Sailor](f.World).Get(f.pawn).Y, f.cheat.Interval, f.cheat.Update = -10, 0, linger
		f.Run(left)
		ecs.NewMap[Sailor](f.World).Get(f.pawn).Y = 0
		f.Steps(2)
		require.Equal(t, caught, f.Server.ID(f.truth().On) == named[0], left)
		require.Equal(t, caught, f.truth().X > 0, left)
	}
}

// MOVE-16: a client that names no base, and no time, meets the bases all the same.
func TestForgerCannotIgnoreABase(t *testing.T) {
	f := newForger(t, Sailor{})
	id := f.launchAt(-10, 0)
	for range 90 {
		for range 3 {
			f.forge(0, [2]wire.NetID{}, message.Sight{})
		}
		f.Step()
	}
	require.Equal(t, id, f.Server.ID(f.truth().On))
}

// MOVE-16: a client cannot race along a line of moving bases by boarding each where an old update had it.
func TestForgerCannotHopAlongBases(t *testing.T) {
	f := newForger(t, Sailor{})
	var ids []wire.NetID
	for i := range 60 {
		ids = append(ids, f.launchAt(float64(i)*deck.X-barge*2, 0))
	}
	f.Run(2 * time.Second)
	start := f.truth().X
	for range 60 {
		own := slices.Index(ids, f.Server.ID(f.truth().On))
		named := [2]wire.NetID{ids[own], ids[own+1]}
		f.forge(f.ago(0), named, message.Sight{Back: [2]uint8{0, 15}, Ahead: [2]uint8{1, 0}})
		f.forge(f.ago(0), named, message.Sight{Ahead: [2]uint8{1, 1}})
		f.forge(f.ago(0), named, message.Sight{Ahead: [2]uint8{1, 1}})
		f.Step()
	}
	require.Less(t, f.truth().X-start, barge*(2+0.5+2.0/8)+deck.X)
	require.Greater(t, f.truth().X-start, barge*2+deck.X/2, "the forgery must work once, or it shows nothing")
}

func randomBytes(seed byte, length int) []byte {
	data := make([]byte, length)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// MOVE-16: no forged view time, base or update moves a rider on its deck, or takes it off.
func TestForgedSightsMoveNoRider(t *testing.T) {
	for seed := range byte(4) {
		newForger(t, Sailor{X: 1}).forgeSights(randomBytes(seed, 2000))
	}
}

// FuzzForgedSights starts from short scripts, since an execution changes only a few bytes and has to play them all.
func FuzzForgedSights(fuzz *testing.F) {
	for seed := range byte(40) {
		fuzz.Add(randomBytes(seed, 64))
	}
	fuzz.Fuzz(func(t *testing.T, script []byte) {
		f := joinAsForger(newHarbourIn(scenario.Coarse(t, harbourItems)), Sailor{X: 1})
		f.cheat.Interval = 0
		f.forgeSights(script)
	})
}

// forgeSights feeds a server a batch for each 8 bytes.
func (f *forger) forgeSights(data []byte) {
	ids := []wire.NetID{f.launchAt(0, 0), f.launchAt(0, 5), 0, math.MaxUint64, f.Server.ID(f.pawn)}
	// That fills the history in which view times are looked up.
	f.Run(1100 * time.Millisecond)
	ship := f.Server.Entity(ids[0])
	offset := func() float64 { return f.truth().X - ecs.NewMap[movement.Base](f.World).Get(ship).X }
	spot := offset()
	for b := range slices.Chunk(data[:min(len(data), 4096)/8*8], 8) {
		times := []int64{math.MinInt64, math.MaxInt64, f.ago(time.Duration(int8(b[1])) * 20 * time.Millisecond), f.ago(100 * time.Millisecond)}
		earlier := []int32{0, 0, int32(b[1]), math.MaxInt32, math.MinInt32}
		f.forge(times[b[0]%4], [2]wire.NetID{ids[b[2]%5], ids[b[2]/5%5]}, message.Sight{
			Earlier: earlier[b[0]/4%5], Back: [2]uint8{b[3] % 64, b[4] % 64}, Ahead: [2]uint8{b[5] % 64 * (b[5] >> 7), b[6] % 64 * (b[6] >> 7)},
		})
		if b[7]%3 == 0 {
			f.Step()
			require.Equal(f.TB, ship, f.truth().On)
			require.InDelta(f.TB, spot, offset(), 0.002)
		}
	}
	f.Steps(2)
	require.Equal(f.TB, ship, f.truth().On)
	require.InDelta(f.TB, spot, offset(), 0.002)
}
