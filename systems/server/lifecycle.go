package server

import (
	"errors"
	"time"

	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/wire"
)

// Close sends each client the calls that it may still lack, ends every connection, runs the leave hooks and closes the
// transports. It does not wait to hear that the calls arrived, as [Server.Drain] does.
// If calls are waiting it runs a last tick for them, without the hooks of [Server.BeforeSend] and [Server.AfterSend].
// Called from a hook, it takes effect when Receive or Send returns.
//
// It works after a panic, and while one unwinds, so `defer srv.Close()` saves the players of a game that crashes.
// For that it unlocks the world: a query that was open must not be used again.
func (s *Server) Close() error { return s.lifecycle.Close() }

// OnClose adds a hook that runs once, at the end of [Server.Close], after the leave hooks.
func (s *Server) OnClose(hook func()) (remove func()) { return s.onClose.Add(hook) }

func (s *Server) shutDown() error {
	var problems []error
	s.actors.noticeReset()
	if !s.calls.isIdle() {
		// Only a tick gives calls their audiences. Whatever goes wrong in it, the leave hooks must still run.
		s.panics.Try(s.replicate)
	}
	s.conns.startCloses(0)
	for _, e := range s.conns.endpoints {
		w := &s.replicator.workers[0]
		for _, c := range e.conns {
			if c.phase != dropped {
				// Another player's leave hooks may have made calls.
				s.panics.Try(func() { s.calls.dispatchEarly(c) })
				c.link.Abort(wire.ErrShutdown, c.id, w.outboxFor(c))
				w.flush(s.clock.Now, e.transport)
				s.players.drop(c, &wire.CloseError{Reason: wire.ErrShutdown})
				c.shrink()
			}
		}
		problems = append(problems, e.transport.Close())
	}
	s.conns.endpoints = nil
	s.replicator.pool.Close()
	hooks.TryAll(&s.panics, &s.onClose)
	return errors.Join(problems...)
}

// enter starts Receive or Send, and leave ends it. The caller defers Unwind.
func (s *Server) enter(caller string, now time.Time) {
	s.lifecycle.Enter(caller, now)
	s.actors.noticeReset()
}

func (s *Server) leave() error {
	s.stage(StageGame)
	s.world.Listen()
	return s.lifecycle.Finish()
}

func (s *Server) logCloseError(err error) {
	if err != nil {
		s.config.Logger.Warn("cellcast: closing a transport failed", "error", err)
	}
}

// Try runs a game's callback as the server runs a hook, for a package that works beside it, and reports whether the
// callback returned. Inside Receive or Send a panic is caught, the world is unlocked, and the panic is raised again when
// that call has finished its work. Anywhere else the panic goes straight on.
func (s *Server) Try(callback func()) (returned bool) { return s.lifecycle.Try(callback) }
