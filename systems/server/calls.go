package server

import (
	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/internal/layout"
	"github.com/cellcast/cellcast/internal/rpc"
	"github.com/cellcast/cellcast/internal/schema"
	"github.com/cellcast/cellcast/internal/store"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/wire"
)

type calls struct {
	table *rpc.Table[Request]
	// caller is the connection whose arguments are being decoded.
	caller       *conn
	voiceFilters hooks.List[func(Hearing) bool]
	outgoing
}

// Call makes a client call on a player's controller. See [CallOn].
func Call[T any](p *Player, call rep.ClientRPC[T], arguments T) error {
	if p.state != inPlay {
		return rpc.Error(schema.Handle(call), rep.ErrNotPlaying)
	}
	return CallOn(p.server, call, p.controller, arguments)
}

// CallOn makes a client call on an actor or a subobject, which runs on the client that owns it now. It copies the
// arguments. If it returns an error, which is one of package rep's or [wire.ErrOverflow], nothing is sent.
func CallOn[T any](s *Server, call rep.ClientRPC[T], target ecs.Entity, arguments T) error {
	h, index, p := schema.Handle(call), s.track(target), s.OwningPlayer(target)
	switch actor := s.track(s.actorOf(target)); {
	case index == 0 || !s.graph.Exists(actor):
		return rpc.Error(h, rep.ErrNoTarget)
	case p == nil:
		return rpc.Error(h, rep.ErrNotOwned)
	case p.state != inPlay || !s.graph.HasMapOf(p.conn.index, actor):
		return rpc.Error(h, rep.ErrNotPlaying)
	}
	queued, err := encodeCall(s, h, index, arguments)
	if err == nil {
		s.enqueue(queued, p, index)
	}
	return err
}

// CallGroup makes a client call on the controller of each player in a group, or with [repgraph.Everyone] of all.
// The arguments are encoded once. Its errors are those of [CallOn].
func CallGroup[T any](s *Server, call rep.ClientRPC[T], group repgraph.Group, arguments T) error {
	queued, err := encodeCall(s, schema.Handle(call), 0, arguments)
	for _, p := range s.players {
		if index := s.store.Find(p.controller); err == nil && p.InGroup(group) && index != 0 {
			s.enqueue(queued, p, index)
		}
	}
	return err
}

// Multicast makes a call on an actor or a subobject, which runs on each client that has it in this tick, and at once
// on the server's own handlers. The arguments are encoded once. Its errors are those of [CallOn].
func Multicast[T any](s *Server, call rep.Multicast[T], target ecs.Entity, arguments T) error {
	h, index := schema.Handle(call), s.track(target)
	if index == 0 || s.actor(s.actorOf(target)) == nil {
		return rpc.Error(h, rep.ErrNoTarget)
	}
	queued, err := encodeCall(s, h, index, arguments)
	if err != nil {
		return err
	}
	s.enqueue(queued, nil, index)
	rpc.Of[T](s.table, h).Deliver(Request{Target: target}, arguments)
	return nil
}

// SendMessage sends a message to a player on a channel. Its errors are those of [CallOn].
func SendMessage[T any](p *Player, channel rep.Channel[T], message T) error {
	if p.state != inPlay {
		return rpc.Error(schema.Handle(channel), rep.ErrNotPlaying)
	}
	queued, err := encodeCall(p.server, schema.Handle(channel), 0, message)
	if err == nil {
		p.server.enqueue(queued, p, 0)
	}
	return err
}

func encodeCall[T any](s *Server, h schema.Handle, target store.Index, arguments T) (queuedCall, error) {
	entry, firstReference := rpc.Of[T](s.table, h), len(s.references)
	encoded, err := entry.Encode(arguments)
	switch {
	case err != nil:
	case s.store.IsOversize(s.store.ActorOf(target)):
		err = rep.ErrTooLarge
	case len(s.arguments)+len(encoded) > maxQueuedArguments || len(s.queue) >= maxQueuedCalls:
		err = wire.ErrOverflow
	}
	if err != nil {
		s.references = s.references[:firstReference]
		return queuedCall{}, rpc.Error(h, err)
	}
	s.arguments = append(s.arguments, encoded...)
	return queuedCall{
		call:       entry.Index,
		arguments:  extent{len(s.arguments) - len(encoded), len(s.arguments)},
		references: extent{firstReference, len(s.references)},
	}, nil
}

func (s *Server) identifyArgument(reference layout.Address) wire.NetID {
	index := s.track(*layout.At[ecs.Entity](reference))
	if index != 0 {
		s.references = append(s.references, index)
	}
	return s.store.ID(index)
}
