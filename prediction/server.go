package prediction

import (
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction/internal/message"
	"github.com/cellcast/cellcast/systems/server"
)

// maxRunsPerTick is the most requests of one actor that run in one tick, unless the server has stalled. The rest wait.
const maxRunsPerTick = 64

// serverTrack is a server's part of a track.
type serverTrack struct {
	// player is nil while nobody owns the actor.
	player *server.Player
	// queue holds the requests that have yet to run, in the order of their keys.
	queue []*queuedRequest
	runs  int
	// isPacing is set from when a request is postponed until the queue is empty.
	isPacing bool
	lateness lateness
	// paired holds the server's window for each key of the running request, by its index in the chain.
	paired [1 + maxNested]*Window
	// unsentAwaited is how many of the ledger's awaited actors have not been through a Send.
	unsentAwaited int
	// isHandedOff is set once the actor has left with its player. Its entity may stay, as a ghost.
	isHandedOff bool
}

type queuedRequest struct {
	header message.Header
	body   func(*Window) error
	// arrived is the value of End.listened when it came.
	arrived time.Duration
	// held is whether it has had to wait for its time.
	held bool
	// isPostponed is whether its handler has asked to run again, which it last did at triedAt.
	isPostponed bool
	triedAt     time.Duration
}

func (r *queuedRequest) madeAt() time.Duration { return time.Duration(r.header.At) * Resolution }

// NewServer adds prediction to a server, and enables it on each player's pawn. Call it once, with the world unlocked.
// It panics if the schema lacks [Items].
func NewServer(srv *server.Server) *End {
	e := newEnd(srv.World())
	e.server = srv
	server.Handle(srv, probe, func(r server.Request, header message.Header) {
		if e.handlers[header.Action] != nil {
			return
		}
		if t := e.trackForRequest(r, &header); t != nil {
			e.enqueue(t, header, func(*Window) error { return ErrNoHandler })
		}
	})
	server.Handle(srv, reading, func(r server.Request, m message.Reading) {
		if t := e.byActor[r.Target]; t != nil && t.player == r.Player && t.session == m.Session {
			t.clock.newest = max(t.clock.newest, time.Duration(m.At)*Resolution)
		}
	})
	srv.AfterReceive(func() {
		e.realTime() // The end's time must follow every Receive, even with no tracks.
		e.tick.Update(srv)
		e.listened += e.tick.Listened
		for _, t := range e.tracks {
			t.runs = 0
			t.clock.calibrate()
			t.followSkew(e.listened)
			e.runRequests(t)
		}
	})
	e.followCrossings()
	srv.BeforeSend(e.followOwners)
	return e
}

// Enable lets whichever player owns an actor predict on it, from now on. Pawns need no call. Enable needs the world
// unlocked, and panics at a client.
func (e *End) Enable(actor ecs.Entity) {
	if e.server == nil {
		panic("cellcast: prediction.End.Enable was called at a client; call it at the server")
	}
	if e.byActor[actor] != nil || !ecs.Alive(e.world, actor) {
		return
	}
	if !e.ledgers.Has(actor) {
		ecs.Add(e.world, actor, e.ledgers.ID())
	}
	l := e.ledgers.Get(actor)
	if e.isResumable(actor, l) {
		e.resume(actor, l)
		return
	}
	// The time tells this server's sessions from those of another that the actor came from.
	e.sessions++
	session := uint32(e.realTime()/time.Microsecond) + e.sessions
	for session == 0 || session == l.Session {
		session++
	}
	*l = ledger{Session: session, Done: keyCount}
	e.addTrack(actor, l).player = e.server.OwningPlayer(actor)
	e.server.Flush(actor)
}

// isCurrent reports whether a track's actor still has its ledger and the same owner.
func (e *End) isCurrent(t *track) bool {
	return e.ledgers.Has(t.actor) && e.server.OwningPlayer(t.actor) == t.player
}

func (e *End) followOwners() {
	for _, t := range e.tracks {
		switch {
		case t.isHandedOff:
			e.dropTrack(t)
		case !e.isCurrent(t):
			e.dropTrack(t)
			e.Enable(t.actor)
		default:
			e.pruneAwaited(t)
		}
	}
	e.compactTracks()
	for p := range e.server.Players {
		e.Enable(p.Pawn())
	}
}

// trackForRequest returns the track that a request is new to, or nil.
func (e *End) trackForRequest(r server.Request, header *message.Header) *track {
	if e.ledgers.Has(r.Target) {
		// The actor may have been copied from another server, with its ledger.
		e.Enable(r.Target)
	}
	t, key := e.byActor[r.Target], Key(header.Key)
	if t != nil && t.player == r.Player && t.session == header.Session && key.follows(t.last) {
		if _, queued := t.find(key); !queued {
			return t
		}
	}
	e.stats.Ignored++
	return nil
}

func (t *track) find(key Key) (at int, found bool) {
	return slices.BinarySearchFunc(t.queue, key.since(t.last), func(r *queuedRequest, steps int) int {
		return Key(r.header.Key).since(t.last) - steps
	})
}

func (e *End) enqueue(t *track, header message.Header, body func(*Window) error) {
	at, _ := t.find(Key(header.Key))
	t.queue = slices.Insert(t.queue, at, &queuedRequest{header: header, body: body, arrived: e.listened})
}

// runRequests runs those that are next in order, and whose time the actor has come to.
func (e *End) runRequests(t *track) {
	limit := maxRunsPerTick
	if e.tick.Recovering() {
		limit = maxPending
	}
	for len(t.queue) > 0 && t.runs < limit && e.window == nil {
		r := t.queue[0]
		if Key(r.header.Key) != t.last.plus(1) || r.isPostponed && r.triedAt == t.clock.Now() {
			return
		}
		r.held = t.clock.isEarly(r.madeAt(), r.held) && e.listened-max(r.arrived, t.clock.progressed) < message.MaxLead
		if r.held || t.dropped || !e.isCurrent(t) {
			return
		}
		t.runs++
		e.runRequest(t, r, t.clock.requestTime(r.madeAt(), t.isPacing))
		t.queue = slices.DeleteFunc(t.queue, func(r *queuedRequest) bool { return !Key(r.header.Key).follows(t.last) })
		t.isPacing = t.isPacing && len(t.queue) > 0
	}
}

func (e *End) runRequest(t *track, r *queuedRequest, at time.Duration) {
	h := &r.header
	w := &Window{end: e, actor: t.actor, track: t, key: Key(h.Key), time: at, undoLog: new(undoLog), header: h, requested: true}
	t.paired[0] = w
	if h.Base != 0 && e.ledgers.Get(t.actor).outcome(Key(h.Base)) != nil {
		w.finish(ErrBase)
	} else {
		// The error is read from the window below, which has one even after a panic.
		e.server.Try(func() { _ = e.runAtServer(w, r.body) })
	}
	if w.err == nil && !t.isPacing {
		t.lateness.note(t.clock.Now() - r.madeAt())
	}
	if w.err != nil && w.isPostponed {
		r.isPostponed, r.triedAt, t.isPacing = true, t.clock.Now(), true
	} else {
		e.answer(t, w)
	}
	clear(t.paired[:])
}

// answer ends the keys of a request that has run.
func (e *End) answer(t *track, w *Window) {
	h := w.header
	l := e.ledgers.Get(t.actor)
	for _, paired := range t.paired[:1+h.NestedCount] {
		var reason Reason
		switch {
		case paired != nil && paired.err != nil:
			reason = reasonOf(paired.err)
		case paired == nil && w.err != nil:
			reason = ErrBase
		case paired == nil:
			reason = ErrUnpaired
		}
		e.stats.count(reason == 0)
		if l != nil {
			l.end(reason, Key(h.Oldest))
		}
	}
	t.last = w.key.plus(int(h.NestedCount))
	e.server.Flush(t.actor)
}

// doAtServer runs an action that the server's own code asked for.
func (e *End) doAtServer(action uint32, actor ecs.Entity, body func(*Window) error) (*Window, error) {
	if !ecs.Alive(e.world, actor) {
		return nil, rep.ErrNoTarget
	}
	w := &Window{end: e, actor: actor, track: e.byActor[actor], time: e.Now(actor), base: e.window}
	if w.base == nil {
		w.undoLog = new(undoLog)
	} else {
		w.undoLog = w.base.undoLog
		w.pair(action)
	}
	if err := e.runAtServer(w, body); err != nil {
		return nil, err
	}
	return w, nil
}

// pair gives a nested window the first key that the client made for the same action under the same parent.
func (w *Window) pair(action uint32) {
	h, t := w.base.header, w.base.track
	if h == nil || w.actor != w.base.actor {
		return
	}
	for i, nested := range h.Nested[:h.NestedCount] {
		if chainIndex := i + 1; t.paired[chainIndex] == nil && nested == (message.Nested{Action: action, Parent: w.base.chainIndex}) {
			t.paired[chainIndex] = w
			w.header, w.chainIndex, w.key = h, uint8(chainIndex), Key(h.Key).plus(chainIndex)
			return
		}
	}
}

// runAtServer runs a window. A nested one that succeeds stays pending until the outermost has.
func (e *End) runAtServer(w *Window, body func(*Window) error) error {
	err := undoOnFailure(func() error { return w.run(body) }, w.fail)
	if err != nil || w.base != nil {
		return err
	}
	for _, accepted := range w.undoLog.windows {
		accepted.finish(nil)
	}
	w.undoLog.resolveEnded(e.runner())
	return nil
}
