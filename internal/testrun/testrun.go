// Package testrun holds the bodies of TestMain that several packages share. Only tests import it.
package testrun

import (
	"flag"
	"runtime"
	"runtime/debug"
	"strconv"
	"testing"
)

// Busy runs tests that build many short games. Little outlives a game, so by default the collector would run every few of them.
func Busy(m *testing.M) {
	debug.SetGCPercent(400)
	m.Run()
}

// Waiting runs tests that mostly wait in real time, at least count at once. Go's default is one for each processor,
// which leaves a small machine idle. The -parallel flag still overrides it. It panics outside a test binary.
func Waiting(m *testing.M, count int) {
	flag.Parse()
	isChosen := false
	// A fuzzer takes the flag as its number of processes, which do not wait.
	flag.Visit(func(f *flag.Flag) { isChosen = isChosen || f.Name == "test.parallel" || f.Name == "test.fuzz" })
	if !isChosen {
		if err := flag.Set("test.parallel", strconv.Itoa(max(count, runtime.GOMAXPROCS(0)))); err != nil {
			panic(err)
		}
	}
	m.Run()
}
