package inspect_test

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/inspect"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
)

type position struct {
	X, Y float64 `net:"step=0.01"`
}

type target ecs.Entity

type sign struct {
	Text   string   `net:"len=100"`
	Short  [8]byte  `net:"text"`
	Marks  []uint16 `net:"len=1000"`
	Points target
	Inner  struct{ On bool }
	Local  *int `net:"-"`
}

// prey is a component that is itself a reference.
type prey ecs.Entity

// hunt holds references in fields that are embedded or unexported, all of which are sent.
type hunt struct {
	target
	Pack [1]struct{ ecs.Entity }
	home target //nolint:unused // The inspector reads it by reflection.
}

type follows struct{ ecs.Relation }

type greeting struct {
	Text string `net:"len=100"`
}

var (
	greet  = rep.NewClientRPC[greeting]("greet")
	schema = rep.NewSchema("inspect/1", rep.Component[position]("position", rep.Locates("X", "Y")), rep.Component[sign]("sign"),
		rep.Component[prey]("prey"), rep.Component[hunt]("hunt"), rep.Component[follows]("follows"), greet)
)

// scene is a game with one player, whose pawn is at the origin, and an actor in and out of its range.
type scene struct {
	*simtest.Game
	inspector *inspect.Inspector
	client    *simtest.Client
	near, far ecs.Entity
}

func newScene(t *testing.T, name string, config inspect.Config) *scene {
	s := &scene{Game: simtest.New(t, schema, simtest.Config{})}
	s.inspector = inspect.New(s.Server, config)
	s.Server.OnJoin(func(p *server.Player) { p.Possess(s.Spawn(position{})) })
	s.near, s.far = s.Spawn(position{30, 40}), s.Spawn(position{-240, 0})
	s.client = s.Await(s.Dial(client.Config{Login: client.Login{Options: map[string]string{"name": name}}}))
	s.Settle()
	return s
}

// localRequest comes from loopback, and is for localhost unless the target names a host.
func localRequest(method, target string) *http.Request {
	r := httptest.NewRequest(method, target, nil)
	r.RemoteAddr = "127.0.0.1:50000"
	if r.URL.Host == "" {
		r.Host = "localhost"
	}
	return r
}

// request runs the game until the inspector has answered. It needs a synctest bubble, so that the game takes no step
// while the request's goroutine is waiting for a processor.
func (s *scene) request(method, target string) *httptest.ResponseRecorder {
	response, done := httptest.NewRecorder(), make(chan struct{})
	go func() {
		defer close(done)
		s.inspector.ServeHTTP(response, localRequest(method, target))
	}()
	for {
		synctest.Wait()
		select {
		case <-done:
			return response
		default:
			s.Step()
		}
	}
}

func getJSON[T any](s *scene, target string) (value T) {
	response := s.request(http.MethodGet, target)
	require.Equal(s.TB, http.StatusOK, response.Code, response.Body.String())
	require.NoError(s.TB, json.Unmarshal(response.Body.Bytes(), &value))
	return value
}

// getMap returns the positions on the map, by id.
func (s *scene) getMap() map[wire.NetID]position {
	le, body := binary.LittleEndian, s.request(http.MethodGet, "/actors.bin").Body.Bytes()
	end := len(body) - 4
	var header struct {
		Count            int
		OriginX, OriginY float64
	}
	require.NoError(s.TB, json.Unmarshal(body[end-int(le.Uint32(body[end:])):end], &header))
	positions := map[wire.NetID]position{}
	for i := range header.Count {
		at := body[8*header.Count+8*i:]
		positions[wire.NetID(le.Uint64(body[8*i:]))] = position{
			header.OriginX + float64(math.Float32frombits(le.Uint32(at))), header.OriginY + float64(math.Float32frombits(le.Uint32(at[4:]))),
		}
	}
	return positions
}
