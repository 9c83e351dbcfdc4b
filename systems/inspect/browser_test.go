package inspect_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/browsertest"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/inspect"
	"github.com/cellcast/cellcast/wire/simnet"
)

// serve mounts an inspector, runs step at 30 ticks a second until the test ends, and returns the page's URL.
func serve(tb testing.TB, inspector http.Handler, step func()) string {
	mux := http.NewServeMux()
	mux.Handle("/debug/inspect/", inspector)
	site := httptest.NewServer(mux)
	stop, stopped := make(chan struct{}), make(chan struct{})
	tb.Cleanup(func() {
		site.CloseClientConnections()
		site.Close()
		close(stop)
		<-stopped
	})
	go func() {
		defer close(stopped)
		for ticks := time.Tick(time.Second / 30); ; step() {
			select {
			case <-ticks:
			case <-stop:
				return
			}
		}
	}()
	return site.URL + "/debug/inspect"
}

func shows(id, text string) string {
	return fmt.Sprintf("document.getElementById(%q).innerText.replace(/\\s+/g, ' ').includes(%q)", id, text)
}

func TestExplainsACulledActorInChromium(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a browser")
	}
	const markup = `<img src=x onerror="document.title=1">`
	page := browsertest.Open(t)
	s := newScene(t, markup, inspect.Config{
		ActorName:  func(ecs.Entity) string { return markup },
		ClassNames: map[repgraph.ClassID]string{0: markup},
	})
	ecs.NewMap[sign](s.World).Set(s.far, sign{Text: "<b>bold</b>"})
	near := s.Server.ID(s.near)
	page.Go(serve(t, s.inspector, func() {
		ecs.NewMap[position](s.World).Get(s.near).Y = float64(40 + s.Server.Tick()%2)
		s.Step()
	}))
	page.Until(shows("players", markup) + " && " + shows("legend", markup))

	page.Do(chromedp.Click(chromedp.CSS("#players td")))
	page.Until(shows("legend", "sent to "+markup+" 2 not sent 1"))

	// The map now centres on the player, with 7.5 cells across its shorter side. The far actor is 240 to the west.
	at := browsertest.Eval[[2]float64](page, `(() => {
		const box = document.getElementById("map").getBoundingClientRect();
		const cell = Number(/([\d.]+) wide/.exec(document.getElementById("legend").innerText)[1]);
		return [box.x + box.width / 2 - 240 * Math.min(box.width, box.height) / (7.5 * cell), box.y + box.height / 2];
	})()`)
	browsertest.Eval[float64](page, "new Promise(requestAnimationFrame)")
	page.Do(chromedp.MouseClickXY(at[0], at[1]))
	page.Until(shows("why", "Not sent to "+markup+" because it is beyond its cull distance from every viewer."))
	page.Until(shows("why", "Distance 240 Cull distance 150") + " && " + shows("actor", "<b>bold</b>"))

	page.Do(chromedp.SendKeys(chromedp.ID("actor-id"), fmt.Sprint(near, "\r")))
	page.Until(shows("why", "because it is within its cull distance") + " && " + shows("why", "ago (tick"))
	page.Until(shows("usage-legend", "position.Y") + " && " + shows("stages-legend", "detect"))

	assert.Zero(t, browsertest.Eval[int](page, "document.querySelectorAll('img, #actor b').length"))
	assert.Empty(t, page.Problems())

	t.Run("ByKeyboard", func(t *testing.T) { inspectByKeyboard(t, page.Tab(t)) })
	t.Run("Ghosts", func(t *testing.T) { inspectAGhost(t, page.Tab(t)) })
}

func inspectAGhost(t *testing.T, page *browsertest.Page) {
	s, _, ghost := newBorderScene(t)
	page.Go(fmt.Sprint(serve(t, s.inspector, s.Step), "/#actor=", ghost))
	page.Until(shows("legend", "ghosts 1") + " && " + shows("actor", "Ghost a neighbouring server has the authority"))
	assert.Empty(t, page.Problems())
}

func inspectByKeyboard(t *testing.T, page *browsertest.Page) {
	s := newScene(t, "Ada", inspect.Config{})
	dial := func(name string, byteRate int) {
		s.Dial(client.Config{ByteRate: byteRate, Login: client.Login{Options: map[string]string{"name": name}}})
	}
	dial("Bob", 40_000)
	s.Server.AddNode(s.listFar)
	ada, far := s.client.ServerPlayer.ID(), s.Server.ID(s.far)
	changes := make(chan func(), 1)
	url := serve(t, s.inspector, func() {
		if len(changes) > 0 {
			(<-changes)()
		}
		ecs.NewMap[position](s.World).Get(s.near).Y = float64(40 + s.Server.Tick()%2)
		ecs.NewMap[sign](s.World).Set(s.near, sign{Text: fmt.Sprintf("%d%60s", s.Server.Tick(), "")})
		s.Step()
	})
	const names = "[...document.querySelectorAll('#players td:first-child')].map((cell) => cell.textContent).join()"
	page.Go(url + "/#sort=limit&by=component")
	page.Until(names + " === 'Bob,Ada'")
	page.Until("[...document.querySelectorAll('#usage-legend span')].map((name) => name.textContent).join() === 'sign,position'")

	browsertest.Eval[int](page, "document.querySelector('#players tr').focus(); 0")
	changes <- func() { dial("Cy", 30_000) }
	page.Until(shows("players", "30 kB/s"))
	assert.Equal(t, "Bob,Ada,Cy", browsertest.Eval[string](page, names), "the rows stay under the focus")
	page.Do(chromedp.KeyEvent(kb.ArrowDown + " "))
	page.Until(shows("legend", "sent to Ada") + " && " + shows("player", "State playing Rate limit none"))

	browsertest.Eval[int](page, "document.getElementById('map').focus(); 0")
	page.Until(names + " === 'Cy,Bob,Ada'")
	page.Do(chromedp.KeyEvent(strings.Repeat(kb.ArrowLeft, 5) + "\r"))
	page.Until(shows("why", "Node inspect_test.(*scene).listFar"))
	browsertest.Eval[int](page, "document.querySelector('[value=call]').focus(); 0")
	page.Do(chromedp.KeyEvent(" "))
	page.Until(fmt.Sprintf("location.hash === '#player=%d&actor=%d&sort=limit&by=call'", ada, far))

	changes <- func() { s.client.Link.SetConditions(simnet.Conditions{Cut: true}, simnet.Conditions{Cut: true}) }
	page.Until(shows("totals", "Interrupted 1 Catching up 0") + " && " + shows("player", "State interrupted"))
	assert.Empty(t, page.Problems())
}
