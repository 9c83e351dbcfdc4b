package inspect_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/inspect"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
)

type answer struct {
	Player *struct {
		Name   string
		Actors []string
	}
	Actor *struct {
		Name       string
		Ghost      bool
		Components []struct {
			Name   string
			Fields []struct{ Name, Value string }
		}
	}
	Why *struct {
		Relevant, Current                bool
		Reason, DecidedBy                string
		Distance, CullDistance, Priority float64
		LastSent, LastAcknowledged       wire.Tick
	}
}

// values returns the actor's values, by component and field.
func (a answer) values() map[string]string {
	values := map[string]string{}
	for _, c := range a.Actor.Components {
		for _, f := range c.Fields {
			values[c.Name+"."+f.Name] = f.Value
		}
	}
	return values
}

func (s *scene) explain(e ecs.Entity) answer {
	return getJSON[answer](s, fmt.Sprintf("/explain.json?player=%d&actor=%d", s.client.ServerPlayer.ID(), s.Server.ID(e)))
}

func TestExplainsAsTheGoCallDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, "Ada", inspect.Config{})
		denied := s.Spawn(position{1, 1})
		require.NoError(t, s.Server.SetRule(denied, repgraph.Everyone, repgraph.Deny))
		s.Settle()
		for e, reason := range map[ecs.Entity]repgraph.Reason{
			s.near: repgraph.InRange, s.far: repgraph.OutOfRange, denied: repgraph.DeniedToGroup, s.client.ServerPlayer.Pawn(): repgraph.Owned,
		} {
			got, want := s.explain(e), s.client.ServerPlayer.Explain(e)
			assert.Equal(t, reason.String(), got.Why.Reason)
			assert.Equal(t, s.client.Has(e), got.Why.Relevant)
			assert.Equal(t, []float64{want.Distance, 150, want.Priority}, []float64{got.Why.Distance, got.Why.CullDistance, got.Why.Priority})
		}
		assert.ElementsMatch(t, []string{
			fmt.Sprint(s.Server.ID(s.near)), fmt.Sprint(s.Server.ID(s.client.ServerPlayer.Pawn())), fmt.Sprint(s.client.ServerPlayer.ID()),
		}, s.explain(s.far).Player.Actors)
	})
}

func TestSaysWhenAnActorWasLastSentAndAcknowledged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, "Ada", inspect.Config{})
		assert.Zero(t, s.explain(s.near).Why.LastSent)

		changed := s.Server.Tick()
		ecs.NewMap[position](s.World).Get(s.near).X++
		s.Steps(10)
		why := s.explain(s.near).Why
		assert.Equal(t, changed, why.LastSent)
		assert.GreaterOrEqual(t, why.LastAcknowledged, changed)
		assert.True(t, why.Current)
	})
}

func TestShowsValuesAsBoundedText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, strings.Repeat("é", 500), inspect.Config{ActorName: func(ecs.Entity) string { return "post" }})
		value := sign{Text: "a\nb", Marks: make([]uint16, 1000), Points: target(s.far)}
		rep.SetText(value.Short[:], "hi")
		ecs.NewMap[sign](s.World).Set(s.near, value)
		s.Step()
		got := s.explain(s.near)
		assert.Equal(t, strings.Repeat("é", 32)+"…", got.Player.Name)
		assert.Equal(t, "post", got.Actor.Name)
		assert.Equal(t, map[string]string{
			"position.X": "30", "position.Y": "40", "sign.Text": `"a\nb"`, "sign.Short": `"hi"`, "sign.Inner": "{On: false}",
			"sign.Marks": "[" + strings.Repeat("0, ", 39) + "0,…", "sign.Points": fmt.Sprintf("#%d", s.Server.ID(s.far)),
		}, got.values())
	})
}

func TestShowsEveryKindOfReference(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, "Ada", inspect.Config{})
		wolf := s.Spawn(prey(s.far), hunt{target: target(s.near), Pack: [1]struct{ ecs.Entity }{{s.far}}}, follows{})
		ecs.SetTarget(s.World, wolf, ecs.ComponentID[follows](s.World), s.near)
		s.Step()
		near, far := fmt.Sprintf("#%d", s.Server.ID(s.near)), fmt.Sprintf("#%d", s.Server.ID(s.far))
		assert.Equal(t, map[string]string{
			"prey.": far, "hunt.target": near, "hunt.Pack": "[{Entity: " + far + "}]", "hunt.home": "none", "follows.Target": near,
		}, s.explain(wolf).values())
	})
}

func TestMapHasEveryActorWithAPosition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, "Ada", inspect.Config{})
		assert.Equal(t, map[wire.NetID]position{
			s.Server.ID(s.near): {30, 40}, s.Server.ID(s.far): {-240, 0}, s.Server.ID(s.client.ServerPlayer.Pawn()): {},
		}, s.getMap())

		// A world far from zero keeps its precision, whatever strays it has.
		var last ecs.Entity
		for i := range 100 {
			last = s.Spawn(position{1e9 + float64(i), 0.25})
		}
		stray := s.Spawn(position{math.MaxFloat64, math.NaN()}, rep.Actor{CullDistance: float32(math.Inf(1))})
		s.Step()
		assert.Equal(t, position{1e9 + 99, 0.25}, s.getMap()[s.Server.ID(last)])
		assert.NotNil(t, s.explain(stray).Why)
		assert.Len(t, s.Faults(), 1, "the stray is out of its tags' range")
	})
}

type status struct {
	Since, Ticks uint64
	Stages       []struct {
		Name string
		Time float64
	}
	Usage   []server.Usage
	Players []struct {
		Name      string
		RoundTrip float64
	}
}

func TestStatusCountsBytesAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, "Ada", inspect.Config{})
		getJSON[status](s, "/status.json")
		for range 30 {
			ecs.NewMap[position](s.World).Get(s.near).X++
			require.NoError(t, server.Call(s.client.ServerPlayer, greet, greeting{"0123456789"}))
			s.Step()
		}
		got := getJSON[status](s, "/status.json")
		bytes := map[string]uint64{}
		for _, u := range got.Usage {
			bytes[u.Component+"."+u.Field+u.Call] = u.Bytes
		}
		assert.InDelta(t, 330, bytes[".greet"], 30)
		assert.Greater(t, bytes["position.X"], bytes["position.Y"])
		assert.Zero(t, bytes["sign.Text"])
		assert.GreaterOrEqual(t, got.Ticks, uint64(29))
		var names []string
		for _, stage := range got.Stages {
			names = append(names, stage.Name)
			assert.GreaterOrEqual(t, stage.Time, 0.0)
		}
		assert.Equal(t, []string{"receive", "game", "detect", "graph", "encode", "pack", "inspector"}, names)
		require.Len(t, got.Players, 1)
		assert.Equal(t, "Ada", got.Players[0].Name)
		assert.InDelta(t, s.client.ServerPlayer.Link().RoundTrip.Seconds()*1000, got.Players[0].RoundTrip, 5)
	})
}

func TestMeasuresOnlyWhileSomeoneLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, "Ada", inspect.Config{})
		isMeasuring := func() (metering, tracing bool) {
			before, tick := s.Server.Usage(), s.Server.Tick()
			ecs.NewMap[position](s.World).Get(s.near).X++
			s.Steps(3)
			return !assert.ObjectsAreEqual(before, s.Server.Usage()), s.client.ServerPlayer.Explain(s.near).LastSent >= tick
		}
		both := func(a, b bool) [2]bool { return [2]bool{a, b} }
		assert.Equal(t, both(false, false), both(isMeasuring()))
		s.explain(s.near)
		assert.Equal(t, both(true, true), both(isMeasuring()))
		s.Run(6 * time.Second)
		assert.Equal(t, both(false, false), both(isMeasuring()))
		s.explain(s.near)
		s.inspector.Close()
		assert.Equal(t, both(false, false), both(isMeasuring()))
		assert.Equal(t, http.StatusServiceUnavailable, s.request(http.MethodGet, "/status.json").Code)
	})
}

func TestRefusesBadRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, "Ada", inspect.Config{})
		assert.Equal(t, http.StatusMethodNotAllowed, s.request(http.MethodPost, "/status.json").Code)
		for target, code := range map[string]int{
			"/": 200, "/any/prefix/": 200, "/any/prefix/app.js": 200, "/inspect": 404, "/..": 404, "/.": 404, "/../http.go": 404,
			"/explain.json?actor=x": 400, "/explain.json?player=-1": 400, "/explain.json?actor=18446744073709551616": 400,
		} {
			assert.Equal(t, code, s.request(http.MethodGet, target).Code, target)
		}
		gone := s.Server.ID(s.far)
		s.World.RemoveEntity(s.far)
		for _, query := range []string{
			"", "player=18446744073709551615&actor=4294967295", fmt.Sprintf("player=%d&actor=%d", s.Server.ID(s.client.ServerPlayer.Pawn()), gone),
		} {
			assert.Zero(t, getJSON[answer](s, "/explain.json?"+query), query)
		}
	})
}

// stalled is a reader that takes nothing until the test ends.
type stalled struct {
	*httptest.ResponseRecorder
	ctx     context.Context
	writing chan<- int
}

func (w stalled) Write([]byte) (int, error) {
	w.writing <- w.Code
	<-w.ctx.Done()
	return 0, w.ctx.Err()
}

func TestStalledReadersHoldUpNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, "Ada", inspect.Config{})
		var readers sync.WaitGroup
		t.Cleanup(readers.Wait)
		writing := make(chan int, 100)
		stall := func(count int) {
			for want := len(writing) + count; len(writing) < want; s.Step() {
				for ; count > 0; count-- {
					readers.Go(func() {
						s.inspector.ServeHTTP(stalled{httptest.NewRecorder(), t.Context(), writing}, localRequest(http.MethodGet, "/actors.bin"))
					})
				}
				synctest.Wait()
			}
		}
		stall(63)
		ecs.NewMap[position](s.World).Get(s.near).X = 7
		s.Step()
		assert.Equal(t, 7.0, simtest.Seen[position](s.client, s.near).X)
		assert.Equal(t, position{7, 40}, s.getMap()[s.Server.ID(s.near)])
		stall(1)
		assert.Equal(t, http.StatusTooManyRequests, s.request(http.MethodGet, "/actors.bin").Code)
	})
}
