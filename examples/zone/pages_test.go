//go:build !ark

package main

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"

	"github.com/cellcast/cellcast/examples/internal/clitest"
	"github.com/cellcast/cellcast/internal/browsertest"
)

const chineseName = "欧阳小明的大法师"

// recordControls keeps in window.controls what the page last gave the client, and in window.casts each frame that cast.
const recordControls = `{
	const stringify = JSON.stringify;
	window.casts = [];
	JSON.stringify = (value, ...rest) => {
		if (value?.heading !== undefined) window.controls = value;
		if (value?.cast) casts.push(value);
		return stringify(value, ...rest);
	};
}`

const newestLineStartsInView = `((lines) => {
	const start = lines.lastChild.offsetTop - lines.scrollTop;
	return start > -1 && start < lines.clientHeight;
})(document.getElementById("lines"))`

// playOnOnePage takes one tab through the game's page, since loading the client is most of the cost. It stops the zone.
func playOnOnePage(t *testing.T, page *browsertest.Page, zone *clitest.Process) {
	page.Do(chromedp.EmulateViewport(320, 568, chromedp.EmulateTouch, chromedp.EmulateMobile))
	joinAs(page, "http://"+zone.Address()+"/play/", chineseName)
	browsertest.Eval[any](page, recordControls+"; 0")
	page.Until(byID("hero-name") + ".textContent === '" + chineseName + "'")

	chatAtLength(t, page)
	fitASmallScreen(t, page)
	castWhileWalking(page)
	playByKeyboard(t, page)
	showWhatTheClientReports(page)
	leaveAndComeBack(t, page, zone)
}

func chatAtLength(t *testing.T, page *browsertest.Page) {
	assert.Equal(t, []int{20, 200}, browsertest.Eval[[]int](page, "['name', 'speech'].map((id) => document.getElementById(id).maxLength)"))
	long := strings.Repeat("语", 200)
	browsertest.Eval[int](page, fmt.Sprintf(`for (const line of ["one", "two", %q]) {
		%s.value = line;
		%s.requestSubmit();
	}; 0`, long, byID("speech"), byID("chat")))
	lines := byID("lines")
	page.Until(lines + ".children.length === 3")
	assert.Equal(t, chineseName+"one"+chineseName+"two"+chineseName+long, browsertest.Eval[string](page, lines+".textContent"))
	page.Until(newestLineStartsInView)
	assert.Equal(t, "auto", browsertest.Eval[string](page, "getComputedStyle("+lines+").overflowY"))
}

func fitASmallScreen(t *testing.T, page *browsertest.Page) {
	const faults = `(() => {
		const shown = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
		const small = shown("#hud *").filter((e) => parseFloat(getComputedStyle(e).fontSize) < 12);
		const panels = shown("#hud > :not(:empty)").map((e) => [e, e.getBoundingClientRect()]);
		const misplaced = panels.filter(([e, a]) => a.left < 0 || a.top < 0 || a.right > innerWidth || a.bottom > innerHeight ||
			panels.some(([f, b]) => e !== f && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom));
		return [...small, ...shown("kbd"), ...misplaced.map(([e]) => e)].map((e) => e.id || e.tagName);
	})()`
	for _, size := range [][2]int64{{390, 844}, {568, 320}, {320, 568}} {
		page.Do(chromedp.EmulateViewport(size[0], size[1], chromedp.EmulateTouch, chromedp.EmulateMobile))
		for _, isOpen := range []bool{true, false} {
			browsertest.Eval[bool](page, fmt.Sprint(byID("network"), ".open = ", isOpen))
			assert.Empty(t, browsertest.Eval[[]string](page, faults), "at %v, with the network panel open: %t", size, isOpen)
		}
		page.Until(newestLineStartsInView)
	}
	assert.True(t, browsertest.Eval[bool](page, byID("touch-hint")+".checkVisibility()"))
}

func touch(page *browsertest.Page, kind input.DispatchTouchEventType, fingers ...*input.TouchPoint) {
	page.Do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: kind, TouchPoints: fingers})
		return err
	}))
}

func castWhileWalking(page *browsertest.Page) {
	const middle = 568 / 2
	east, west := &input.TouchPoint{X: 300, Y: middle, ID: new(1.0)}, &input.TouchPoint{X: 20, Y: middle, ID: new(2.0)}
	touch(page, input.DispatchTouchEventTypeTouchStart, east)
	touch(page, input.DispatchTouchEventTypeTouchStart, east, west)
	page.Until("casts.some((c) => c.walking && c.heading === 0 && c.aim === Math.PI)")
	touch(page, input.DispatchTouchEventTypeTouchEnd, west)
	page.Until("controls.walking && !controls.cast")
	touch(page, input.DispatchTouchEventTypeTouchEnd, east)
	page.Until("!controls.walking")
}

func playByKeyboard(t *testing.T, page *browsertest.Page) {
	assert.Equal(t, "F, clickFireball", browsertest.Eval[string](page, byID("cast")+".textContent"))
	browsertest.Eval[int](page, "casts.length = 0")
	page.Do(chromedp.KeyEvent("f"))
	page.Until("casts.length === 1 && casts[0].aim === null")

	focus := func(element string) { browsertest.Eval[int](page, element+".focus(); 0") }
	focus(byID("sneak"))
	page.Do(chromedp.KeyEvent(" "))
	page.Until(byID("sneak") + ".ariaPressed === 'true'")
	focus("document.querySelector('summary')")
	page.Do(chromedp.KeyEvent("\r"))
	page.Until(byID("network") + ".open")

	focus(byID("latency"))
	key(page, input.DispatchKeyEventTypeKeyDown, "ArrowRight")
	key(page, input.DispatchKeyEventTypeKeyDown, "KeyS")
	page.Until("controls.walking")
	assert.True(t, browsertest.Eval[bool](page, "controls.heading === Math.PI / 2"), "the slider's arrow does not walk")
	key(page, input.DispatchKeyEventTypeKeyUp, "KeyS")
	key(page, input.DispatchKeyEventTypeKeyUp, "ArrowRight")
}

// showWhatTheClientReports alters the scenes. Package play tests that the client reports a death and what is worn.
func showWhatTheClientReports(page *browsertest.Page) {
	browsertest.Eval[int](page, `{
		const parse = JSON.parse;
		let fell = true;
		JSON.parse = (text) => {
			const scene = parse(text);
			if (!scene.hero) return scene;
			[scene.hero.bag, scene.fell, fell] = ["rare staff", fell, false];
			return scene;
		};
	}; 0`)
	page.Until(byID("lines") + ".lastChild.textContent.startsWith('You died') && " + byID("bag") + ".textContent === 'rare staff'")
}

func leaveAndComeBack(t *testing.T, page *browsertest.Page, zone *clitest.Process) {
	says := func(text string) string {
		return fmt.Sprintf("%[1]s?.checkVisibility() && %[1]s.textContent.startsWith(%[2]q)", byID("notice"), text)
	}
	joinAgain := func() {
		t.Helper()
		page.Until(says("Your hero left the zone"))
		assert.Equal(t, chineseName, browsertest.Eval[string](page, byID("name")+".value"))
		page.Do(chromedp.KeyEvent("\r"))
		page.Until("!" + byID("hud") + ".hidden")
	}
	page.Do(chromedp.Reload())
	joinAgain()

	// Going Back loads the page anew, or shows it as it was left if the browser has kept it.
	page.Go("http://" + zone.Address() + "/")
	browsertest.Eval[int](page, "history.back(); 0")
	joinAgain()
	browsertest.Eval[bool](page, "dispatchEvent(new PageTransitionEvent('pagehide', { persisted: true }))")
	joinAgain()
	assert.Empty(t, page.Problems())

	zone.Interrupt()
	page.Until(says("The zone has closed.") + " || " + says("The connection to the zone was lost."))
	assert.NoError(t, zone.Wait())
	page.Do(chromedp.KeyEvent("\r"))
	page.Until(says("The zone does not answer."))
}
