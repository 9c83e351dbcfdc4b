package prediction

import (
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/prediction/internal/callback"
	"github.com/cellcast/cellcast/prediction/internal/message"
	"github.com/cellcast/cellcast/systems/server"
)

// Window is one run of an action's handler. All its side effects share its key, and stand or fall together.
// Once the handler has returned the window is stale: it takes no more, but still tells how its key ended.
type Window struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	end   *End
	actor ecs.Entity
	// track is nil for a server's actor that no player owns.
	track   *track
	key     Key
	time    time.Duration
	base    *Window
	undoLog *undoLog
	// header is that of the request that the window is part of, if any, and chainIndex the window's index in its chain.
	header     *message.Header
	chainIndex uint8
	spawns     uint16

	open, requested, sent, ended bool
	// isPostponed is set if the server is to run the request again, should the handler fail.
	isPostponed bool
	err         error
}

// SideEffect is something that a handler did, or has put off. Exactly one of its hooks runs, once. Either may be nil.
//
// At a client they run in Receive, in the update that brings the server's answer and its results. At a server they run
// when the outermost handler returns. If a handler fails locally, or panics, OnReject runs at once.
type SideEffect struct {
	// OnReject undoes it. The side effects of all the keys that are rejected together are undone newest first.
	OnReject func(reason error)
	// OnCatchUp runs if the key was accepted.
	OnCatchUp func()
}

// Attach adds a side effect to the window's key. It returns [ErrStale], and neither hook runs, if the window has closed.
func (w *Window) Attach(effect SideEffect) error {
	if !w.open {
		return ErrStale
	}
	w.undoLog.effects = append(w.undoLog.effects, attached{w, effect})
	return nil
}

// End returns the end that the window is at.
func (w *Window) End() *End { return w.end }

// Actor returns the actor that the action is on.
func (w *Window) Actor() ecs.Entity { return w.actor }

// Key returns the window's key. At a server it is zero if no client predicted this run.
func (w *Window) Key() Key { return w.key }

// Authority reports whether the window is at the server.
func (w *Window) Authority() bool { return w.end.server != nil }

// Player returns the player whose request the server is running. It is nil at a client, and where the server's own
// code called [Do], even inside a request: the arguments are a client's only if it is not nil.
func (w *Window) Player() *server.Player {
	if !w.requested {
		return nil
	}
	return w.track.player
}

// Time returns when the action was made, on the actor's [Clock]. Judge cooldowns and rates by it: latency does not
// change the time between two actions, and a lying client gains at most 250 ms in all. For outages, see [Window.Postpone].
func (w *Window) Time() time.Duration { return w.time }

// Pending reports whether the key has yet to end. It is false as soon as the world holds the results, even in a hook
// that runs before the key's own.
func (w *Window) Pending() bool {
	if w.ended || w.Authority() {
		return !w.ended
	}
	l := w.end.ledgers.Get(w.actor)
	return l != nil && l.Session == w.track.session && w.key.follows(l.Done)
}

// Sent reports whether a client has sent the window's key. In an OnReject hook it tells a rejection from a local failure.
func (w *Window) Sent() bool { return w.sent }

// Err returns why the key was rejected, or nil.
func (w *Window) Err() error { return w.err }

// run opens the window for a handler, and restores the outer one even if that panics.
func (w *Window) run(body func(*Window) error) (err error) {
	outer := w.end.window
	defer func() { w.end.window, w.open = outer, false }()
	w.end.window, w.open = w, true
	w.undoLog.windows = append(w.undoLog.windows, w)
	callback.Call(w.end.world, func() { err = body(w) })
	return err
}

// undoOnFailure runs a function, and undoes it if it returns an error or panics. The reason for a panic is [ErrRefused].
func undoOnFailure(run func() error, undo func(error)) (err error) {
	defer func() {
		if err != nil {
			undo(err)
		}
	}()
	err = ErrRefused // A panic leaves this in place.
	return run()
}

// fail rejects a window that has just run, with its descendants, and undoes their side effects.
func (w *Window) fail(err error) {
	w.finish(err)
	w.undoLog.rejectDependents()
	w.undoLog.resolveEnded(w.end.runner())
}

func (w *Window) finish(err error) {
	if !w.ended {
		w.ended, w.err = true, err
	}
}

// undoLog holds windows that have yet to end, and their side effects, both oldest first.
type undoLog struct {
	windows []*Window
	effects []attached
}

type attached struct {
	window *Window
	SideEffect
}

// rejectDependents rejects the descendants of rejected windows. A base is always older, so one pass is enough.
func (b *undoLog) rejectDependents() {
	for _, w := range b.windows {
		if w.base != nil && w.base.err != nil {
			w.finish(ErrBase)
		}
	}
}

// resolveEnded takes out the windows that have ended, and only then runs their hooks, which may open new ones.
func (b *undoLog) resolveEnded(runner *callback.Runner) {
	b.windows = slices.DeleteFunc(b.windows, func(w *Window) bool {
		if w.ended {
			// Otherwise a long chain of dependent keys would keep all its windows from the collector.
			w.base = nil
		}
		return w.ended
	})
	var due []attached
	b.effects = slices.DeleteFunc(b.effects, func(a attached) bool {
		if a.window.ended {
			due = append(due, a)
		}
		return a.window.ended
	})
	for _, a := range slices.Backward(due) {
		if a.window.err != nil && a.OnReject != nil {
			runner.Try(func() { a.OnReject(a.window.err) })
		}
	}
	for _, a := range due {
		if a.window.err == nil && a.OnCatchUp != nil {
			runner.Try(a.OnCatchUp)
		}
	}
	runner.Raise()
}
