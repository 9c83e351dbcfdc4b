package client

import (
	"fmt"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/internal/layout"
	"github.com/cellcast/cellcast/internal/link"
	"github.com/cellcast/cellcast/internal/protocol"
	"github.com/cellcast/cellcast/internal/schema"
	"github.com/cellcast/cellcast/wire"
)

// Request says what a call from the server is about.
type Request struct {
	// Target is the actor or subobject, with every change made up to the tick of the call. For a call to a player
	// it is the controller, and for a channel's message the zero entity.
	Target ecs.Entity
	// Player is the local player who owns Target or was sent the message, or nil.
	Player *Player
}

// callSlot is a *typedCall of the call's argument type, made when the game first uses the call.
type callSlot interface {
	run(r Request, arguments []byte) (valid bool)
}

type typedCall[T any] struct {
	codec *layout.Codec
	// scratch keeps a caller's arguments from escaping to the heap.
	scratch  T
	handlers hooks.List[func(Request, T)]
}

func callOf[T any](c *Client, h schema.Handle) (int, *typedCall[T]) {
	index := c.schema.CallIndex(h)
	if c.calls[index] == nil {
		layout.MustDescribe[T](h.Call().Layout)
		c.calls[index] = &typedCall[T]{codec: layout.NewCodec(h.Call().Layout, c.identify, c.mirror.Resolve)}
	}
	return index, c.calls[index].(*typedCall[T])
}

func (c *Client) identify(reference layout.Address) wire.NetID {
	return c.ID(*layout.At[ecs.Entity](reference))
}

func (t *typedCall[T]) run(r Request, encoded []byte) bool {
	arguments, valid := layout.DecodeInto(t.codec, encoded, &t.scratch)
	for handler := range t.handlers.All {
		if valid {
			handler(r, arguments)
		}
	}
	return valid
}

// Handle adds a handler for a client call. It panics if the call is not in the schema.
func Handle[T any](c *Client, call rep.ClientRPC[T], handler func(Request, T)) (remove func()) {
	_, typed := callOf[T](c, schema.Handle(call))
	return typed.handlers.Add(handler)
}

// HandleMulticast adds a handler for a multicast. It panics if the multicast is not in the schema.
func HandleMulticast[T any](c *Client, call rep.Multicast[T], handler func(Request, T)) (remove func()) {
	_, typed := callOf[T](c, schema.Handle(call))
	return typed.handlers.Add(handler)
}

// OnMessage adds a handler for a channel's messages. It panics if the channel is not in the schema.
func OnMessage[T any](c *Client, channel rep.Channel[T], handler func(Request, T)) (remove func()) {
	_, typed := callOf[T](c, schema.Handle(channel))
	return typed.handlers.Add(handler)
}

// Call makes a server call on the first player's controller. See [CallOn].
func Call[T any](c *Client, call rep.ServerRPC[T], arguments T) error {
	return CallOn(c, call, c.Player().Controller(), arguments)
}

// CallOn makes a server call on an actor or a subobject that a local player owns. It copies the arguments.
// If it returns an error, which is one of package rep's or [wire.ErrOverflow], nothing is sent.
func CallOn[T any](c *Client, call rep.ServerRPC[T], target ecs.Entity, arguments T) error {
	h := schema.Handle(call)
	switch o := c.mirror.ByEntity(target); {
	case !c.Player().canSend():
		return callError(h, rep.ErrNotPlaying)
	case o == nil:
		return callError(h, rep.ErrNoTarget)
	case !isOwned(o):
		return callError(h, rep.ErrNotOwned)
	default:
		return sendCall(c, h, o.ID, 0, arguments)
	}
}

// SendMessage sends a message from a player on a channel. Its errors are those of [CallOn].
func SendMessage[T any](p *Player, channel rep.Channel[T], message T) error {
	if !p.canSend() {
		return callError(schema.Handle(channel), rep.ErrNotPlaying)
	}
	return sendCall(p.client, schema.Handle(channel), 0, p.seat, message)
}

func callError(h schema.Handle, err error) error {
	return fmt.Errorf("call %q: %w", h.Call().Name, err)
}

func sendCall[T any](c *Client, h schema.Handle, target wire.NetID, seat int, arguments T) error {
	index, typed := callOf[T](c, h)
	encoded, err := layout.EncodeFrom(typed.codec, arguments, &typed.scratch)
	if err != nil {
		return callError(h, fmt.Errorf("%w: %w", rep.ErrBadValue, err))
	}
	if len(encoded) > link.MaxPayload {
		return callError(h, rep.ErrTooLarge)
	}
	w := protocol.Call.Start(&c.writer)
	w.WriteUint(uint64(index))
	protocol.WriteAddressee(w, h.Call().Kind == schema.Channel, target, seat)
	w.WriteBytes(encoded)
	if h.Call().Unreliable {
		c.conn.link.SendUnreliable(w.Bytes())
	} else if c.sendMessage(c.conn); c.conn.link.Overflowed() {
		return callError(h, wire.ErrOverflow)
	}
	return nil
}

func (c *Client) handleCall(conn *conn, r *wire.BitReader, unreliable bool) bool {
	calls := c.schema.Calls()
	index := int(r.ReadUint(schema.MaxItems))
	if index >= len(calls) || calls[index].Kind == schema.ServerCall || calls[index].Unreliable != unreliable {
		return false
	}
	isChannel := calls[index].Kind == schema.Channel
	target, seat := protocol.ReadAddressee(r, isChannel)
	var state record
	if unreliable && !isChannel && r.ReadBool() {
		state = readRecord(conn, r)
	}
	arguments := r.ReadBytes(link.MaxPayload)
	if !protocol.Whole(r) {
		return false
	}
	if unreliable && !c.Player().Joined() {
		// It has overtaken the player's controller, which nothing may come before.
		c.stats.DroppedCalls++
		return true
	}
	if state.tick != 0 && !c.apply(state) {
		c.hangUp(conn, wire.ErrProtocol, "malformed state")
		return true
	}

	c.settlePlayers()
	request, deliverable := Request{Player: c.players[seat]}, false
	if isChannel {
		deliverable = request.Player != nil && request.Player.Joined()
	} else {
		request.Target = c.mirror.Entity(target)
		request.Player, deliverable = c.OwningPlayer(request.Target), !request.Target.IsZero()
		if o := c.mirror.ByID(target); deliverable && unreliable {
			isOfEarlierOpening := o.Actor.Frozen || c.packet.Tick < o.Actor.OpenedAt
			isAheadOfPlayer := calls[index].Kind == schema.ClientCall && request.Player == nil
			deliverable = !isOfEarlierOpening && !isAheadOfPlayer
		}
	}
	if !deliverable || c.calls[index] != nil && !c.calls[index].run(request, arguments) {
		c.stats.DroppedCalls++
	}
	return true
}
