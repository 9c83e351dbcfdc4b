package fuzz_test

import (
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/wire"
)

// recording is what one end said in each tick of a scene, as messages and as the datagrams that carried them.
type recording struct {
	messages, datagrams [][]frame
}

// relay has puppets repeat a tick's frames, and records them with what the end that hears them does next.
func (r *recording) relay(frames []frame, to *troupe, next deeds) {
	for _, f := range frames {
		to.say(f)
	}
	to.flush()
	var raw []frame
	for conn, p := range to.puppets {
		for _, data := range p.sent {
			raw = append(raw, frame{datagram, conn, data})
		}
	}
	r.messages = append(r.messages, append(frames, tickWith(next)))
	r.datagrams = append(r.datagrams, append(raw, tickWith(next)))
}

// table is a server with puppets for a client, and perhaps an honest one.
type table struct {
	*host
	tb        testing.TB
	bystander *client.Client
	clients   *troupe
}

func newTable(tb testing.TB, isWatched bool) *table {
	local := wire.NewLocal()
	t := &table{host: newHost(tb, local), tb: tb, clients: &troupe{local: local}}
	if isWatched {
		t.bystander = newClient(tb, local, "bystander")
	}
	return t
}

func (t *table) tick(d deeds) {
	if t.bystander != nil {
		now := t.now.Add(d.duration())
		must(t.tb, t.bystander.Receive(now))
		t.bystander.Send(now)
	}
	t.host.tick(t.tb, d)
}

// take is one play of a scene: what each end said, and the ends as they were left.
type take struct {
	fromClient, fromServer recording
	table                  *table
	traveller              *guest
}

// record plays a scene with puppets between the server and a client, which pass on all that they hear.
// A rival does as that client does, so that the server has another's play to tell of.
func record(tb testing.TB, s scene, hasRival bool) take {
	servers := &troupe{local: wire.NewLocal(), isServer: true}
	t := take{table: newTable(tb, s.isWatched || hasRival), traveller: newGuest(tb, servers.local, "traveller")}
	guests := []*guest{t.traveller}
	if hasRival {
		guests = append(guests, newGuest(tb, t.table.clients.local, "rival"))
	}
	var heard []frame
	for _, cue := range slices.Concat(s.leadIn, s.cues) {
		t.fromServer.relay(heard, servers, cue.client)
		for _, g := range guests {
			must(tb, g.frame(cue.client))
		}
		t.fromClient.relay(servers.listen(), t.table.clients, cue.server)
		t.table.tick(cue.server)
		heard = t.table.clients.listen()
	}
	expect(tb, "bad packets", t.traveller.Stats().BadPackets+t.table.Stats().BadPackets, 0)
	return t
}

// fuzz runs a target on scripts that start as a recording does, for some ticks, and then go their own way. An input's
// first argument chooses that opening. The seeds are each opening's next few ticks, and the extra scripts after the last.
func fuzz(f *testing.F, recordings []recording, extra [][]frame, target func(*testing.T, scene, []frame)) {
	type opening struct {
		scene  scene
		frames []frame
	}
	var openings []opening
	for i, r := range recordings {
		for _, ticks := range [][][]frame{r.datagrams, r.messages} {
			for tick := len(scenes[i].leadIn); tick < len(ticks); tick++ {
				for _, length := range []int{1, 3} {
					f.Add(uint8(len(openings)), format(slices.Concat(ticks[tick:min(tick+length, len(ticks))]...)))
				}
				openings = append(openings, opening{scenes[i], slices.Concat(ticks[:tick]...)})
			}
		}
	}
	if len(openings) > 256 {
		f.Fatal("a byte cannot choose among the openings")
	}
	for _, frames := range extra {
		f.Add(uint8(len(openings)-1), format(frames))
	}
	f.Fuzz(func(t *testing.T, choice uint8, script []byte) {
		before, chosen := allocated(), openings[int(choice)%len(openings)]
		target(t, chosen.scene, slices.Concat(chosen.frames, parse(script)))
		// An honest game takes under 1 MB, and the client's table of slots up to 16 MB, and some copies as it grows.
		const base, perByte = 64 << 20, 4 << 10
		if bytes := allocated() - before; bytes > uint64(base+perByte*len(script)) {
			t.Fatalf("a script of %d bytes had %d allocated", len(script), bytes)
		}
	})
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
