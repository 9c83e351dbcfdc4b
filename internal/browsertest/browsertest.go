// Package browsertest drives headless Chromium and Firefox. Only tests import it.
package browsertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// patience is how long a step may take. It is generous, since it only ends a test that would fail anyway.
const patience = 60 * time.Second

// Page is a tab. Its methods fail the test on an error.
type Page struct {
	tb  testing.TB
	ctx context.Context

	mu       sync.Mutex
	problems []string
}

// Open starts Chromium with one blank tab, until the test ends. The browser is $CHROMIUM, or is found on the PATH.
// Without one the test is skipped, or fails if $CI is "true".
func Open(tb testing.TB) *Page {
	tb.Helper()
	browser := find(tb, "install chromium, or name one in $CHROMIUM", os.Getenv("CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(browser), chromedp.WindowSize(1440, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		// A test's pages are all on loopback, and the browser's own services stay unreached.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"),
		// Chromium does not start as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	allocator, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	tb.Cleanup(stopBrowser)
	return newPage(allocator, tb)
}

// find returns the path of the first of some programs that is installed.
func find(tb testing.TB, advice string, names ...string) string {
	tb.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	skipUnlessCI(tb, advice)
	return ""
}

func skipUnlessCI(tb testing.TB, advice string) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatal("to run this test, " + advice)
	}
	tb.Skip("to run this test, " + advice)
}

// Tab opens another tab of the same browser, for a subtest.
func (p *Page) Tab(tb testing.TB) *Page {
	tb.Helper()
	return newPage(p.ctx, tb)
}

func newPage(parent context.Context, tb testing.TB) *Page {
	tb.Helper()
	ctx, closeTab := chromedp.NewContext(parent)
	tb.Cleanup(closeTab)
	require.NoError(tb, chromedp.Do(ctx), "starting the browser")
	p := &Page{tb: tb, ctx: ctx}
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || message.Type == chromedp.ConsoleError) {
				p.mu.Lock()
				p.problems = append(p.problems, fmt.Sprint(message))
				p.mu.Unlock()
			}
		}
	}()
	return p
}

// Problems returns the errors that the page has logged or thrown.
func (p *Page) Problems() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return append([]string(nil), p.problems...)
}

// Run runs one of chromedp's actions.
func Run[T any](p *Page, action chromedp.Action[T]) T {
	p.tb.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(p.tb, err, "the page's errors: %q", p.Problems())
	return result
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives.
func Eval[T any](p *Page, expression string) T {
	p.tb.Helper()
	return Run(p, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Do runs chromedp's actions in order.
func (p *Page) Do(steps ...chromedp.Action[chromedp.Void]) {
	p.tb.Helper()
	Run(p, chromedp.Steps(steps...))
}

// Go loads a URL.
func (p *Page) Go(url string) {
	p.tb.Helper()
	p.Do(chromedp.Navigate(url))
}

// Until waits for a JavaScript expression to be truthy.
func (p *Page) Until(expression string) {
	p.tb.Helper()
	for deadline := time.Now().Add(patience); !Eval[bool](p, "Boolean("+expression+")"); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.tb.Fatalf("never true: %s\nthe page's errors: %q\nits text: %.2000s",
				expression, p.Problems(), Eval[string](p, "document.body.innerText"))
		}
	}
}

// BuildWasm builds a main package for browsers. It returns a temporary folder that holds main.wasm and wasm_exec.js.
func BuildWasm(tb testing.TB, pkg string) string {
	tb.Helper()
	dir := tb.TempDir()
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", filepath.Join(dir, "main.wasm"), pkg)
	build.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm", "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	require.NoError(tb, err, "%s", output)
	root, err := exec.Command("go", "env", "GOROOT").Output()
	require.NoError(tb, err)
	loader, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "lib", "wasm", "wasm_exec.js"))
	require.NoError(tb, err)
	require.NoError(tb, os.WriteFile(filepath.Join(dir, "wasm_exec.js"), loader, 0o644))
	return dir
}
