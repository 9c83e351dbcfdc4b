package prediction

import (
	"math"

	"github.com/cellcast/cellcast/prediction/internal/message"
)

const (
	// maxPending is the most keys of one actor that may await the server's answer.
	maxPending = 256
	// maxNested is the most keys that may be made inside one outermost window.
	maxNested = message.MaxNested
)

// Key names one prediction on one actor. Keys count up and wrap, skipping zero, which means that nothing was predicted.
type Key uint16

const keyCount = math.MaxUint16

// plus returns the key that is a number of steps on, or back.
func (k Key) plus(steps int) Key { return Key((int(k)-1+steps+keyCount)%keyCount + 1) }

// since returns how many steps lead from another key to k.
func (k Key) since(earlier Key) int { return (int(k) - int(earlier) + keyCount) % keyCount }

// follows reports whether k is one of the keys that can be pending once done has ended.
func (k Key) follows(done Key) bool {
	steps := k.since(done)
	return k != 0 && steps >= 1 && steps <= maxPending
}
