package client

import (
	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/layout"
	"github.com/cellcast/cellcast/internal/rpc"
	"github.com/cellcast/cellcast/internal/schema"
	"github.com/cellcast/cellcast/wire"
)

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
		return rpc.Error(h, rep.ErrNotPlaying)
	case o == nil:
		return rpc.Error(h, rep.ErrNoTarget)
	case !isOwned(o):
		return rpc.Error(h, rep.ErrNotOwned)
	default:
		return sendCall(c, h, o.ID, 0, arguments)
	}
}

// SendMessage sends a message from a player on a channel. Its errors are those of [CallOn].
func SendMessage[T any](p *Player, channel rep.Channel[T], message T) error {
	if !p.canSend() {
		return rpc.Error(schema.Handle(channel), rep.ErrNotPlaying)
	}
	return sendCall(p.client, schema.Handle(channel), 0, p.seat, message)
}

func sendCall[T any](c *Client, h schema.Handle, target wire.NetID, seat int, arguments T) error {
	entry := rpc.Of[T](c.calls, h)
	encoded, err := entry.Encode(arguments)
	if err != nil {
		return rpc.Error(h, err)
	}
	w := rpc.Header{Index: entry.Index, Target: target, Seat: seat}.Start(&c.writer, h.Call())
	w.WriteBytes(encoded)
	if h.Call().Unreliable {
		c.conn.link.SendUnreliable(w.Bytes())
	} else if c.sendMessage(c.conn); c.conn.link.Overflowed() {
		return rpc.Error(h, wire.ErrOverflow)
	}
	return nil
}

func (c *Client) identify(reference layout.Address) wire.NetID {
	return c.ID(*layout.At[ecs.Entity](reference))
}
