package simnet_test

import (
	"encoding/binary"
	"math"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

const ms = time.Millisecond

// side is one end of a connection.
type side struct {
	wire.Transport
	conn wire.ConnID
}

func receive(t testing.TB, from wire.Transport) []wire.Event {
	t.Helper()
	events, err := from.Receive(time.Time{}, nil)
	require.NoError(t, err)
	return events
}

func (s side) send(numbers ...int) {
	for _, n := range numbers {
		data := make([]byte, 100)
		binary.LittleEndian.PutUint32(data, uint32(n))
		s.Send(time.Time{}, []wire.Datagram{{Conn: s.conn, Data: data}})
	}
}

func (s side) numbers(t testing.TB) (numbers []int) {
	t.Helper()
	for _, e := range receive(t, s) {
		if e.Kind == wire.Received && e.Conn == s.conn {
			numbers = append(numbers, int(binary.LittleEndian.Uint32(e.Data)))
		}
	}
	return numbers
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func kinds(events []wire.Event) (all []wire.EventKind) {
	for _, e := range events {
		all = append(all, e.Kind)
	}
	return all
}

type pair struct {
	*simnet.Network
	link           *simnet.Dialer
	client, server side
}

func connect(t testing.TB, n *simnet.Network, listener wire.Transport) pair {
	t.Helper()
	link := n.Dialer("server")
	client := link.Dial("")
	n.Advance(time.Second)
	return pair{n, link, side{client, receive(t, client)[0].Conn}, side{listener, receive(t, listener)[0].Conn}}
}

func newPair(t testing.TB, seed uint64, c simnet.Conditions) pair {
	t.Helper()
	n := simnet.New(simnet.Config{Seed: seed, Conditions: c})
	return connect(t, n, n.Listen("server"))
}

func TestConnectingTakesOneLatencyAndIsNeverLost(t *testing.T) {
	n := simnet.New(simnet.Config{Conditions: simnet.Conditions{Latency: 50 * ms, Loss: 1}})
	server, link := n.Listen("server"), n.Dialer("server")
	link.SetUser(7, []byte("gold"))
	client := link.Dial("")

	n.Advance(49 * ms)
	assert.Empty(t, receive(t, server))
	assert.Empty(t, receive(t, client))
	n.Advance(ms)
	peer := &wire.Peer{Address: "simnet:1", UserID: 7, UserData: []byte("gold")}
	assert.Equal(t, []wire.Event{{Kind: wire.Connected, Conn: 1, Peer: peer}}, receive(t, server))
	assert.Equal(t, []wire.EventKind{wire.Connected}, kinds(receive(t, client)))
}

func TestConnectingWaitsOutACut(t *testing.T) {
	n := simnet.New(simnet.Config{})
	server, link := n.Listen("server"), n.Dialer("server")
	link.SetConditions(simnet.Conditions{}, simnet.Conditions{Cut: true})
	link.Dial("")
	n.Advance(time.Hour)
	assert.Empty(t, receive(t, server))

	link.SetConditions(simnet.Conditions{Latency: 10 * ms}, simnet.Conditions{})
	assert.Empty(t, receive(t, server))
	n.Advance(10 * ms)
	assert.Len(t, receive(t, server), 1)
}

func TestTargetNamesAnotherListener(t *testing.T) {
	n := simnet.New(simnet.Config{})
	home, away, link := n.Listen("home"), n.Listen("away"), n.Dialer("home")
	link.Dial("away")
	assert.Empty(t, receive(t, home))
	assert.Len(t, receive(t, away), 1)

	require.NoError(t, away.Close())
	events := receive(t, link.Dial("away"))
	require.Equal(t, []wire.EventKind{wire.Disconnected}, kinds(events))
	require.ErrorIs(t, events[0].Err, wire.ErrTransport)
	_, err := away.Receive(n.Now(), nil)
	require.ErrorIs(t, err, net.ErrClosed)
	assert.NotPanics(t, func() { n.Listen("away") })
}

func TestAbandonedDialNeverArrives(t *testing.T) {
	n := simnet.New(simnet.Config{Conditions: simnet.Conditions{Latency: ms}})
	server := n.Listen("server")
	require.NoError(t, n.Dialer("server").Dial("").Close())
	n.Advance(time.Second)
	assert.Empty(t, receive(t, server))
}

func TestLatencyAndJitterBoundTheDelay(t *testing.T) {
	p := newPair(t, 1, simnet.Conditions{Latency: 40 * ms, Jitter: 20 * ms})
	p.client.send(upTo(200)...)
	p.Advance(40*ms - 1)
	assert.Empty(t, p.server.numbers(t))
	p.Advance(20*ms + 1)
	got := p.server.numbers(t)
	assert.ElementsMatch(t, upTo(200), got)
	assert.False(t, slices.IsSorted(got))
}

func TestLossAndDuplicationMatchTheirChances(t *testing.T) {
	p := newPair(t, 2, simnet.Conditions{Loss: 0.2, Duplicate: 0.1})
	p.server.send(upTo(4000)...)
	got := p.client.numbers(t)
	distinct := len(slices.Compact(slices.Clone(got)))
	assert.InDelta(t, 3200, distinct, 100)
	assert.InDelta(t, 320, len(got)-distinct, 60)
}

func TestBandwidthLimitDelaysAndThenDrops(t *testing.T) {
	p := newPair(t, 0, simnet.Conditions{ByteRate: 10_000, MaxQueueDelay: 100 * ms})
	p.server.send(upTo(50)...) // 10 ms each
	p.Advance(30 * ms)
	assert.Equal(t, []int{0, 1, 2}, p.client.numbers(t))
	p.Advance(time.Second)
	assert.Equal(t, upTo(11)[3:], p.client.numbers(t))
}

func TestFateDependsOnTheSeedAndNotOnOtherTraffic(t *testing.T) {
	run := func(seed uint64, noisy bool) []int {
		p := newPair(t, seed, simnet.Conditions{Jitter: 30 * ms, Loss: 0.3, Duplicate: 0.2})
		other := connect(t, p.Network, p.server.Transport)
		for i := range 100 {
			p.server.send(i)
			if noisy {
				p.client.send(i)
				other.server.send(i)
			}
		}
		p.Advance(time.Second)
		return p.client.numbers(t)
	}
	assert.Equal(t, run(1, false), run(1, true))
	assert.NotEqual(t, run(1, false), run(2, false))
}

func TestCutAffectsOneDirection(t *testing.T) {
	p := newPair(t, 0, simnet.Conditions{})
	p.link.SetConditions(simnet.Conditions{Cut: true}, simnet.Conditions{})
	p.client.send(1)
	p.server.send(2)
	assert.Equal(t, []int{2}, p.client.numbers(t))

	p.client.Disconnect(p.Now(), p.client.conn)
	p.link.SetConditions(simnet.Conditions{}, simnet.Conditions{})
	p.Advance(time.Hour)
	assert.Empty(t, receive(t, p.server), "the datagram and the notice are both lost")
}

func TestDisconnectArrivesLastAndSilencesItsOwnEnd(t *testing.T) {
	p := newPair(t, 3, simnet.Conditions{Latency: 10 * ms, Jitter: 100 * ms})
	p.client.send(1)
	p.server.send(upTo(20)...)
	p.server.Disconnect(p.Now(), p.server.conn)
	p.server.send(99)

	var events []wire.Event
	for range 200 {
		p.Advance(ms)
		events = append(events, receive(t, p.client)...)
		assert.Empty(t, receive(t, p.server))
	}
	require.Len(t, events, 21)
	assert.ErrorIs(t, events[20].Err, wire.ErrTransport)
}

func TestIntercept(t *testing.T) {
	p := newPair(t, 0, simnet.Conditions{})
	verdicts := []simnet.Verdict{{Drop: true}, {Delay: ms}, {Duplicates: 2}, {Delay: -ms, Duplicates: -5}}
	remove := p.link.Intercept(func(packet simnet.Packet) simnet.Verdict {
		assert.Equal(t, simnet.Down, packet.Direction)
		assert.NotZero(t, p.Now(), "a hook may call the network")
		return verdicts[packet.Data[0]]
	})
	p.server.send(0, 1, 2, 3)
	p.Advance(ms)
	assert.Equal(t, []int{2, 2, 2, 3, 1}, p.client.numbers(t))

	remove()
	p.server.send(0)
	assert.Equal(t, []int{0}, p.client.numbers(t))
}

func TestInjectDeliversAnyBytesPastACut(t *testing.T) {
	p := newPair(t, 0, simnet.Conditions{})
	p.link.SetConditions(simnet.Conditions{Cut: true}, simnet.Conditions{Cut: true})
	require.True(t, p.link.Inject(simnet.Up, nil))
	require.True(t, p.link.Inject(simnet.Down, make([]byte, 5000)))
	assert.Empty(t, receive(t, p.server)[0].Data)
	assert.Len(t, receive(t, p.client)[0].Data, 5000)
	assert.False(t, p.Dialer("server").Inject(simnet.Up, nil))
}

func TestUnreadDatagramsAreBounded(t *testing.T) {
	p := newPair(t, 0, simnet.Conditions{})
	p.server.send(upTo(5000)...)
	assert.Equal(t, upTo(4096), p.client.numbers(t))
}

func TestConcurrentSendsArriveInAFixedOrder(t *testing.T) {
	a := newPair(t, 0, simnet.Conditions{})
	b := connect(t, a.Network, a.server.Transport)
	var group sync.WaitGroup
	for _, s := range []side{a.client, b.client, a.server, b.server} {
		group.Go(func() { s.send(upTo(100)...) })
	}
	group.Wait()
	events := receive(t, a.server)
	require.Len(t, events, 200)
	assert.True(t, slices.IsSortedFunc(events, func(x, y wire.Event) int { return int(x.Conn) - int(y.Conn) }))
	assert.Equal(t, upTo(100), b.client.numbers(t))
}

func TestSteadyTrafficDoesNotAllocate(t *testing.T) {
	p := newPair(t, 0, simnet.Conditions{Latency: 50 * ms, Jitter: 20 * ms, Loss: 0.1, Duplicate: 0.1})
	batch := slices.Repeat([]wire.Datagram{{Conn: p.server.conn, Data: make([]byte, 300)}}, 10)
	var events []wire.Event
	assert.Zero(t, testing.AllocsPerRun(1000, func() {
		p.server.Send(p.Now(), batch)
		events, _ = p.client.Receive(p.Advance(10*ms), events[:0])
	}))
}

func TestMisusePanicsWithTheFix(t *testing.T) {
	for _, c := range []simnet.Conditions{{Latency: -1}, {Jitter: -1}, {Duplicate: math.NaN()}, {ByteRate: -1}} {
		assert.Error(t, c.Validate())
	}
	assert.PanicsWithError(t, "simnet: Loss is 20: set it between 0 and 1", func() {
		simnet.New(simnet.Config{Conditions: simnet.Conditions{Loss: 20}})
	})
	n := simnet.New(simnet.Config{})
	n.Listen("server")
	assert.Panics(t, func() { n.Listen("server") })
	assert.Panics(t, func() { n.Advance(-1) })
}
