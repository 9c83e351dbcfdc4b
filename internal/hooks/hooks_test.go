package hooks_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/internal/hooks"
)

func TestAddingAndRemovingWhileRunning(t *testing.T) {
	var list hooks.List[func(*string)]
	saying := func(word string) func(*string) { return func(heard *string) { *heard += word } }
	var removeSelf, removeLater func()
	list.Add(saying("a"))
	removeSelf = list.Add(func(heard *string) {
		*heard += "b"
		removeSelf()
		removeLater()
		list.Add(saying("e"))
	})
	removeLater = list.Add(saying("c"))
	list.Add(saying("d"))

	var first, second string
	hooks.Run(&list, &first)
	removeLater()
	hooks.Run(&list, &second)
	require.Equal(t, []string{"abd", "ade"}, []string{first, second})
	require.Equal(t, 3, list.Len())
}
