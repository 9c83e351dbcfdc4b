//go:build !ark

// Package release_test runs the programs of the last release's README and tutorial, unchanged, against today's library.
// They are kept in testdata, and must never be edited to make this pass.
package release_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/cellcast/cellcast"

// COMPAT-1
func TestTheReleasesProgramsRun(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles two programs")
	}
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	// A module of their own, as a user has, which cannot reach what is internal.
	// Its go.mod is laid over testdata, since a copy in a new folder would miss the build cache each time.
	game, scratch := filepath.Join(root, "tests", "release", "testdata"), t.TempDir()
	modFile, overlayFile := filepath.Join(scratch, "go.mod"), filepath.Join(scratch, "overlay.json")
	overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{filepath.Join(game, "go.mod"): modFile}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(overlayFile, overlay, 0o600))
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(scratch, name), content, 0o600))
	}
	goIn := func(arguments ...string) string {
		command := exec.CommandContext(t.Context(), "go", arguments...)
		command.Dir = game
		command.Env = append(os.Environ(), "GOFLAGS=-mod=mod", "GOWORK=off")
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	goIn("mod", "edit", "-module=game", "-require="+module+"@v0.0.0", "-replace="+module+"="+root, modFile)
	inGame := func(verb string, arguments ...string) string {
		return goIn(append([]string{verb, "-overlay=" + overlayFile, "-modfile=" + modFile}, arguments...)...)
	}

	require.Contains(t, inGame("run", "./hello"), "at 0 0\nat 1 0\nat 2 0\nat 3 0\n")
	require.Contains(t, inGame("run", "./tutorial"), "coins: 3\n")
	inGame("test", "-count=1", "./tutorial")
}
