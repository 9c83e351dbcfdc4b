package fuzz_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/movement"
	"github.com/cellcast/cellcast/wire"
)

// The game uses every kind of field and message, so that its recordings hold an example of each.

type spot struct {
	X, Y float64 `net:"step=0.01"`
}

type stride struct {
	DX int8 `net:"min=-1,max=1"`
}

type code struct{ Value uint16 }

func (c code) EncodeNet(w *wire.BitWriter)  { w.WriteUint(uint64(c.Value)) }
func (c *code) DecodeNet(r *wire.BitReader) { c.Value = uint16(r.ReadUint(999)) }

type item struct {
	Key   uint8 `net:"key"`
	Owner ecs.Entity
	Label string `net:"len=8"`
}

type everything struct {
	Flag   bool
	Level  int16   `net:"min=-5,max=1000"`
	Share  float32 `net:"min=0,max=1,bits=7"`
	Facing float64 `net:"angle,bits=9"`
	Exact  float64
	Wide   uint64
	Name   string `net:"len=3000"`
	Grid   [20]uint8
	Motto  [8]byte  `net:"text"`
	Slots  [4]int32 `net:"count=Used"`
	Used   uint8
	Nested [][]int8 `net:"len=4/4"`
	Items  []item   `net:"len=6"`
	Target ecs.Entity
	Code   code
	Cells  [130]bool
	Turn   [4]float32    `net:"quaternion,bits=5"`
	When   time.Time     `net:"step=1ms"`
	Marks  map[int8]bool `net:"len=2"`
}

type secret struct {
	Owner    int32 `net:"owner"`
	Initial  int32 `net:"initial"`
	Switched int32 `net:"dynamic"`
}

type clock struct{ Tick uint32 }

type hull struct{}

var (
	order   = rep.NewServerRPC[everything]("order")
	nudge   = rep.NewServerRPC[everything]("nudge", rep.Unreliable(), rep.RateLimit(30, 30))
	tell    = rep.NewClientRPC[everything]("tell")
	spark   = rep.NewMulticast[everything]("spark", rep.Unreliable())
	chat    = rep.NewChannel[everything]("chat")
	craft   = rep.NewRequestRPC[everything, everything]("craft", rep.RateLimit(30, 30))
	fire    = prediction.NewAction[stride]("fire")
	recoil  = prediction.NewAction[stride]("recoil")
	walking = movement.New("walk", movement.Config[spot, stride]{
		Step:     func(s *spot, m movement.Move[stride]) { s.X += float64(m.Input.DX) * m.Duration.Seconds() },
		Position: func(s spot) movement.Point { return movement.Point{X: s.X, Y: s.Y} },
	}, rep.Locates("X", "Y"))

	schema = rep.NewSchema("fuzz/1", rep.Component[everything]("everything"), rep.Component[secret]("secret", rep.Dynamic()),
		rep.Component[clock]("clock"), rep.Component[hull]("hull"), rep.Static[hull, secret]("turret"),
		order, nudge, tell, spark, chat, craft, fire, recoil, walking, abilityItems)

	longText    = strings.Repeat("é", 1200)
	start       = time.Unix(1e9, 0)
	nestedLists = [][]int8{{1, 2}, {}, {-3}}
	itemLists   = []item{{Key: 1, Label: "sword"}, {Key: 2}, {Key: 9, Label: "é"}}
)

func sample(n int, target ecs.Entity) everything {
	return everything{
		Flag: n%2 == 0, Level: int16(n), Share: 0.5, Facing: float64(n), Exact: float64(n / 4), Wide: 1 << (n % 64),
		Name: longText[:2*(n%3)], Grid: [20]uint8{7: uint8(n)}, Motto: [8]byte{'h', 'i'}, Slots: [4]int32{1, int32(n)}, Used: uint8(n % 5),
		Nested: nestedLists[:n%4], Items: itemLists[n%2:], Target: target, Code: code{uint16(n)},
		Cells: [130]bool{129: n%2 == 0}, Turn: [4]float32{0.6, 3: 0.8}, When: time.Unix(int64(n), 0), Marks: map[int8]bool{int8(n % 3): true},
	}
}

// This package does without testify, whose imports add a third to the coverage counters that each execution must scan.

func expect[T comparable](tb testing.TB, what string, got, want T) {
	if got != want {
		tb.Helper()
		tb.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func must(tb testing.TB, err error) {
	if err != nil {
		tb.Helper()
		tb.Fatal(err)
	}
}

// checkTags fails for a value that its tags forbid.
func checkTags(tb testing.TB, world *ecs.World, e *everything) {
	valid := e.Level >= -5 && e.Level <= 1000 && e.Share >= 0 && e.Share <= 1 && math.Abs(e.Facing) <= 2*math.Pi &&
		len(e.Name) <= 3000 && e.Used <= 4 && len(e.Nested) <= 4 && len(e.Items) <= 6 && e.Code.Value <= 999 &&
		len(e.Marks) <= 2 && math.Abs(float64(e.Turn[0])) <= 1 && (e.Target.IsZero() || ecs.Alive(world, e.Target))
	for _, list := range e.Nested {
		valid = valid && len(list) <= 4
	}
	for _, item := range e.Items {
		valid = valid && len(item.Label) <= 8 && (item.Owner.IsZero() || ecs.Alive(world, item.Owner))
	}
	if !valid {
		tb.Fatalf("the game was given %+v", *e)
	}
}

func loadMap(world *ecs.World, marker ...any) func(*rep.MapLoad) {
	return func(load *rep.MapLoad) {
		load.Done(func() {
			for _, name := range []string{"door", "gate"} {
				ecs.NewWith(world, append(marker, rep.Place(name), spot{X: 5}, secret{})...)
			}
		})
	}
}

func handleActions(tb testing.TB, end *prediction.End) {
	prediction.Handle(end, fire, func(w *prediction.Window, s stride) error {
		if s.DX < -1 || s.DX > 1 {
			tb.Fatalf("an action was given %+v", s)
		}
		_, err := prediction.Do(end, recoil, w.Actor(), s)
		return errors.Join(err, w.Spawn(ecs.NewWith(end.World(), spot{})))
	})
	prediction.Handle(end, recoil, func(w *prediction.Window, s stride) error {
		if w.Authority() && s.DX < 0 {
			return prediction.FirstGameReason
		}
		return walking.Alter(w, func(at *spot) { at.Y++ })
	})
}
