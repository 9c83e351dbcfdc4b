package browsertest

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Firefox runs scripts in that browser. Go has no well-kept driver for it, so they are JavaScript, for Puppeteer.
type Firefox struct {
	tb                    testing.TB
	node, runner, browser string
}

// FindFirefox looks for Firefox, in $FIREFOX and on the PATH, and for the driver that .ci/browser installs. Without
// either the test is skipped, or fails if $CI is "true".
func FindFirefox(tb testing.TB) Firefox {
	tb.Helper()
	browser := find(tb, "install firefox-esr, or name a Firefox in $FIREFOX", os.Getenv("FIREFOX"), "firefox-esr", "firefox")
	node := find(tb, "install Node.js", "node")
	module, err := exec.Command("go", "env", "GOMOD").Output()
	require.NoError(tb, err)
	tools := filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), ".ci", "js")
	if _, err := os.Stat(filepath.Join(tools, "node_modules", "puppeteer-core")); err != nil {
		skipUnlessCI(tb, "install Firefox's driver with npm ci in .ci/js")
	}
	return Firefox{tb, node, filepath.Join(tools, "firefox.js"), browser}
}

// Script is a run of a JavaScript module, whose default export gets a Puppeteer page.
type Script struct {
	tb             testing.TB
	ended          chan struct{}
	err            error
	output, errors bytes.Buffer
}

// Start opens a URL, and runs a script there until that returns or the test ends.
func (f Firefox) Start(script, url string) *Script {
	f.tb.Helper()
	s := &Script{tb: f.tb, ended: make(chan struct{})}
	command := exec.CommandContext(f.tb.Context(), f.node, f.runner, f.browser, f.tb.TempDir(), script, url)
	command.Stdout, command.Stderr = &s.output, &s.errors
	// Puppeteer ends the browser at an interrupt, which it could not do if it were killed.
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.WaitDelay = patience
	require.NoError(f.tb, command.Start())
	go func() {
		s.err = command.Wait()
		close(s.ended)
	}()
	f.tb.Cleanup(func() { <-s.ended })
	return s
}

// HasEnded reports whether the script has returned. It fails the test if the script has thrown.
func (s *Script) HasEnded() bool {
	s.tb.Helper()
	select {
	case <-s.ended:
		require.NoError(s.tb, s.err, s.errors.String())
		return true
	default:
		return false
	}
}

// Result returns, as JSON, what a script that has ended returned. It fails the test if the page logged or threw an error.
func (s *Script) Result() string {
	s.tb.Helper()
	require.True(s.tb, s.HasEnded())
	var report struct {
		Result   json.RawMessage
		Problems []string
	}
	require.NoError(s.tb, json.Unmarshal(s.output.Bytes(), &report))
	require.Empty(s.tb, report.Problems)
	return string(report.Result)
}
