package limits_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The pages name a test for each limit and each protection, so that none is left unchecked by a rename.
func TestThePagesNameRealTests(t *testing.T) {
	repository, declared := os.DirFS("../.."), map[string]bool{}
	declaration, mention := regexp.MustCompile(`(?m)^func (\w+)\(`), regexp.MustCompile(`\b(?:Test|Fuzz|Benchmark)[A-Z]\w+`)
	require.NoError(t, fs.WalkDir(repository, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(repository, path)
		for _, match := range declaration.FindAllSubmatch(source, -1) {
			declared[string(match[1])] = true
		}
		return err
	}))
	for _, page := range []string{"limits", "security", "testing"} {
		content, err := fs.ReadFile(repository, "docs/"+page+".md")
		require.NoError(t, err)
		names := mention.FindAllString(string(content), -1)
		require.NotEmpty(t, names)
		for _, name := range names {
			require.True(t, declared[name], "docs/%s.md names %s, which does not exist", page, name)
		}
	}
}
