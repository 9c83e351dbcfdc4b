//go:build !ark

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/mlange-42/arche/ecs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/examples/internal/entities"
	"github.com/cellcast/cellcast/examples/internal/mmo/avatar"
	"github.com/cellcast/cellcast/examples/internal/mmo/bot"
	"github.com/cellcast/cellcast/examples/internal/mmo/game"
	"github.com/cellcast/cellcast/internal/browsertest"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/wire/udp"
)

// witness is a player on UDP, which stands in the town.
type witness struct {
	*avatar.Avatar
	t     *testing.T
	heard []string
}

func newWitness(t *testing.T, address, name string) *witness {
	a, err := avatar.New(udp.NewDialer("http://"+address+tokenPath), map[string]string{game.NameOption: name})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, a.Close()) })
	w := &witness{Avatar: a, t: t}
	client.Handle(a.Client, game.Hear, func(_ client.Request, h game.Heard) { w.heard = append(w.heard, h.Name.String()+": "+h.Text) })
	w.until(func() bool { return !w.Hero().IsZero() })
	return w
}

func (w *witness) until(condition func() bool) {
	w.t.Helper()
	for frames, deadline := time.Tick(bot.FrameInterval), time.Now().Add(patience); !condition(); {
		now := <-frames
		require.True(w.t, now.Before(deadline), "the condition never held")
		require.NoError(w.t, w.Receive(now))
		w.Move(game.Input{})
		w.Send(now)
	}
}

// untilPage keeps the witness connected while a page comes to a state.
func (w *witness) untilPage(page *browsertest.Page, expression string) {
	w.t.Helper()
	w.until(func() bool { return browsertest.Eval[bool](page, "Boolean("+expression+")") })
}

func (w *witness) find(name string) ecs.Entity {
	for _, e := range entities.With[game.Name](w.World()) {
		if entities.Value[game.Name](w.World(), e).String() == name {
			return e
		}
	}
	return ecs.Entity{}
}

func byID(id string) string { return fmt.Sprintf("document.getElementById(%q)", id) }

func key(page *browsertest.Page, kind input.DispatchKeyEventType, code string) {
	page.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kind, Code: code})
		return err
	}))
}

// submit puts text in a field and presses Enter.
func submit(page *browsertest.Page, id, text string) {
	browsertest.Eval[string](page, fmt.Sprintf("%[1]s.focus(); %[1]s.value = %[2]q", byID(id), text))
	page.Do(chromedp.KeyEvent("\r"))
}

// awaitBuild has the zone build its client. With a cold cache on a busy machine, that takes longer than a page is given.
func awaitBuild(t *testing.T, address string) {
	url := "http://" + address + "/play/build"
	polls := time.Tick(100 * time.Millisecond)
	for response, err := http.Post(url, "", nil); ; response, err = http.Get(url) {
		require.NoError(t, err)
		var build struct{ Stage, Problem string }
		require.NoError(t, errors.Join(json.NewDecoder(response.Body).Decode(&build), response.Body.Close()))
		if build.Stage != "building" {
			require.Equal(t, "ready", build.Stage, build.Problem)
			return
		}
		<-polls
	}
}

func joinAs(page *browsertest.Page, url, name string) {
	page.Go(url)
	page.Until("!" + byID("entry") + ".hidden || !" + byID("problem") + ".hidden")
	submit(page, "name", name)
	page.Until("!" + byID("hud") + ".hidden")
}

func TestPlayInABrowser(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the client, and starts a browser")
	}
	t.Parallel()
	const markup = `<img src=x onerror="document.title='run'">`
	zone := start(t, "-mode server"+small)
	address := zone.Address()
	browser := browsertest.Open(t)
	awaitBuild(t, address)
	for _, protocol := range []string{"WebTransport", "WebSocket"} {
		t.Run(protocol, func(t *testing.T) {
			page, name := browser.Tab(t), "<u>"+protocol+"</u>"
			page.Do(chromedp.EmulateViewport(640, 400)) // Without a GPU, drawing is most of the test's work.
			joinAs(page, "http://"+address+"/play/?protocol="+strings.ToLower(protocol), name)
			page.Until(byID("protocol") + ".textContent === '" + protocol + "'")

			w := newWitness(t, address, "<s>Eve</s>")
			w.until(func() bool { return !w.find(name).IsZero() })
			hero := w.find(name)
			from := game.Where(w.World(), hero)
			key(page, input.DispatchKeyEventTypeKeyDown, "KeyD")
			w.until(func() bool { return game.Where(w.World(), hero).X > from.X+2 })
			key(page, input.DispatchKeyEventTypeKeyUp, "KeyD")

			submit(page, "speech", markup)
			w.until(func() bool { return len(w.heard) > 0 })
			assert.Equal(t, []string{name + ": " + markup}, w.heard)
			w.Say(markup)
			w.untilPage(page, byID("lines")+".children.length === 2")
			assert.Equal(t, name+markup+"<s>Eve</s>"+markup, browsertest.Eval[string](page, byID("lines")+".textContent"))
			assert.Equal(t, name, browsertest.Eval[string](page, byID("hero-name")+".textContent"))
			assert.Zero(t, browsertest.Eval[int](page, "document.querySelectorAll('img, u, s').length"))

			browsertest.Eval[string](page, byID("latency")+".value = '300'")
			w.untilPage(page, "parseInt("+byID("round-trip")+".textContent) > 250")
			assert.Empty(t, page.Problems())
		})
	}
	t.Run("Firefox", func(t *testing.T) { playInFirefox(t, address) })
	t.Run("ByTouchAndKeyboard", func(t *testing.T) { playOnOnePage(t, browser.Tab(t), zone) })
}

func TestThePageSaysWhatToDoWithoutGo(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a browser")
	}
	page := browsertest.Open(t)
	t.Setenv("PATH", t.TempDir())
	page.Go("http://" + start(t, "-mode server"+small).Address() + "/play")
	page.Until(byID("notice") + ".textContent.includes('Install Go from')")
	assert.Contains(t, browsertest.Eval[string](page, byID("problem")+".innerText"), "no go command")
}
