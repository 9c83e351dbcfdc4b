package conformance_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/clients/conformance/internal/game"
	"github.com/cellcast/cellcast/clients/conformance/internal/session"
	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/wire/simnet"
)

var (
	perfect = simnet.Conditions{}
	// lossy loses few enough packets that the server still predicts records.
	lossy = simnet.Conditions{Latency: 30 * time.Millisecond, Loss: 0.06}
	rough = simnet.Conditions{Latency: 20 * time.Millisecond, Jitter: 70 * time.Millisecond, Loss: 0.15, Duplicate: 0.1}
)

func idle(ticks int) func(*stage) { return func(s *stage) { s.step(ticks) } }

var scripts = []script{
	{"login", "A login, the map's actors, and a kick.", 1, "a", 0, perfect, func(s *stage) {
		s.step(5)
		_, p := s.player()
		p.Kick("bye")
		s.await("closed")
	}},
	{"leave", "A call, and then the client leaves.", 1, "a", 0, perfect, func(s *stage) {
		s.do(session.Action{Call: "say"}, game.Words{Text: "farewell"})
		s.actions = append(s.actions, session.Action{Disconnect: true})
		s.await("closed")
	}},
	{"predicted", "Predicted records and dependent state under loss, an update rate, and relevancy.", 1, "a", game.Walkers, lossy, idle(120)},
	{"fields", "Deltas of every kind of field, on a link that loses, repeats and reorders.", 1, "a", game.Fields, rough, idle(100)},
	{"objects", "Subobjects, references, a relation, a keyed list, conditions, multicasts and every ending.", 1, "a", game.Objects, lossy, func(s *stage) {
		s.step(60)
		z, _ := s.player()
		z.RemoveStatue()
		s.step(10)
	}},
	{"owners", "What a former owner loses, and initial values that return while the link is down.", 1, "a", 0, perfect, playOwners},
	{"large", "Records on stream 1, some deflated, and packed lists.", 1, "a", game.Large, rough, idle(60)},
	{"calls", "Calls, requests, channels with fragments, voice, and another player.", 1, "a", game.Pucks, lossy, playCalls},
	{"travel", "A seamless travel, and then a redirect to another server.", 1, "a", game.Versioned, lossy, playTravel},
	{"older", "The client has an older version than the server.", 1, "c", game.Versioned, lossy, func(s *stage) {
		s.do(session.Action{Call: "say"}, game.Words{Text: "old"})
		s.step(20)
	}},
	{"newer", "The client has a newer version than the server.", 2, "a", game.Versioned, lossy, func(s *stage) {
		s.do(session.Action{Call: "say"}, game.Words2{Volume: 11, Text: "new"})
		s.step(20)
	}},
	{"resume", "The transport's connection breaks with a call on its way, and the client resumes.", 1, "a", game.Versioned, lossy, func(s *stage) {
		s.step(5)
		s.do(session.Action{Call: "say"}, game.Words{Text: "still there?"})
		s.link.Break()
		s.await("resume")
		s.step(15)
	}},
	{"handoff", "A handoff that is refused, one that works, and one to a newer version, with calls throughout.", 1, "a", game.Versioned, lossy, playHandoffs},
	{"crossing", "A crossing and the way back, with calls throughout. The servers share the knight and two walkers.", 1, "a",
		game.Walkers | game.Objects, lossy, func(s *stage) { handOver(s, true, "b", "a") }},
}

func playOwners(s *stage) {
	z, p := s.player()
	chest, hero := z.AddChest(), p.Pawn()
	p.Possess(chest.Entity)
	s.step(3)
	p.Possess(hero)
	chest.Set(rep.Actor{Owner: p.Controller()})
	s.step(3)
	chest.Set(rep.Actor{})
	s.step(3)

	// A chest of the map freezes as it changes hands.
	safe := z.AddChest(rep.Place("safe"))
	safe.Set(rep.Actor{Owner: p.Controller()})
	s.step(3)
	safe.Set(rep.Actor{Hidden: true})
	s.step(3)
	safe.Set(rep.Actor{})
	safe.SetInitial(10)
	s.step(3)

	s.link.SetConditions(perfect, simnet.Conditions{Cut: true})
	chest.Set(rep.Actor{Hidden: true})
	s.step(1)
	chest.Set(rep.Actor{})
	chest.SetInitial(20)
	s.step(1)
	// The client takes the first of the repeats that come before its acknowledgement.
	s.link.SetConditions(simnet.Conditions{Latency: 100 * time.Millisecond}, perfect)
	for value := range uint8(8) {
		chest.SetInitial(21 + value)
		s.step(1)
	}
}

func playCalls(s *stage) {
	pawn := s.client.ID(s.client.Player().Pawn())
	s.do(session.Action{Call: "say"}, game.Words{Text: "héllo"})
	s.do(session.Action{Call: "buy", Target: pawn}, game.Number{N: -3})
	s.do(session.Action{Ask: "add"}, game.Terms{A: 2, B: 40})
	s.do(session.Action{Ask: "add", Target: pawn}, game.Terms{A: -1})
	s.do(session.Action{Send: "chat"}, game.Words{Text: strings.Repeat("long ", 260)})
	s.step(10)
	s.do(session.Action{Call: "buy"}, game.Number{N: 4})
	s.do(session.Action{Send: "ping"}, game.Words{Text: strings.Repeat("wide ", 260)})
	other := s.addOther()
	for i := range int32(4) {
		s.do(session.Action{Call: "poke", Target: pawn}, game.Number{N: i})
		require.NoError(s.t, other.Player().Speak([]byte{byte(i), 0xff}))
		s.step(2)
	}
	other.Disconnect()
	s.await("despawn")
}

func playTravel(s *stage) {
	z, p := s.player()
	s.step(5)
	require.NoError(s.t, z.Travel("cave"))
	s.await("map")
	s.step(20)
	require.NoError(s.t, p.Redirect("b"))
	s.await("possess")
	s.step(10)
}

func playHandoffs(s *stage) {
	_, p := s.player()
	require.NoError(s.t, p.Handoff("b", []byte("forged")))
	s.step(25)
	handOver(s, false, "b", "c")
}

// handOver takes the client to each server in turn, while it makes a call in every frame.
func handOver(s *stage, isCrossing bool, targets ...string) {
	said := 0
	for _, target := range targets {
		require.NoError(s.t, s.realm.Handoff(user, target, isCrossing))
		for range 25 {
			said++
			s.do(session.Action{Call: "say"}, game.Words{Text: fmt.Sprint(said)})
			s.step(1)
		}
		z, _ := s.player()
		require.Equal(s.t, target, z.Name)
	}
	s.step(15)
	require.Equal(s.t, said, s.realm.Calls[user]["say"])
}

// record plays a script, from its login on.
func record(t *testing.T, script script) *stage {
	s := newStage(t, script)
	s.await("possess")
	script.play(s)
	return s
}

// TOOL-7: a client that is fed a session's file has the events and the world that one had against the real servers.
func TestSessions(t *testing.T) {
	for _, script := range scripts {
		t.Run(script.name, func(t *testing.T) {
			live := record(t, script).session
			replayed := session.Session{Header: live.Header, Frames: slices.Clone(live.Frames)}
			_, err := session.Replay(&replayed, script.version)
			require.NoError(t, err)
			for i, frame := range replayed.Frames {
				events := slices.DeleteFunc(slices.Clone(frame.Events), func(e session.Event) bool { return e["event"] == "dial" })
				require.Equal(t, fmt.Sprint(live.Frames[i].Events), fmt.Sprint(events), "at %v ms", frame.At)
				require.Equal(t, fmt.Sprint(live.Frames[i].World), fmt.Sprint(frame.World), "at %v ms", frame.At)
			}
			if !onArche {
				// Ark keeps entities in another order, so its server sends other bytes than the committed ones.
				return
			}
			text, err := replayed.Marshal()
			require.NoError(t, err)
			requireCurrent(t, "sessions/"+script.name+".jsonl", text)
		})
	}
}

// TOOL-7: the files hold all that a client needs to play them.
func TestTheCommittedSessionsReplay(t *testing.T) {
	files, err := os.ReadDir("vectors/sessions")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		text := readVector(t, "sessions/"+file.Name())
		s, err := session.Unmarshal(text)
		require.NoError(t, err)
		var version int
		_, err = fmt.Sscanf(s.Schema, "game-%d.schema.json", &version)
		require.NoError(t, err)
		_, err = session.Replay(s, version)
		require.NoError(t, err)
		again, err := s.Marshal()
		require.NoError(t, err)
		require.True(t, string(text) == string(again), "the client does not do what %s says", file.Name())
	}
}

// CROSS-10: each of the map's entities is taken over in a crossing, even if their records come in several packets of one frame.
func TestACrossingKeepsTheMapsEntities(t *testing.T) {
	s := record(t, script{version: 1, home: "a", features: game.All, conditions: rough, play: idle(20)})
	world := s.client.World()
	placed := ecs.Entities(world, ecs.ComponentID[rep.Placed](world))
	require.Len(t, placed, 2)
	for _, target := range []string{"b", "a", "b", "a", "b", "a"} {
		require.NoError(t, s.realm.Handoff(user, target, true))
		s.await("server")
		s.step(25)
		for _, e := range placed {
			require.NotZero(t, s.client.ID(e))
		}
	}
}
