package inspect_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/inspect"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

func (s *scene) listNothing(*server.Gather)     {}
func (s *scene) listFar(g *server.Gather)       { g.List(s.far) }
func (s *scene) allowAll(server.Candidate) bool { return true }
func (s *scene) hideTheWest(c server.Candidate) bool {
	return ecs.NewMap[position](s.World).Get(c.Actor).X >= 0
}
func (s *scene) seeAll(server.Sightline) bool           { return true }
func (s *scene) stopAtAWall(line server.Sightline) bool { return line.To.Y < 10 }

// REL-10
func TestNamesTheNodeOrFilterThatDecided(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, "Ada", inspect.Config{})
		s.Server.AddNode(s.listNothing)
		s.Server.AddNode(s.listFar)
		s.Server.AddFilter(s.allowAll)
		s.Server.AddFilter(s.hideTheWest)
		s.Server.AddSightFilter(4, s.seeAll)
		s.Server.AddSightFilter(4, s.stopAtAWall)
		filtered := rep.Actor{Filtered: true}
		west, walled, seen := s.Spawn(filtered, position{-5, 0}), s.Spawn(filtered, position{5, 20}), s.Spawn(filtered, position{5, 0})
		s.Settle()
		for e, name := range map[ecs.Entity]string{
			s.far: "inspect_test.(*scene).listFar", west: "inspect_test.(*scene).hideTheWest", walled: "inspect_test.(*scene).stopAtAWall",
			seen: "", s.near: "",
		} {
			assert.Equal(t, name, s.explain(e).Why.DecidedBy)
		}
	})
}

type listedPlayer struct {
	State string
	Limit int
}

// newestPlayer returns the last row of the list of players.
func (s *scene) newestPlayer() listedPlayer {
	players := getJSON[struct{ Players []listedPlayer }](s, "/status.json").Players
	return players[len(players)-1]
}

func TestShowsAnInterruptedPlayer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, "Ada", inspect.Config{})
		s.client.Link.SetConditions(simnet.Conditions{Cut: true}, simnet.Conditions{Cut: true})
		s.Until(s.client.ServerPlayer.Interrupted)
		assert.Equal(t, "interrupted", s.newestPlayer().State)

		s.client.Link.SetConditions(simnet.Conditions{}, simnet.Conditions{})
		s.Until(func() bool { return !s.client.ServerPlayer.Interrupted() })
		assert.Empty(t, s.newestPlayer().State)
	})
}

func TestShowsTheRateThatCongestionControlSets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pathRate = 10_000
		s := newScene(t, "Ada", inspect.Config{})
		assert.Zero(t, s.newestPlayer().Limit)

		s.client.Link.SetConditions(simnet.Conditions{}, simnet.Conditions{ByteRate: pathRate})
		for i := range 2000 {
			s.Spawn(position{}, sign{Text: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i)))})
		}
		s.Run(5 * time.Second)
		assert.InEpsilon(t, pathRate, s.newestPlayer().Limit, 0.5)
	})
}

func TestShowsThatAPlayersActorsArePutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene(t, "Ada", inspect.Config{})
		for i := range 20_000 {
			s.Spawn(position{1000 + float64(i%100), float64(i / 200)})
		}
		s.Step()
		ecs.NewMap[position](s.World).Get(s.client.ServerPlayer.Pawn()).X = 1050
		s.Step()
		assert.Equal(t, "catching up", s.newestPlayer().State)
		s.Until(func() bool { return !s.client.ServerPlayer.CatchingUp() })
		assert.Empty(t, s.newestPlayer().State)
	})
}

// newBorderScene has an actor of its own, and the ghost of a neighbour's.
func newBorderScene(t *testing.T) (s *scene, own, ghost wire.NetID) {
	west := simtest.New(t, schema, simtest.Config{})
	east := west.AddServer("east", server.Config{})
	regions := [2]server.Region{{MinX: -1000, MaxY: 1000}, {MaxX: 1000, MaxY: 1000}}
	var borders [2]*server.Border
	for i, srv := range []*server.Server{west.Server, east.Server} {
		require.NoError(t, errors.Join(srv.SetIDSpace(uint32(11+i)), srv.SetRegion(server.RegionConfig{Region: regions[i]})))
		var err error
		borders[i], err = srv.OpenBorder(server.BorderConfig{
			Region: regions[1-i],
			Send:   func(message []byte) { require.NoError(t, borders[1-i].Receive(message)) },
		})
		require.NoError(t, err)
	}
	own, ghost = east.Server.ID(east.Spawn(position{20, 500})), west.Server.ID(west.Spawn(position{-20, 500}))
	east.Until(func() bool { return !east.Server.Entity(ghost).IsZero() })
	return &scene{Game: east, inspector: inspect.New(east.Server, inspect.Config{})}, own, ghost
}

func TestMarksGhosts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, own, ghost := newBorderScene(t)
		assert.True(t, getJSON[answer](s, fmt.Sprint("/explain.json?actor=", ghost)).Actor.Ghost)
		assert.False(t, getJSON[answer](s, fmt.Sprint("/explain.json?actor=", own)).Actor.Ghost)
		actors := s.request(http.MethodGet, "/actors.bin").Body.String()
		assert.Contains(t, actors, `"ghost":true`)
		assert.Contains(t, actors, `"ghost":false`)
	})
}
