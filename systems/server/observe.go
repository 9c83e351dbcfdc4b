package server

import (
	"sync"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/wire"
)

// ActorInfo is an actor as the graph had it at the last Send.
type ActorInfo struct {
	Entity ecs.Entity
	ID     wire.NetID
	X, Y   float64
	// CellSize is the side of the grid cells that hold it, for drawing them, or zero if it is in none.
	CullDistance, CellSize float64
	Class                  repgraph.ClassID
	HasPosition, Dormant   bool
}

// Actors yields the actors as of the last Send. Range over it.
func (s *Server) Actors(yield func(ActorInfo) bool) {
	for index := range s.store.All {
		if s.store.IsSubobject(index) || s.store.IsNewborn(index) {
			continue
		}
		position, placed := s.graph.Position(index)
		info := ActorInfo{
			Entity: s.store.Entity(index), ID: s.store.ID(index), X: position.X, Y: position.Y, HasPosition: placed,
			Class: s.paces[index].class, Dormant: s.store.IsDormant(index),
		}
		if info.CullDistance, info.CellSize = s.graph.Reach(index); !yield(info) {
			return
		}
	}
}

// Trace keeps, until it is stopped, when each actor was last sent to the player, for [Player.Explain].
func (p *Player) Trace() (stop func()) {
	p.conn.view.Watch()
	return sync.OnceFunc(p.conn.view.Unwatch)
}

// Usage is the bytes sent for one field of a component, or for the arguments of one call or channel.
type Usage struct {
	Component, Field, Call string
	Bytes                  uint64
}

// sampledConnections is how many connections have their records measured each tick, in turn.
const sampledConnections = 4

type metering struct {
	meters int
	// fieldBits is indexed by component and field, and callBytes by call.
	fieldBits [][]float64
	callBytes []uint64
	sampled   []*conn
	turn      int
}

// Meter counts bytes for [Server.Usage] until it is stopped.
func (s *Server) Meter() (stop func()) {
	if s.meters++; s.callBytes == nil {
		s.callBytes = make([]uint64, len(s.schema.Calls()))
		for _, component := range s.schema.Components() {
			s.fieldBits = append(s.fieldBits, make([]float64, len(component.Layout.Fields)))
		}
	}
	return sync.OnceFunc(func() { s.meters-- })
}

// Usage returns the bytes sent while a meter ran, for each field and then each call, without headers.
// Those of fields are estimated from four connections a tick.
func (s *Server) Usage() (usage []Usage) {
	for index, fields := range s.fieldBits {
		component := s.schema.Components()[index]
		for field, bits := range fields {
			usage = append(usage, Usage{Component: component.Name, Field: component.Layout.Fields[field].Name, Bytes: uint64(bits / 8)})
		}
	}
	for index, bytes := range s.callBytes {
		usage = append(usage, Usage{Call: s.schema.Calls()[index].Name, Bytes: bytes})
	}
	return usage
}

func (s *Server) meterCall(call, bytes int) {
	if s.meters > 0 {
		s.callBytes[call] += uint64(bytes)
	}
}

func (s *Server) startSample() {
	for tried := 0; s.meters > 0 && tried < len(s.conns) && len(s.sampled) < sampledConnections; tried++ {
		s.turn = (s.turn + 1) % len(s.conns)
		if c := s.conns[s.turn]; c != nil {
			c.view.Watch()
			s.sampled = append(s.sampled, c)
		}
	}
}

func (s *Server) finishSample() {
	for _, c := range s.sampled {
		weight := float64(s.stats.Connections) / float64(len(s.sampled))
		c.view.Measure(func(component, field, bits int) { s.fieldBits[component][field] += weight * float64(bits) })
		c.view.Unwatch()
	}
	clear(s.sampled)
	s.sampled = s.sampled[:0]
}
