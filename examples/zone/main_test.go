//go:build !ark

package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/examples/internal/audit"
	"github.com/cellcast/cellcast/examples/internal/entities"
	"github.com/cellcast/cellcast/examples/internal/mmo/bot"
	"github.com/cellcast/cellcast/examples/internal/mmo/game"
	"github.com/cellcast/cellcast/wire/udp"
)

const small = " -address 127.0.0.1:0 -actors 2000"

func TestZoneEndsWithACheck(t *testing.T) {
	t.Parallel()
	zone := start(t, "-bots 20 -duration 1500ms -latency 30ms -jitter 10ms -loss 0.05"+small)
	require.NoError(t, zone.Wait())
	zone.Await(`tick +[\d.]+ ms .* \d+ players +\d+ B/s per player`)
	zone.Await(`check: ok, the worlds of all 20 bots match the server's \([1-9]\d{2,} entities`)
}

func TestEitherSideMayEndTheGame(t *testing.T) {
	t.Parallel()
	server := start(t, "-mode server"+small)
	staying := start(t, "-mode bots -bots 3 -address "+server.Address())
	staying.Await("3 bots playing")

	leaving := start(t, "-mode bots -bots 2 -seed 2 -duration 300ms -address "+server.Address())
	require.NoError(t, leaving.Wait())
	leaving.Await("check: ok, the worlds of all 2 bots")

	server.Interrupt()
	require.NoError(t, server.Wait())
	require.NoError(t, staying.Wait())
	server.Await("check: ok")
	staying.Await("check: ok, the worlds of all 3 bots")
}

func TestADifferenceFailsTheRun(t *testing.T) {
	t.Parallel()
	server := start(t, "-mode server"+small)
	b, err := bot.New(udp.NewDialer("http://"+server.Address()+tokenPath), 0, 1)
	require.NoError(t, err)
	for frames := time.Tick(bot.FrameInterval); b.Err == nil; {
		b.Frame(<-frames)
		if name := entities.Get[game.Name](b.World(), b.Hero()); name != nil {
			*name = game.NewName("Impostor")
			server.Interrupt()
		}
	}
	require.ErrorIs(t, server.Wait(), audit.ErrDifferent)
	server.Await(`check: FAILED, 1 differences in the worlds of 1 of 1 bots\n  Ada 1: .*Name:Impostor.*Name:Ada 1`)
}

func TestMistakesAreOneLineThatNamesTheFlag(t *testing.T) {
	takenTCP, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { require.NoError(t, takenTCP.Close()) }()
	takenUDP, err := udp.Listen("", udp.Config{})
	require.NoError(t, err)
	defer func() { require.NoError(t, takenUDP.Close()) }()
	notAZone := httptest.NewServer(http.NotFoundHandler())
	defer notAZone.Close()

	for commandLine, want := range map[string]string{
		"-bots -1": "-bots", "-bots many": "-bots", "-actors 9999999999": "-actors", "-duration -1s": "-duration",
		"-duration 5": "-duration", "-mode client": "-mode", "-loss 5": "-loss", "-loss NaN": "-loss", "-latency -1ms": "-latency",
		"-jitter 1h": "-jitter", "-workers 0": "-workers", "-address nowhere": "-address", "-robots 1": "-robots",
		"-mode bots -bots 0": "-bots", "stray": "stray", "-address 0.0.0.0:0": "-address",

		"-address " + takenTCP.Addr().String():                                         "-address",
		"-mode bots -bots 1 -address " + notAZone.Listener.Addr().String():             "-address",
		fmt.Sprint("-address 127.0.0.1:0 -udp-port ", takenUDP.Addr().Port()):          "-udp-port",
		fmt.Sprint("-address 127.0.0.1:0 -webtransport-port ", takenUDP.Addr().Port()): "-webtransport-port",
	} {
		err := start(t, commandLine).Wait()
		if assert.ErrorContains(t, err, want, commandLine) {
			assert.NotContains(t, err.Error(), "\n")
		}
	}
}

func TestOneAddressServesEveryPage(t *testing.T) {
	zone := start(t, "-mode server"+small)
	for path, want := range map[string]string{"/": `href="play/"`, "/play": "<canvas", "/inspect": "<canvas", "/metrics": "cellcast_"} {
		response, err := http.Get("http://" + zone.Address() + path)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, errors.Join(err, response.Body.Close()))
		assert.Contains(t, string(body), want, path)
	}
}

func TestTheInspectorHasTheNamesThatTheGameShows(t *testing.T) {
	t.Parallel()
	address := start(t, "-mode server"+small).Address()
	newWitness(t, address, "")
	response, err := http.Get("http://" + address + "/inspect/status.json")
	require.NoError(t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, errors.Join(err, response.Body.Close()))
	assert.Contains(t, string(body), `"name":"Hero 1"`)
}

func TestHelp(t *testing.T) {
	zone := start(t, "-help")
	require.ErrorIs(t, zone.Wait(), flag.ErrHelp)
	zone.Await("-bots int")
}
