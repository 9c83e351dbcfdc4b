package players_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

// RESUME-8: the server has one place, which the first connection must not keep from the second.
func TestALoginSurvivesAnUpsetAtAnyMoment(t *testing.T) {
	for name, upset := range map[string]func(*simnet.Dialer){"address": (*simnet.Dialer).ChangeAddress, "break": (*simnet.Dialer).Break} {
		for moment := range 20 {
			g := simtest.New(t, schema, simtest.Config{
				Server: server.Config{MaxPlayers: 1}, Conditions: simnet.Conditions{Latency: 70 * time.Millisecond},
			})
			logins := 0
			g.Server.OnPreLogin(func(l *server.Login) { logins++; l.Accept(nil) })
			c := g.Dial(client.Config{})
			g.Steps(3 + moment)
			upset(c.Link)
			require.True(t, g.Within(4*time.Second, c.Player().InPlay), "%s at %d: %v", name, moment, c.Err)
			require.Equal(t, 1, logins)
			g.Run(20 * time.Second)
			require.NoError(t, c.Err)
			require.Equal(t, 1, g.Server.Stats().Connections)
		}
	}
}

// RESUME-8: the second connection opens and fails between two of the client's frames.
func TestALoginSurvivesTwoBreaks(t *testing.T) {
	g := simtest.New(t, schema, simtest.Config{Conditions: simnet.Conditions{Latency: 200 * time.Millisecond}})
	c := g.Dial(client.Config{})
	g.Run(300 * time.Millisecond)
	c.Link.Break()
	g.Run(250 * time.Millisecond)
	c.Paused = true
	g.Run(300 * time.Millisecond)
	c.Link.Break()
	c.Paused = false
	require.True(t, g.Within(4*time.Second, c.Player().InPlay), c.Err)
}

// CONN-3: two clients are challenged while one place is free, and only one gets it.
func TestTwoLoginsForTheLastPlace(t *testing.T) {
	g := perfect(t, server.Config{MaxPlayers: 1})
	first, second := g.Dial(client.Config{}), g.Dial(client.Config{})
	g.Run(time.Second)
	require.Equal(t, 1, g.Server.Stats().Players)
	require.ErrorIs(t, errors.Join(first.Err, second.Err), wire.ErrFull)
}

// hangingDialer's first dial never ends.
type hangingDialer struct {
	wire.Dialer
	first wire.Transport
}

func (d *hangingDialer) Dial(target string) wire.Transport {
	if d.first != nil {
		return d.Dialer.Dial(target)
	}
	d.first = wire.NewLocal()
	return d.first
}

// RESUME-8
func TestADialThatHangsIsMadeAgain(t *testing.T) {
	g := perfect(t, server.Config{})
	local := wire.NewLocal()
	g.Server.AddTransport(local)
	dialer := &hangingDialer{Dialer: local}
	c, err := client.New(ecs.NewWorld(), schema, dialer, client.Config{})
	require.NoError(t, err)
	g.Server.AfterReceive(func() {
		require.NoError(t, c.Receive(g.Net.Now()))
		c.Send(g.Net.Now())
	})
	require.True(t, g.Within(5*time.Second, c.Player().InPlay))
	_, err = dialer.first.Receive(g.Net.Now(), nil)
	require.Error(t, err, "the first dial has been closed")
}

// RESUME-8, CONN-3: dialling again neither prolongs the wait for a server that never answers, nor takes its places.
func TestALoginAtAStalledServer(t *testing.T) {
	g := perfect(t, server.Config{MaxPlayers: 1})
	g.Step()
	g.Paused = true
	c := g.Dial(client.Config{})
	require.InDelta(t, 15, elapsed(g, func() { require.ErrorIs(t, awaitClose(g, c), wire.ErrTimeout) }).Seconds(), 0.5)
	c.Connect("")
	g.Run(10 * time.Second)
	g.Paused = false
	require.True(t, g.Within(time.Second, c.Player().InPlay), c.Err)
}
