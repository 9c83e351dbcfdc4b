// Package message holds what a predicting client sends. The server trusts none of it.
package message

import (
	"time"

	"github.com/cellcast/cellcast/wire"
)

// MaxLead is the most time that a client can gain on the server, over any span, by lying about its clock.
const MaxLead = 250 * time.Millisecond

// MaxNested is the most keys that are sent with a request's own.
const MaxNested = 15

// Header describes a chain of consecutive keys, of which the first is the request's.
type Header struct {
	// Session names one unbroken period of one player's ownership of the actor.
	Session uint32
	// Action is the hash of the action's name.
	Action uint32
	// Base is the key that the request depends on, or zero. Oldest is the first key that was still pending.
	Key, Base, Oldest uint16
	// At is the client's clock, in units of prediction.Resolution.
	At          int64             `net:"min=0,max=1099511627776"`
	Nested      [MaxNested]Nested `net:"count=NestedCount"`
	NestedCount uint8
}

// Nested is a key that was made inside another's window.
type Nested struct {
	Action uint32
	// Parent is that window's index in the chain, where zero is the request's own.
	Parent uint8 `net:"min=0,max=15"`
}

// Request asks the server to run an action.
type Request[T any] struct {
	Header    Header
	Arguments T
}

// Reading tells the server the time of a client's clock that no predictor drives.
type Reading struct {
	Session uint32
	At      int64 `net:"min=0,max=1099511627776"`
}

// BatchSize is the number of moves in a [Batch].
const BatchSize = 8

// Batch is consecutive moves, oldest first. Its size is fixed so that it costs no allocation.
type Batch[Input any] struct {
	// Epoch names one possession, and Heard the latest correction that the client has adopted.
	Epoch uint16
	Heard uint8
	// Last is the number of the last move, and End the client's clock after it, in units of prediction.Resolution.
	Last, End int64 `net:"min=0,max=1099511627776"`
	// Checksum is the [Excerpt] of that of the state after that move.
	Checksum uint16
	Moves    [BatchSize]Move[Input]
}

// Excerpt returns the bits of a state's checksum that are sent with a move. They differ from move to move, so that two
// states which agree in some of the bits are soon told apart.
func Excerpt(checksum uint32, move int64) uint16 { return uint16(checksum >> (uint64(move) % 17)) }

// Move is an input held for a time. A length of zero marks an unused entry.
type Move[Input any] struct {
	Length uint16 `net:"min=0,max=1250"`
	Input  Input
}

// MaxNamed is the most bases for which a move says which updates the client had.
const MaxNamed = 2

// MaxSampleGap is the most ticks that such an update can lie from the move's view time.
const MaxSampleGap = 63

// BasedBatch takes the place of a [Batch] in a model with bases.
type BasedBatch[Input any] struct {
	Batch Batch[Input]
	// At is the view time of the last move, in units of prediction.Resolution.
	At int64
	// Named holds the ids of the bases that the sights speak of, or zeros.
	Named  [MaxNamed]wire.NetID
	Sights [BatchSize]Sight
}

// Sight says how the client saw the bases in one move.
type Sight struct {
	// Earlier is how long before the batch's At the move's view time is.
	Earlier int32
	// The client blended each named base between the updates this many ticks before and after the tick of that time.
	// An Ahead of zero means that it had no later update.
	Back, Ahead [MaxNamed]uint8 `net:"min=0,max=63"`
}

// Verb is what an [Order] asks of an ability.
type Verb uint8

// The verbs. Expire continues an ability whose wait has run out.
const (
	Activate Verb = iota
	Continue
	Expire
	Cancel
)

// Order is the arguments of an ability's action.
type Order[T any] struct {
	Verb Verb `net:"min=0,max=3"`
	// Stage is the one that is to run.
	Stage uint16
	Data  T
}

// FirstAbilityReason is the number of the first of package ability's reasons for a rejection.
const FirstAbilityReason = 16

// AbilityReason describes one of them, in the order that they are declared, and returns nothing for any other number.
func AbilityReason(reason uint8) string {
	texts := [...]string{
		"the ability is not granted", "the ability's policy forbids it", "the ability is blocked by a tag",
		"the ability's cost cannot be paid", "the ability is cooling down", "the ability is already running",
		"the ability is not running", "the ability's wait has not ended", "the actor has too many effects or abilities",
	}
	if at := int(reason) - FirstAbilityReason; at >= 0 && at < len(texts) {
		return texts[at]
	}
	return ""
}
