// Package fuzz_test gives each real end a hostile peer that is past decryption. The seeds are recorded games.
package fuzz_test

import (
	"errors"
	"math/bits"
	"slices"
	"testing"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/testrun"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/wire"
)

func TestMain(m *testing.M) { testrun.Busy(m) }

// CHAN-6, RPC-3, NET-3: whatever a client sends, the server does not panic, log or allocate out of proportion, gives
// its handlers only what their tags allow, goes on serving another client, and keeps nothing once the client is gone.
func FuzzServer(f *testing.F) {
	var recordings []recording
	for _, scene := range scenes {
		recordings = append(recordings, record(f, scene, false).fromClient)
	}
	fuzz(f, recordings, nil, func(t *testing.T, s scene, frames []frame) {
		table, honest := newTable(t, s.isWatched), 0
		if s.isWatched {
			honest = 1
		}
		table.clients.perform(frames, table.tick)
		for _, p := range table.clients.puppets {
			must(t, p.transport.Close())
		}
		// The server reads a backlog of messages, and waits for a player to resume, before it lets a connection go.
		table.tick(stall | showTime)
		for i := 0; i < 1000 && table.Stats().Connections > honest; i++ {
			table.tick(stall | showTime)
		}
		expect(t, "connections", table.Stats().Connections, honest)
		for p := range table.Players {
			expect(t, "a player who is left", p.Option("name"), "bystander")
		}
		if s.isWatched {
			table.requireBystanderIsServed()
		}
		must(t, table.Close())
		expect(t, "the log", table.log.String(), "")
	})
}

// requireBystanderIsServed waits for the time that was last shown. It allows for a login or a travel that is still under way.
func (t *table) requireBystanderIsServed() {
	want := *ecs.NewMap[clock](t.World()).Get(t.wallClock)
	for range 2 * loginTicks {
		must(t.tb, t.bystander.Receive(t.now))
		seen := ecs.NewMap[clock](t.bystander.World()).Get(t.bystander.Entity(t.ID(t.wallClock)))
		if seen != nil && *seen == want {
			return
		}
		t.tick(0)
	}
	t.tb.Fatal("the honest client is no longer served")
}

// CHAN-6: whatever a server sends, the client does not panic or allocate out of proportion, writes only what the tags
// allow, pairs each spawn with a despawn, and keeps nothing once it has closed.
func FuzzClient(f *testing.F) {
	var recordings []recording
	for _, scene := range scenes {
		recordings = append(recordings, record(f, scene, true).fromServer)
	}
	fuzz(f, recordings, predictedRecords(), func(t *testing.T, _ scene, frames []frame) {
		servers := &troupe{local: wire.NewLocal(), isServer: true}
		g := newGuest(t, servers.local, "traveller")
		proxies, values := ecs.NewMap[rep.Proxy](g.World()), ecs.NewMap[everything](g.World())
		servers.perform(frames, func(d deeds) {
			if err := g.frame(d); err != nil && !errors.As(err, new(*wire.CloseError)) {
				t.Fatalf("Receive returned %#v", err)
			}
			for e, proxy := range proxies.All() {
				expect(t, "the entity with a proxy's id", g.Entity(proxy.ID), e)
				if value := values.Get(e); value != nil {
					checkTags(t, g.World(), value)
				}
			}
		})
		must(t, g.Close())
		expect(t, "proxies", len(ecs.Entities(g.World(), proxies.ID())), 0)
		expect(t, "spawns with no despawn", g.spawned, 0)
		expect(t, "pending keys", g.end.Stats().Pending, 0)
	})
}

// predictedRecords makes some by hand, for kinds of actor that no scene moves steadily.
func predictedRecords() (scripts [][]frame) {
	for slot := range uint64(8) {
		for _, record := range []uint64{0b011011, 0b1110_0110, 1 | 0b111<<7} {
			var w wire.BitWriter
			w.WriteBits(0, protocol.FlagBits+1)
			w.WriteUint(protocol.EscapeGap - 1)
			w.WriteBits(protocol.OpPredicted, protocol.OpBits)
			w.WriteUint(slot)
			w.WriteBits(record, bits.Len64(record))
			scripts = append(scripts, []frame{{kind: state, data: w.Bytes()}})
		}
	}
	return scripts
}

// The fuzzers would be shallow if the scenes stopped short, or their recordings did not replay as they were made.
func TestTheRecordingsReplay(t *testing.T) {
	var accepted, rejected uint64
	travels, handoffs := 0, 0
	for _, scene := range scenes {
		live := record(t, scene, false)
		for _, ticks := range [][][]frame{live.fromClient.messages, live.fromClient.datagrams} {
			table := newTable(t, scene.isWatched)
			table.clients.perform(slices.Concat(ticks...), table.tick)
			expect(t, "bad packets", table.Stats().BadPackets, 0)
			expect(t, "players", table.Stats().Players, live.table.Stats().Players)
		}

		live = record(t, scene, true)
		accepted += live.traveller.end.Stats().Accepted
		rejected += live.traveller.end.Stats().Rejected
		for _, ticks := range [][][]frame{live.fromServer.messages, live.fromServer.datagrams} {
			servers := &troupe{local: wire.NewLocal(), isServer: true}
			g, changes := newGuest(t, servers.local, "traveller"), 0
			g.OnServerChange(func(client.ServerChange) { changes++ })
			servers.perform(slices.Concat(ticks...), func(d deeds) { must(t, g.frame(d)) })
			expect(t, "bad packets", g.Stats().BadPackets, 0)
			expect(t, "in play", g.Player().InPlay(), true)
			handoffs += changes - 1
			if g.Map() == "second" {
				travels++
			}
		}
	}
	expect(t, "keys of both outcomes", accepted > 0 && rejected > 0, true)
	expect(t, "travels, in both forms", travels, 4)
	expect(t, "handoffs, in both forms", handoffs, 2)
}
