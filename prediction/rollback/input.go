package rollback

import (
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/systems/client"
)

const (
	// minSendGap keeps a high frame rate from sending more batches than are of use.
	minSendGap = 12 * time.Millisecond
	// queryDelay is how many ticks an update may lag before the client asks whether there is one.
	queryDelay = 2
)

// SetInput sets the input of a local player's pawn, from the next [Client.Advance] until it is set again. A tick takes
// the input of its last frame, except that a bool is true if it was in any of its frames. So a press is not
// lost however short it is.
//
// SetInput returns [prediction.ErrUnavailable] if no local player drives the pawn yet, which a game may ignore.
func (c *Client[State, Input]) SetInput(pawn ecs.Entity, input Input) error {
	b := c.byEntity[pawn]
	if b == nil || !b.isPawn {
		return prediction.ErrUnavailable
	}
	b.input = c.inputs.Round(input)
	return nil
}

// expectedInput returns the best that is known of a body's input for a tick after its confirmed one.
func (c *Client[State, Input]) expectedInput(b *body[State, Input], tick int64) Input {
	switch {
	case b.isPawn:
		return b.input
	case b.hasRelay:
		return b.relay.input(b.confirmedTick, tick)
	default:
		return c.idle
	}
}

// updateInputs puts the relayed inputs into a member's history after its anchor. It returns the tick before the first
// that changes, or the newest if none does.
func (c *Client[State, Input]) updateInputs(b *body[State, Input]) (from int64) {
	from = c.tick
	if b.isPawn && b.wasPawn {
		return from
	}
	// A new pawn's history has its last driver's inputs, which must not be sent as this player's.
	for tick := c.tick; tick > b.anchor; tick-- {
		if input := c.expectedInput(b, tick); input != b.at(tick).input {
			b.at(tick).input, from = input, tick-1
		}
	}
	return from
}

// reviseOpenTick simulates the newest tick again if a pawn's input has changed, so that the change shows in this frame.
func (c *Client[State, Input]) reviseOpenTick() {
	hasChanged := false
	for _, b := range c.pawns {
		open := b.at(c.tick)
		input := c.buttons.keepPressed(b.input, open.input)
		hasChanged = hasChanged || input != open.input
		open.input = input
	}
	if hasChanged && c.tick > c.first {
		c.noteDrawn()
		c.replay(c.tick - 1)
		c.easeFromDrawn()
	}
}

// send sends each pawn's inputs for the closed ticks that are new or may still be in time.
func (c *Client[State, Input]) send() {
	last, gap := c.tick-1, c.clock.local-c.sentAt
	if len(c.pawns) == 0 || last <= c.first || gap < minSendGap {
		return
	}
	repeated := int64(math.Ceil(c.clock.ticks(c.clock.buffer()))) + 1
	first := max(min(c.sentTick, last)-repeated, c.oldest()) + 1
	c.clock.noteSend(gap)
	c.sentAt, c.sentTick = c.clock.local, last
	for _, b := range c.pawns {
		message := batch[Input]{Last: uint16(last), Stamp: c.clock.stamp()}
		for tick, hasRoom := last, true; tick >= first && hasRoom; tick-- {
			hasRoom = message.prepend(b.at(tick).input)
		}
		c.addQueries(&message)
		// A batch that is refused is as good as lost, and the next repeats its inputs.
		_ = client.CallOn(c.client, c.model.inputs, b.entity, message)
	}
}

// addQueries asks about the members that should have had an update by now. A body at rest gets none, so a client that has
// wrongly predicted a push would otherwise never learn of it: silence can also mean loss, a budget or an update rate.
func (c *Client[State, Input]) addQueries(message *batch[Input]) {
	due := max(c.heard-queryDelay, c.oldest())
	for _, b := range c.members {
		if message.QueryCount < maxQueries && b.anchor < due && c.heard >= b.nextQuery && b.at(due).state != b.confirmed {
			message.Queries[message.QueryCount] = b.entity
			message.QueryCount++
			b.nextQuery = c.tick
		}
	}
}

// buttons finds the bools of an input.
type buttons[Input any] struct {
	latest, earlier Input
	// pairs holds each bool of latest, with the same one of earlier.
	pairs [][2]reflect.Value
}

func (b *buttons[Input]) init() {
	b.find(reflect.ValueOf(&b.latest).Elem(), reflect.ValueOf(&b.earlier).Elem())
}

func (b *buttons[Input]) find(latest, earlier reflect.Value) {
	switch latest.Kind() {
	case reflect.Bool:
		// Unexported fields are sent too, and only this makes them settable.
		b.pairs = append(b.pairs, [2]reflect.Value{reflect.NewAt(latest.Type(), latest.Addr().UnsafePointer()).Elem(), earlier})
	case reflect.Struct:
		for i := range latest.NumField() {
			b.find(latest.Field(i), earlier.Field(i))
		}
	case reflect.Array:
		for i := range latest.Len() {
			b.find(latest.Index(i), earlier.Index(i))
		}
	}
}

// keepPressed returns the latest input, with each bool set that is set in an earlier one.
func (b *buttons[Input]) keepPressed(latest, earlier Input) Input {
	b.latest, b.earlier = latest, earlier
	for _, pair := range b.pairs {
		pair[0].SetBool(pair[0].Bool() || pair[1].Bool())
	}
	return b.latest
}

// differ reports whether a bool is set in only one of two inputs.
func (b *buttons[Input]) differ(latest, earlier Input) bool {
	b.latest, b.earlier = latest, earlier
	return slices.ContainsFunc(b.pairs, func(pair [2]reflect.Value) bool { return pair[0].Bool() != pair[1].Bool() })
}
