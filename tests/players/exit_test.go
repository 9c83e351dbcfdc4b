//go:build !js

package players_test

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire/web"
)

// exitingClientURL, in the environment, makes the test binary the client of that listener.
const exitingClientURL = "CELLCAST_EXITING_CLIENT_URL"

// CONN-12: a web client's datagrams leave on a goroutine, which the exit would otherwise overtake.
func TestAWebClientMayExitStraightAfterClose(t *testing.T) {
	for _, protocol := range []web.Protocol{web.WebSocket, web.WebTransport} {
		t.Run(protocol.String(), func(t *testing.T) {
			if url := os.Getenv(exitingClientURL); url != "" {
				callAndExit(t, &web.Dialer{URL: url, Only: protocol})
			}
			listener, err := web.Listen("", web.Config{})
			require.NoError(t, err)
			site := httptest.NewServer(listener.Handler(nil))
			defer site.Close()
			srv, err := server.New(ecs.NewWorld(), schema, listener, server.Config{})
			require.NoError(t, err)
			asked, left := listenOnServer(srv), leaves(srv)

			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
			child.Env = append(os.Environ(), exitingClientURL+"="+site.URL, "GOMAXPROCS=1")
			child.Stdout = os.Stdout
			require.NoError(t, child.Start())
			g := &realGame{t: t, now: time.Now()}
			g.tickOneEnd(func() bool {
				require.NoError(t, srv.Receive(g.now))
				srv.Send(g.now)
				return len(*left) > 0
			})
			require.NoError(t, child.Wait())
			require.Len(t, asked.numbers, 1)
			require.NoError(t, srv.Close())
		})
	}
}

func callAndExit(t *testing.T, dialer *web.Dialer) {
	cl, err := client.New(ecs.NewWorld(), schema, dialer, client.Config{})
	require.NoError(t, err)
	g := &realGame{t: t, now: time.Now()}
	g.tickOneEnd(func() bool {
		require.NoError(t, cl.Receive(g.now))
		cl.Send(g.now)
		return cl.Player().InPlay()
	})
	require.NoError(t, client.Call(cl, ask, note{Data: make([]byte, 5000)}))
	require.NoError(t, cl.Close())
	os.Exit(0)
}
