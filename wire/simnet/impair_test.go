package simnet_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

func impairedPair(t *testing.T, c simnet.Conditions) (dialer *simnet.Impaired, client, server side) {
	local := wire.NewLocal()
	dialer = simnet.Impair(local, 1)
	dialer.SetConditions(c, c)
	conn := dialer.Dial("")
	return dialer, side{conn, receive(t, conn)[0].Conn}, side{local, receive(t, local)[0].Conn}
}

func TestImpairDelaysBothWaysOnTheCallersTime(t *testing.T) {
	_, client, server := impairedPair(t, simnet.Conditions{Latency: 50 * ms})
	client.send(1)
	server.send(2)
	for _, at := range []time.Duration{0, 49 * ms} {
		events, err := client.Receive(time.Time{}.Add(at), nil)
		require.NoError(t, err)
		assert.Empty(t, events)
		assert.Empty(t, server.numbers(t))
	}
	events, err := client.Receive(time.Time{}.Add(50*ms), nil)
	require.NoError(t, err)
	assert.Equal(t, []wire.EventKind{wire.Received}, kinds(events))
	assert.Equal(t, []int{1}, server.numbers(t))
}

func TestImpairChangesOpenConnections(t *testing.T) {
	dialer, client, server := impairedPair(t, simnet.Conditions{})
	dialer.SetConditions(simnet.Conditions{Loss: 0.5}, simnet.Conditions{Cut: true})
	client.send(upTo(1000)...)
	server.send(1)
	assert.InDelta(t, 500, len(server.numbers(t)), 60)
	assert.Empty(t, client.numbers(t))
}

func TestImpairKeepsDatagramsAheadOfTheClose(t *testing.T) {
	last := []wire.EventKind{wire.Received, wire.Disconnected}

	_, client, server := impairedPair(t, simnet.Conditions{Latency: time.Second})
	client.send(1)
	require.NoError(t, client.Close())
	assert.Equal(t, last, kinds(receive(t, server)))

	_, client, server = impairedPair(t, simnet.Conditions{Latency: time.Second})
	server.send(1)
	require.NoError(t, server.Close())
	assert.Empty(t, receive(t, client))
	events, err := client.Receive(time.Time{}.Add(time.Second), nil)
	require.NoError(t, err)
	assert.Equal(t, last, kinds(events))
}
