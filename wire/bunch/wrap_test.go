package bunch

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/wire"
)

const seeds = 5

func TestExpand(t *testing.T) {
	for _, c := range []struct{ low, reference, want uint64 }{
		{5, 0, 5}, {0xffff, 0, 0xffff}, {2, 0xfffe, 0x10002}, {0xfffe, 0x10002, 0xfffe},
		{0x7fff, 0x30000, 0x37fff}, {0x8000, 0x30000, 0x28000}, {0, 1<<32 - 1, 1 << 32},
	} {
		require.Equal(t, c.want, expand(c.low, c.reference, 16))
	}
}

// skipPackets puts a fresh pair where it would be after a number of packets each way.
func (p *pair) skipPackets(count uint64) {
	for _, e := range []*end{&p.server, &p.client} {
		e.sent.flights.oldest, e.sent.flights.unresolved, e.sent.flights.next, e.sent.flights.answered = count+1, count+1, count+1, count
		e.sent.flights.sends = uint16(count)
		e.received.record(count, true)
	}
}

// RLB-1, RLB-2, RLB-3: across each wrap of a sequence number, messages come once and in order, the sender learns
// each packet's result once, and no packet counts as delivered unless its state was applied.
func TestSequenceWrap(t *testing.T) {
	for _, wrap := range []uint64{1 << 15, 1 << 16, 1 << 17, 1 << 32} {
		for seed := range uint64(seeds) {
			p, state := newTickingPair(t, seed)
			first := wrap - 100
			p.skipPackets(first - 1)
			p.exchange(200, 2000)
			last := p.server.sent.flights.next
			require.Greater(t, last, wrap+100)
			p.loss = 1
			for range 100 {
				p.step()
			}
			delivered := 0
			for sequence := first; sequence < last; sequence++ {
				require.Len(t, state.results[sequence], 1)
				if tick, hasState := state.tickOf[sequence]; hasState && state.results[sequence][0] {
					require.Contains(t, p.client.ticks, tick)
					delivered++
				}
			}
			require.Greater(t, delivered, 80)
		}
	}
}

// RLB-1, ORD-2: across each wrap of the tick's bits, state carries its true tick and never goes back.
func TestTickWrap(t *testing.T) {
	for _, wrap := range []wire.Tick{1 << 23, 1 << 24, 1 << 25, 1 << 32} {
		for seed := range uint64(seeds) {
			p, _ := newTickingPair(t, seed)
			p.tick, p.client.newestTick = wrap-50, wrap-50
			p.exchange(100, 100)
			require.True(t, slices.IsSorted(p.client.ticks))
			require.Greater(t, p.client.newestTick, wrap+40)
		}
	}
}

// RLB-1: a link's first packets may straddle a wrap of the tick's bits, and come out of order.
func TestALatePacketFromBeforeAWrap(t *testing.T) {
	p := newPair(t, 1, nil)
	p.loss, p.jitter, p.tick = 0, 0, 1<<tickBits-13
	for range 2 {
		require.NoError(t, p.server.SendUnreliable([]byte{1}))
		p.send(&p.server, &p.client)
		p.now, p.tick = p.now+25*p.interval, p.tick+25
	}
	slices.Reverse(p.client.coming)
	p.receive(&p.client)
	require.Len(t, p.client.unreliable, 2)
	p.client.SyncTick(p.tick)
	require.EqualValues(t, 1<<tickBits+12, p.client.NewestTick())
}

// RLB-3, CHAN-5: messages of all sizes pass each wrap of a stream's offset.
func TestStreamOffsetWrap(t *testing.T) {
	for _, wrap := range []uint64{1 << 23, 1 << 24, 1 << 25, 1 << 32} {
		for seed := range uint64(seeds) {
			p, start := newPair(t, seed, nil), wrap-100_000
			for _, e := range []*end{&p.server, &p.client} {
				e.messages.sending[Messages] = streamSender{streamBuffer: streamBuffer{start: start}, read: start, acknowledged: start, sent: start}
				e.messages.receiving[Messages] = streamReceiver{streamBuffer: streamBuffer{start: start}, read: start, reported: start}
			}
			p.exchange(30, MaxMessage/2)
			require.Greater(t, p.server.Progress(Messages).Acknowledged, wrap+100_000)
		}
	}
}

// CHAN-5, RLB-3: through several wraps of the group number, a split unreliable message comes whole, and at most once.
func TestFragmentGroupWrap(t *testing.T) {
	for seed := range uint64(seeds) {
		p, _ := newTickingPair(t, seed)
		p.skipPackets(1<<16 - 1000)
		unseen := map[string]bool{}
		for range 800 {
			message := p.message(2*maxFragmentSize + p.random.IntN(3) - 1)
			unseen[string(message)] = true
			require.NoError(p.t, p.server.SendUnreliable(message))
			p.step()
		}
		for _, message := range p.client.unreliable {
			require.True(t, unseen[string(message)])
			delete(unseen, string(message))
		}
		require.InDelta(t, 0.6, float64(len(p.client.unreliable))/800, 0.1)
	}
}

// CHAN-5: half of one message never joins half of another that has its group number.
func TestFragmentsOfOneGroupNumberStayApart(t *testing.T) {
	var r reassembler
	piece := func(index int, fill byte) *bunch {
		return &bunch{group: 7, index: index, count: 2, data: bytes.Repeat([]byte{fill}, maxFragmentSize)}
	}
	require.Nil(t, r.add(10, piece(0, 'a')))
	require.Nil(t, r.add(523, piece(1, 'b')))
	require.Equal(t, bytes.Repeat([]byte{'b'}, 2*maxFragmentSize), r.add(522, piece(0, 'b')))
}

// RLB-1, RLB-3: an end that sends a thousand times a second through a long outage does not lap its peer.
func TestLongSilenceDoesNotAliasSequences(t *testing.T) {
	for _, sends := range []int{40_000, 65_000, 70_000} {
		p := newPair(t, 1, nil)
		// Near zero a sequence number cannot be mistaken for an older one.
		p.skipPackets(1 << 16)
		p.exchange(10, 100)
		p.loss, p.interval = 1, time.Millisecond
		for range sends {
			require.NoError(p.t, p.client.SendUnreliable([]byte{1}))
			p.step()
		}
		p.loss, p.interval = 0, time.Second/30
		p.exchange(1000, 100)
	}
}
