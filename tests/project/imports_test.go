package project_test

import (
	"go/parser"
	"go/token"
	"maps"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const arche, ark = "github.com/mlange-42/arche", "github.com/mlange-42/ark"

// rows is the layout of docs/architecture.md. A package is in the row of the longest path that it is under.
var rows = [][]string{
	{"internal/bitset", "internal/hooks", "internal/intmap", "internal/vector", "internal/workers", "internal/journey", "internal/loopback"},
	{"wire"},
	{"wire/bunch", "wire/udp", "wire/simnet", "wire/web"},
	{"internal/codec", "repgraph"},
	{"ecs"},
	{"systems/server", "systems/client", "systems/internal"},
	{"systems/simtest", "systems/gameloop"},
	{"prediction"},
	{"systems/match", "systems/inspect", "systems/cluster", "systems/save", "systems/replay", "systems/internal/snapshot"},
	slices.Concat([]string{"bench", "clients", "cmd", "examples", "tests"}, testSupport),
}

// testSupport is the packages that only tests import.
var testSupport = []string{
	"bench/workload", "internal/browsertest", "internal/testrun", "wire/web/internal/walkers", "prediction/internal/scenario",
}

// extensions is the packages that use only what any game can use.
var extensions = []string{"prediction", "systems/gameloop", "systems/match", "systems/inspect", "systems/cluster", "systems/save"}

var unsafeFiles = []string{
	"ecs/arche.go",
	"ecs/ark.go",
	"ecs/column/arche_internals.go",
	"ecs/column/arche_table.go",
	"ecs/column/ark_internals.go",
	"ecs/column/column.go",
	"ecs/internal/private/private.go",
	"ecs/world.go",
	"internal/codec/layout/memory.go",
	"internal/vector/vector.go",
	"internal/vector/vector_amd64.go",
	"internal/vector/vector_portable.go",
	"systems/internal/archive/image.go",
	"wire/udp/syscalls_linux.go",
}

// edge is one import. The module's own packages are named by their folders.
type edge struct {
	file, from, to string
	own            bool
}

// edges returns the imports of every file but the tests, whatever its build constraints.
func edges(t *testing.T) (all []edge) {
	t.Helper()
	for _, name := range files(t, ".go") {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, read(t, name), parser.ImportsOnly)
		require.NoError(t, err)
		for _, spec := range file.Imports {
			to, err := strconv.Unquote(spec.Path.Value)
			require.NoError(t, err)
			to, own := strings.CutPrefix(to, module+"/")
			all = append(all, edge{name, path.Dir(name), to, own})
		}
	}
	return all
}

func rowOf(t *testing.T, pkg string) (row int) {
	t.Helper()
	longest := ""
	for number, folders := range rows {
		for _, folder := range folders {
			if under(pkg, folder) && len(folder) > len(longest) {
				row, longest = number, folder
			}
		}
	}
	require.NotEmpty(t, longest, "%s is in no row of the layout", pkg)
	return row
}

func TestImportsNeverGoDownTheLayout(t *testing.T) {
	for _, e := range edges(t) {
		if row := rowOf(t, e.from); e.own {
			assert.LessOrEqual(t, rowOf(t, e.to), row, "%s imports %s, which is below it", e.file, e.to)
		}
	}
}

func TestForbiddenImports(t *testing.T) {
	rules := map[string]func(edge) bool{
		"only the binding imports an ECS": func(e edge) bool {
			return under(e.to, arche, ark) && !under(e.from, "ecs", "examples")
		},
		"the two ends do not import each other": func(e edge) bool {
			return under(e.from, "systems/server") && under(e.to, "systems/client") ||
				under(e.from, "systems/client") && under(e.to, "systems/server")
		},
		"an extension has no private door": func(e edge) bool {
			return under(e.from, extensions...) && e.own && under(e.to, "internal", "ecs/column") && !under(e.to, "internal/hooks", "internal/loopback")
		},
		"test support is for tests": func(e edge) bool {
			return e.own && under(e.to, testSupport...) && !under(e.from, "bench", "clients", "tests")
		},
	}
	for _, e := range edges(t) {
		for _, rule := range slices.Sorted(maps.Keys(rules)) {
			assert.False(t, !under(e.from, testSupport...) && rules[rule](e), "%s imports %s, but %s", e.file, e.to, rule)
		}
	}
}

func TestUnsafeIsConfined(t *testing.T) {
	var users []string
	for _, e := range edges(t) {
		assert.NotEqual(t, "C", e.to, "%s uses cgo", e.file)
		if e.to == "unsafe" {
			users = append(users, e.file)
		}
	}
	assert.ElementsMatch(t, unsafeFiles, users)
}

func TestWhatAGameLinks(t *testing.T) {
	heavy := []string{"github.com/quic-go", "github.com/coder/websocket", "github.com/nats-io", "github.com/prometheus"}
	for _, c := range []struct{ imports, lacks []string }{
		{[]string{"repgraph", "wire", "wire/bunch", "wire/udp", "wire/simnet", "wire/web"}, []string{arche, ark}},
		{[]string{"ecs/rep", "systems/server", "systems/client", "wire/udp", "wire/simnet"}, heavy},
		{[]string{"prediction/movement", "prediction/ability", "prediction/timeline", "systems/match", "systems/inspect"}, heavy},
		{[]string{"systems/server"}, []string{module + "/systems/client"}},
		{[]string{"systems/client"}, []string{module + "/systems/server"}},
	} {
		list := exec.Command("go", "list", "-deps")
		for _, pkg := range c.imports {
			list.Args = append(list.Args, module+"/"+pkg)
		}
		var complaints strings.Builder
		list.Stderr = &complaints
		output, err := list.Output()
		require.NoError(t, err, complaints.String())
		linked := strings.Fields(string(output))
		require.Contains(t, linked, module+"/wire")
		for _, pkg := range linked {
			assert.False(t, under(pkg, c.lacks...), "a game that imports %v links %s", c.imports, pkg)
		}
	}
}
