//go:build !ark

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cellcast/cellcast/examples/internal/mmo/game"
	"github.com/cellcast/cellcast/internal/browsertest"
)

// playInFirefox has a player on UDP watch the script walk, and talk with it.
func playInFirefox(t *testing.T, address string) {
	firefox := browsertest.FindFirefox(t)
	w := newWitness(t, address, "Eve")
	script := firefox.Start("testdata/firefox.mjs", "http://"+address+"/play/")
	until := func(condition func() bool) {
		t.Helper()
		w.until(func() bool { return script.HasEnded() || condition() })
	}

	until(func() bool { return !w.find("Fox").IsZero() })
	hero := w.find("Fox")
	from := game.Where(w.World(), hero)
	until(func() bool { return game.Where(w.World(), hero).X > from.X+2 })
	w.Say("Stop")
	until(func() bool { return len(w.heard) == 2 })
	w.Say("Bye")
	w.until(script.HasEnded)

	assert.Equal(t, []string{"Eve: Stop", "Fox: I walked, 你好", "Eve: Bye"}, w.heard)
	assert.JSONEq(t, `{"name": ["Fox"], "lines": ["Eve", "Stop", "Fox", "I walked, 你好", "Eve", "Bye"]}`, script.Result())
}
