package server

import (
	"fmt"
	"time"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/layout"
	"github.com/cellcast/cellcast/internal/link"
	"github.com/cellcast/cellcast/internal/protocol"
	"github.com/cellcast/cellcast/internal/schema"
	"github.com/cellcast/cellcast/wire"
)

// Request says who made a call, and on what.
type Request struct {
	// Player is the caller, who owns Target. It is nil for the server's own multicast.
	Player *Player
	// Target is the actor or subobject. For a call that names none, and for a channel's message, it is the controller.
	Target ecs.Entity
}

// Handle adds a handler for a server call. The arguments are within their tags and hold no NaN or infinity, and a
// reference in them is either the zero entity or something that the caller is sent. It panics if the call is not in
// the schema.
func Handle[T any](s *Server, call rep.ServerRPC[T], handler func(Request, T)) (remove func()) {
	_, typed := callOf[T](s, schema.Handle(call))
	return typed.handlers.Add(handler)
}

// Validate adds a check that runs before a server call's handlers. If it returns false they do not run, and the
// client is disconnected with [wire.ErrInvalidCall], so it should refuse only what an honest client never sends.
func Validate[T any](s *Server, call rep.ServerRPC[T], valid func(Request, T) bool) (remove func()) {
	_, typed := callOf[T](s, schema.Handle(call))
	return typed.validators.Add(valid)
}

// HandleMulticast adds a handler that runs on the server, inside [Multicast].
func HandleMulticast[T any](s *Server, call rep.Multicast[T], handler func(Request, T)) (remove func()) {
	_, typed := callOf[T](s, schema.Handle(call))
	return typed.handlers.Add(handler)
}

// OnMessage adds a handler for a channel's messages, which are checked as the arguments of [Handle] are.
func OnMessage[T any](s *Server, channel rep.Channel[T], handler func(Request, T)) (remove func()) {
	_, typed := callOf[T](s, schema.Handle(channel))
	return typed.handlers.Add(handler)
}

type outcome uint8

const (
	handled outcome = iota
	brokeTags
	failedValidation
)

func (t *typedCall[T]) run(r Request, encoded []byte) outcome {
	arguments, valid := layout.DecodeInto(t.codec, encoded, &t.scratch)
	if !valid {
		return brokeTags
	}
	for validator := range t.validators.All {
		if !validator(r, arguments) {
			return failedValidation
		}
	}
	for handler := range t.handlers.All {
		handler(r, arguments)
	}
	return handled
}

func (s *Server) handleCall(c *conn, r *wire.BitReader, unreliable bool) bool {
	calls := s.schema.Calls()
	index := int(r.ReadUint(schema.MaxItems))
	if index >= len(calls) {
		return false
	}
	call := calls[index]
	isChannel := call.Kind == schema.Channel
	target, seat := protocol.ReadAddressee(r, isChannel)
	arguments := r.ReadBytes(link.MaxPayload)
	if !protocol.Whole(r) || call.Unreliable != unreliable || call.Kind != schema.ServerCall && !isChannel {
		return false
	}
	if call.Rate != 0 && !s.withinRate(c, index) {
		if s.stats.ThrottledCalls++; !unreliable {
			s.condemn(c, wire.ErrRateLimit, fmt.Sprintf("call %q", call.Name))
		}
		return true
	}

	request := Request{Player: c.seats[seat]}
	if !isChannel {
		request.Target = s.visibleEntity(c, target)
		request.Player = s.OwningPlayer(request.Target)
	}
	if p := request.Player; p == nil || p.conn != c || p.state != inPlay || p.parting != nil {
		s.stats.UnownedCalls++
		return true
	} else if isChannel {
		request.Target = p.controller
	}
	if s.typed[index] == nil {
		return true
	}
	s.caller = c
	if result := s.typed[index].run(request, arguments); result != handled {
		if s.stats.InvalidCalls++; result == failedValidation {
			s.condemn(c, wire.ErrInvalidCall, fmt.Sprintf("call %q", call.Name))
		}
	}
	s.caller = nil
	return true
}

// visibleEntity returns the entity that has an id, if the connection is sent it.
func (s *Server) visibleEntity(c *conn, id wire.NetID) ecs.Entity {
	if _, seen := s.sees(c, s.store.ByID(id)); seen {
		return s.Entity(id)
	}
	return ecs.Entity{}
}

func (s *Server) resolveArgument(id wire.NetID, reference layout.Address) {
	e := s.visibleEntity(s.caller, id)
	if *layout.At[ecs.Entity](reference) = e; e.IsZero() && id != 0 {
		s.stats.HiddenReferences++
	}
}

func (s *Server) withinRate(c *conn, index int) bool {
	if c.limits == nil {
		c.limits = make([]limiter, len(s.schema.Calls()))
	}
	call := s.schema.Calls()[index]
	return c.limits[index].allow(s.clock.Elapsed, call.Rate, call.Burst)
}

// limiter is a leaky bucket, which starts empty.
type limiter struct {
	level     float64
	drainedAt time.Duration
}

func (l *limiter) allow(now time.Duration, perSecond float64, burst int) bool {
	// An interval is rounded to nanoseconds, which must not refuse a caller that keeps the rate exactly.
	const rounding = 1e-3
	l.level, l.drainedAt = max(0, l.level-perSecond*(now-l.drainedAt).Seconds()), now
	if l.level+1 > float64(burst)+rounding {
		return false
	}
	l.level++
	return true
}
