package server

import (
	"fmt"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/codec/rpc"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/wire"
)

// Request says who made a call, and on what.
type Request struct {
	// Player is the caller, who owns Target. It is nil for the server's own multicast.
	Player *Player
	// Target is the actor or subobject. For a call that names none, and for a channel's message, it is the controller.
	Target ecs.Entity
}

// callRunner runs the calls that clients make, and relays their voices.
type callRunner struct {
	*core
	actors     *actorTable
	conns      *connTable
	players    *roster
	replicator *replicator
	calls      *callQueue
	// caller is the connection whose arguments are being decoded.
	caller *conn
	// request is the one whose arguments are being decoded or whose handler is running, or nil.
	request      *openRequest
	voiceFilters hooks.List[func(Hearing) bool]
}

// Handle adds a handler for a server call. The arguments are within their tags and hold no NaN or infinity, and a
// reference in them is either the zero entity or something that the caller is sent. It panics if the call is not in
// the schema.
func Handle[T any](s *Server, call rep.ServerRPC[T], handler func(Request, T)) (remove func()) {
	return rpc.Of[T](s.calls.table, schema.Handle(call)).Handlers.Add(handler)
}

// Validate adds a check that runs before a server call's handlers. If it returns false they do not run, and the
// client is disconnected with [wire.ErrInvalidCall], so it should refuse only what an honest client never sends.
func Validate[T any](s *Server, call rep.ServerRPC[T], valid func(Request, T) bool) (remove func()) {
	return rpc.Of[T](s.calls.table, schema.Handle(call)).Validators.Add(valid)
}

// HandleMulticast adds a handler that runs on the server, inside [Multicast].
func HandleMulticast[T any](s *Server, call rep.Multicast[T], handler func(Request, T)) (remove func()) {
	return rpc.Of[T](s.calls.table, schema.Handle(call)).Handlers.Add(handler)
}

// OnMessage adds a handler for a channel's messages, which are checked as the arguments of [Handle] are.
func OnMessage[T any](s *Server, channel rep.Channel[T], handler func(Request, T)) (remove func()) {
	return rpc.Of[T](s.calls.table, schema.Handle(channel)).Handlers.Add(handler)
}

func (r *callRunner) handleCall(c *conn, message *wire.BitReader, unreliable bool) verdict {
	header, call := rpc.ReadHeader(message, r.schema, unreliable)
	arguments := message.ReadBytes(protocol.MaxPayload)
	timing := rpc.ReadTiming(message)
	if call == nil || !isFromClient(call.Kind) || !protocol.Whole(message) {
		return malformed
	}
	if call.Kind == schema.Request && c.holdsRequests(r.clock.Elapsed) {
		return early
	}
	outcome := accepted
	if call.Rate != 0 {
		outcome = r.judgeRate(c, header.Index, call, timing)
	}
	switch outcome {
	case accepted:
		r.runCall(c, header, call, arguments)
	case inExcess:
		r.stats.ThrottledCalls++
		if !unreliable {
			r.conns.scheduleClose(c, wire.ErrRateLimit, fmt.Sprintf("call %q", call.Name))
		}
	}
	return outcome
}

func isFromClient(kind schema.CallKind) bool {
	return kind == schema.ServerCall || kind == schema.Channel || kind == schema.Request
}

func (r *callRunner) runCall(c *conn, header rpc.Header, call *schema.Call, arguments []byte) {
	request, isChannel := Request{Player: c.seats[header.Seat]}, call.Kind == schema.Channel
	if !isChannel {
		request.Target = r.visibleEntity(c, header.Target)
		request.Player = r.players.owning(request.Target)
	}
	p := request.Player
	if p == nil || p.conn != c || p.state != inPlay || p.leaveReason != nil {
		r.stats.UnownedCalls++
		if call.Kind == schema.Request {
			r.calls.decline(c, call, header.Serial, rpc.NotOwned)
		}
		return
	}
	if isChannel {
		request.Target = p.controller
	}
	congestedBefore := r.calls.congestedBytes
	r.caller = c
	var outcome rpc.Outcome
	if call.Kind == schema.Request {
		outcome = r.runRequest(request, header, call, arguments)
	} else {
		outcome = r.calls.table.Run(header.Index, request, arguments)
	}
	switch outcome {
	case rpc.BrokeTags:
		r.stats.InvalidCalls++
	case rpc.FailedValidation:
		r.stats.InvalidCalls++
		r.conns.scheduleClose(c, wire.ErrInvalidCall, fmt.Sprintf("call %q", call.Name))
	}
	r.caller = nil
	if bytes := r.calls.congestedBytes - congestedBefore; bytes > 0 && !call.Unreliable {
		r.slowDown(c, bytes)
	}
}

// visibleEntity returns the entity that has an id, if the connection is sent it.
func (r *callRunner) visibleEntity(c *conn, id wire.NetID) ecs.Entity {
	if _, seen := r.replicator.sees(c, r.actors.store.ByID(id)); seen {
		return r.actors.entity(id)
	}
	return ecs.Entity{}
}

func (r *callRunner) resolve(id wire.NetID, reference layout.Address) {
	e := r.visibleEntity(r.caller, id)
	*layout.At[ecs.Entity](reference) = e
	if e.IsZero() && id != 0 {
		r.stats.HiddenReferences++
	}
	if r.request != nil && !e.IsZero() {
		r.request.about = append(r.request.about, e)
	}
}
