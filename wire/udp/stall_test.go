package udp

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/wire"
)

// NET-13
func TestJumpOfTheClockEndsNoConnectionAndStopsNoKeepAlive(t *testing.T) {
	r := newRig(t, "", Config{Timeout: 10 * time.Second})
	e, conn := r.connect()
	for _, jump := range []time.Duration{time.Hour, -2 * time.Hour, time.Hour} {
		r.now = r.now.Add(jump)
		r.step()
		require.Empty(t, append(e.errs, r.server.errs...))
		for range 4 {
			r.pass(3 * time.Second)
			r.until(func() bool {
				return r.connections.byID[conn].silence.Waited() == 0 && e.Transport.(*client).silence.Waited() == 0
			})
		}
	}

	e.paused = true
	r.now = r.now.Add(-time.Hour)
	r.pass(20 * time.Second)
	require.Len(t, r.server.errs, 1, "real silence still counts")
}

// NET-13
func TestJumpOfTheClockEndsNoHandshake(t *testing.T) {
	for _, jump := range []time.Duration{time.Hour, -time.Hour} {
		r := newRig(t, "", Config{})
		e := r.dial(r.token(r.Issuer()))
		for _, state := range []clientState{requesting, responding} {
			r.until(func() bool { return e.Transport.(*client).state >= state })
			r.now = r.now.Add(jump)
		}
		assert.NoError(t, r.outcome(e))
	}
}

// NET-13
func TestTokenThatExpiresInAStallIsReplaced(t *testing.T) {
	r := newRig(t, "", Config{})
	r.server.paused = true
	tokens := 0
	e := r.watch((&Dialer{Token: func(context.Context, string) ([]byte, error) {
		tokens++
		return r.Issuer().Token(User{ID: uint64(tokens)})
	}}).Dial(""))
	c := e.Transport.(*client)
	r.until(func() bool { return c.state == requesting })
	c.tokenCame = c.tokenCame.Add(-time.Minute)
	r.server.paused = false
	require.NoError(t, r.outcome(e))
	assert.EqualValues(t, 2, r.server.peers[len(r.server.peers)-1].UserID)
}

// NET-13
func TestPacketsBunchedByAStallAreNoFlood(t *testing.T) {
	const stall = time.Minute
	for _, callerSeesIt := range []bool{true, false} {
		l, s := newMemoryListener(t)
		honest := joinInMemory(t, l, s, atLoopback(1))
		var now time.Time
		if callerSeesIt {
			now = now.Add(stall)
		} else {
			l.floods.systemTime = func() time.Time { return time.Time{}.Add(stall) }
		}
		for range 2 { // more than one Receive takes
			for range 5000 {
				s.waiting = append(s.waiting, honest("input"))
			}
			_, err := l.Receive(now, nil)
			require.NoError(t, err)
		}
		assert.Zero(t, l.Stats().Floods)
		assert.EqualValues(t, 10000-16*128-128, l.Stats().Throttled)
	}
}

// NET-13
func TestJumpBackDoesNotProlongAMute(t *testing.T) {
	l, s := newMemoryListener(t)
	loud := joinInMemory(t, l, s, atLoopback(1))
	for range 1024 {
		s.waiting = append(s.waiting, loud("loud"))
	}
	for _, since := range []time.Duration{0, -time.Hour, -time.Hour + 3*time.Second} {
		_, err := l.Receive(time.Time{}.Add(since), nil)
		require.NoError(t, err)
	}
	assert.EqualValues(t, 1, l.Stats().Floods)
	assert.Empty(t, l.floods.muted)
}

// NET-14
func TestPanicInTheTokenFunctionFailsOnlyItsDial(t *testing.T) {
	r := newRig(t, "", Config{})
	err := r.outcome(r.watch((&Dialer{Token: func(context.Context, string) ([]byte, error) { panic("no session") }}).Dial("")))
	require.ErrorIs(t, err, wire.ErrTransport)
	assert.ErrorContains(t, err, "no session")
	r.connect()
}
