package simulation_test

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/replay"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// tape is one recording of a game, with what it must hold.
type tape struct {
	data     bytes.Buffer
	recorder *replay.Recorder
	// player is nil unless it is a player's.
	player *server.Player
	// holds has, for each tick, whether it must have each living actor, or must not.
	holds map[wire.Tick]map[int32]bool
	// states has what the player's own client had of an actor as of a tick, or else what the server's world had.
	states map[wire.Tick][]heard
	// calls lists the reliable calls that the player's own client ran.
	calls []int32
}

type heard struct {
	values
	audience audience
}

// picture is all of a client's world, by serial.
type picture map[int32]pictured

type pictured struct {
	values
	proxy rep.Proxy
	owner int32
}

// REPLAY-1, REPLAY-2, REPLAY-3: in any game of the simulation, a player's replay has at every tick the actors that were
// relevant, each as the live client had it at that tick, and the calls. A replay of everything has the server's world.
// After any seek the whole world is as it was when playing from the start.
func TestReplays(t *testing.T) {
	states, calls := 0, 0
	for seed := *firstSeed; seed < *firstSeed+cmp.Or(*seeds, max(scaled(6), 2)); seed++ {
		g := newGame(seed)
		require.NotPanics(t, func() {
			for _, tape := range g.playRecorded() {
				require.NoError(t, tape.recorder.Close(), "seed %d", seed)
				g.checkTape(tape)
				states, calls = states+len(tape.states), calls+len(tape.calls)
			}
		}, "seed %d", seed)
	}
	require.Positive(t, states)
	require.Positive(t, calls)
}

func (g *game) playRecorded() (tapes []*tape) {
	g.startServer(1)
	record := func(config replay.Config) *tape {
		t := &tape{player: config.Player, holds: map[wire.Tick]map[int32]bool{}, states: map[wire.Tick][]heard{}}
		var err error
		t.recorder, err = replay.Record(g.server, &t.data, config)
		must(err)
		tapes = append(tapes, t)
		return t
	}
	bySession := map[*session]*tape{}
	g.server.OnJoin(func(p *server.Player) {
		if s := playerOf(p).session; bySession[s] == nil {
			bySession[s] = record(replay.Config{Player: p})
		}
	})
	everything := record(replay.Config{Private: true})
	record(replay.Config{Region: &server.Region{MinX: g.origin - 40, MinY: g.origin - 80, MaxX: g.origin + 90, MaxY: g.origin + 80}})
	for range 1 + g.random.IntN(2) {
		g.addMachine()
		g.machines[len(g.machines)-1].witness(bySession)
	}
	// A watcher gets a map's actors from the tick after it is loaded.
	enteredAt := g.ticks
	g.server.OnLeaveMap(func(server.MapChange) { enteredAt = g.ticks })
	g.server.OnEnterMap(func(server.MapChange) { enteredAt = g.tick })
	for g.tick < g.ticks {
		tick := g.server.Tick()
		g.step()
		if g.tick > enteredAt+2 {
			g.noteWorld(everything, tick)
		}
	}
	return tapes
}

// witness notes what a live client has, whenever a hook says as of which tick it has it.
func (m *machine) witness(bySession map[*session]*tape) {
	g := m.game
	client.OnChange(m.Client, func(c client.Change[place]) {
		if t := bySession[m.session]; t != nil && m.object(c.Entity).actor == m.object(c.Entity) && !m.object(c.Entity).isTorn {
			m.parts = m.parts[:0]
			seen := m.see(c.Entity)
			t.states[c.Tick] = append(t.states[c.Tick], heard{seen.parts[0], seen.audience})
		}
	})
	noteCall := func(_ client.Request, n note) {
		bySession[m.session].calls = append(bySession[m.session].calls, n.Number)
	}
	client.HandleMulticast(m.Client, multicasts[1], noteCall)
	client.OnMessage(m.Client, channels[1], func(r client.Request, n note) {
		if r.Player == m.Player() {
			noteCall(r, n)
		}
	})
	g.server.AfterSend(func() {
		t := bySession[m.session]
		if t == nil || !t.player.InPlay() {
			return
		}
		holds := map[int32]bool{}
		for _, e := range g.world.with(g.world.actor, nil) {
			holds[g.world.serial(e)] = false
		}
		for e := range t.player.Actors {
			if ecs.Has(g.world.World, e, g.world.actor) {
				holds[g.world.serial(e)] = true
			}
		}
		t.holds[g.server.Tick()-1] = holds
	})
}

// noteWorld notes the actors that are awake, and do not depend on a player.
func (g *game) noteWorld(t *tape, tick wire.Tick) {
	for _, a := range g.actors {
		if a.controls == nil && !a.dormant && !a.attached && a.class != followerClass && !a.isTorn {
			state := heard{audience: anyone}
			g.world.read(g.entity(a), &state.values)
			t.states[tick] = append(t.states[tick], state)
		}
	}
}

// viewer is a client of a replay, which takes a frame to load every other map.
type viewer struct {
	*client.Client
	playback *replay.Playback
	world    *world
	now      time.Time
	loading  func()
	calls    []int32
}

func (g *game) newViewer(t *tape) *viewer {
	playback, err := replay.Open(bytes.NewReader(t.data.Bytes()), int64(t.data.Len()), replay.PlayConfig{})
	must(err)
	v, loads := &viewer{playback: playback, world: newWorld(), now: time.Unix(0, 0)}, 0
	v.Client, err = client.New(v.world.World, schema, playback, client.Config{Logger: slog.New(slog.DiscardHandler), LoadMap: func(load *rep.MapLoad) {
		v.loading = func() {
			v.loading = nil
			load.Done(func() {
				for _, a := range g.maps[load.Name()] {
					placeIn(v.world, a)
				}
			})
		}
		if loads++; loads%2 == 0 {
			v.loading()
		}
	}})
	must(err)
	noteCall := func(_ client.Request, n note) { v.calls = append(v.calls, n.Number) }
	client.HandleMulticast(v.Client, multicasts[1], noteCall)
	client.OnMessage(v.Client, channels[1], noteCall)
	v.OnDespawn(func(d client.Despawn) {
		if d.Ending == rep.TornOff {
			get[tag](v.world, d.Entity, v.world.tag).Serial = -1
		}
	})
	return v
}

// frame lets time pass, and waits for any map.
func (v *viewer) frame(elapsed time.Duration) {
	v.now = v.now.Add(elapsed)
	must(v.playback.Update(v.Client, v.now))
	for v.loading != nil {
		v.loading()
		must(v.playback.Update(v.Client, v.now))
	}
	if stats := v.Stats(); stats.BadPackets > 0 || v.playback.Err() != nil {
		failf("the replay is bad: %+v, %v", stats, v.playback.Err())
	}
}

func (v *viewer) picture() picture {
	p, w := picture{}, v.world
	for _, e := range w.with(w.tag, nil) {
		if w.serial(e) < 0 {
			continue
		}
		var seen pictured
		w.read(e, &seen.values)
		if proxy := get[rep.Proxy](w, e, w.proxy); proxy != nil {
			seen.proxy, seen.owner = *proxy, w.serial(v.Owner(e))
		}
		p[seen.serial] = seen
	}
	return p
}

func (g *game) checkTape(t *tape) {
	v, interval := g.newViewer(t), g.server.TickInterval()
	var pictures []picture
	for v.frame(0); ; v.frame(interval) {
		pictures = append(pictures, v.picture())
		t.checkTick(v.ServerTick(), pictures[len(pictures)-1])
		if v.playback.Ended() {
			break
		}
	}
	rest := v.calls
	for _, call := range t.calls {
		at := slices.Index(rest, call)
		if at < 0 {
			failf("the replay lacks call %d, or has it out of order", call)
		}
		rest = rest[at+1:]
	}
	for range 20 {
		step := g.random.IntN(len(pictures))
		v.playback.Seek(time.Duration(step) * interval)
		v.frame(0)
		for end := min(step+g.random.IntN(8)+1, len(pictures)); step < end; step++ {
			if difference := v.picture().difference(pictures[step]); difference != "" {
				failf("after a seek, at step %d: %s", step, difference)
			}
			v.frame(interval)
		}
	}
}

func (p picture) difference(want picture) string {
	for serial, wanted := range want {
		if p[serial] != wanted {
			return fmt.Sprintf("object %d is %v %+v, and not %v %+v", serial, p[serial].values, p[serial].proxy, wanted.values, wanted.proxy)
		}
	}
	if len(p) != len(want) {
		return fmt.Sprintf("there are %d objects, and not %d", len(p), len(want))
	}
	return ""
}

func (t *tape) checkTick(tick wire.Tick, p picture) {
	for serial, holds := range t.holds[tick] {
		if proxy := p[serial].proxy; holds != (proxy.ID != 0 && !proxy.Frozen) {
			failf("at tick %d actor %d has the proxy %+v, though its relevance was %v", tick, serial, proxy, holds)
		}
	}
	for _, want := range t.states[tick] {
		got := p[want.serial]
		if t.player == nil {
			// The server's own numbers are not rounded.
			want.place, want.body = got.place, got.body
		}
		if got.public != want.public {
			failf("at tick %d the replay of player %v has %v, and not %v", tick, t.player != nil, got.values, want.values)
		}
		for field := range veiledFields {
			if updatedFor(field, 0)&want.audience != 0 && got.veiled[field] != want.veiled[field] {
				failf("at tick %d the replay has %v, and not %v, in field %d", tick, got.values, want.values, field)
			}
		}
	}
}
