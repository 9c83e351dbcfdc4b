package prediction

import (
	"reflect"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction/internal/headstart"
	"github.com/cellcast/cellcast/prediction/internal/message"
	"github.com/cellcast/cellcast/systems/client"
)

const (
	// maxRepeats is how many of an actor's oldest requests one Send repeats.
	maxRepeats = 16
	// probeAfter is how long a request waits before the client asks whether the server has a handler for it.
	probeAfter = 500 * time.Millisecond
	// readingInterval is the time between readings of a clock that is not driven, and maxReadings the most in one Send.
	readingInterval = 500 * time.Millisecond
	maxReadings     = 16
)

// clientTrack is a client's part of a track.
type clientTrack struct {
	undoLog undoLog
	// unanswered keeps a request even after its base has been rejected, since the server waits for every key in order.
	unanswered []*sentRequest
	standIns   []standIn
	// nextReading is when the clock's next reading is due.
	nextReading time.Duration
}

type sentRequest struct {
	header *message.Header
	send   func(*message.Header) error
	made   time.Duration
	// queued is set while the first copy is waiting for the next Send.
	queued bool
}

// NewClient adds prediction to a client. Call it once, with the world unlocked. It panics if the schema lacks [Items].
func NewClient(cl *client.Client) *End {
	e := newEnd(cl.World())
	e.client = cl
	e.proxies = ecs.NewMap[rep.Proxy](e.world)
	e.replicated, e.headStarts = map[reflect.Type]bool{}, headstart.Of(e.world)
	for _, kind := range cl.Schema().Components {
		e.replicated[kind] = true
	}
	cl.BeforeReceive(func() {
		e.headStarts.BeforeReceive(e.realTime())
		for _, t := range e.tracks {
			for _, s := range t.standIns {
				e.headStarts.Watch(s.origins, s.entity)
			}
		}
	})
	cl.AfterReceive(func() { e.headStarts.AfterReceive(cl) })
	client.OnChange(cl, func(c client.Change[ledger]) { e.readLedger(c.Entity) })
	client.OnChange(cl, e.readOrigin)
	cl.OnDespawn(func(d client.Despawn) { e.abandonTrack(e.byActor[d.Entity]) })
	cl.OnServerChange(func(change client.ServerChange) {
		if change.Crossing {
			return
		}
		for _, t := range e.tracks {
			e.abandonTrack(t)
		}
	})
	cl.AfterReceive(e.checkTracks)
	cl.BeforeSend(e.repeatRequests)
	cl.BeforeSend(e.sendReadings)

	for _, actor := range ecs.Entities(e.world, e.ledgers.ID()) {
		e.readLedger(actor)
	}
	return e
}

func (e *End) predict(action uint32, actor ecs.Entity, base *Window, body func(*Window) error,
	send func(*message.Header) error,
) (*Window, error) {
	t, outer := e.byActor[actor], e.window
	switch {
	case outer != nil && outer.actor != actor:
		return nil, ErrOtherActor
	case t == nil:
		return nil, ErrUnavailable
	case t.last.plus(1).since(t.oldest()) >= maxPending || outer != nil && outer.header.NestedCount == maxNested:
		return nil, ErrTooMany
	}
	w := &Window{end: e, actor: actor, track: t, key: t.last.plus(1), time: t.clock.Now(), undoLog: &t.undoLog}
	if outer != nil {
		h := outer.header
		h.Nested[h.NestedCount] = message.Nested{Action: action, Parent: outer.chainIndex}
		h.NestedCount++
		w.base, w.header, w.chainIndex = outer, h, h.NestedCount
	} else {
		w.header = &message.Header{
			Session: t.session, Action: action, Key: uint16(w.key), Oldest: uint16(t.oldest()), At: int64(w.time / Resolution),
		}
		if base != nil && !base.ended {
			w.base, w.header.Base = base, uint16(base.key)
		}
		t.unanswered = append(t.unanswered, &sentRequest{w.header, send, e.realTime(), true})
	}
	t.last = w.key

	err := undoOnFailure(func() error { return w.runAndSend(body, send) }, w.withdraw)
	if err != nil {
		return nil, err
	}
	return w, nil
}

// runAndSend runs a client's window, and sends the first copy of its request unless it is nested.
func (w *Window) runAndSend(body func(*Window) error, send func(*message.Header) error) error {
	err := w.run(body)
	if err != nil || w.chainIndex > 0 {
		return err
	}
	err = send(w.header)
	for _, chained := range w.undoLog.windows {
		chained.sent = chained.sent || chained.header == w.header && err == nil
	}
	return err
}

// withdraw fails a client's window. It and its descendants hold the newest keys, which were never sent and so are reused.
func (w *Window) withdraw(err error) {
	t := w.track
	t.last = w.key.plus(-1)
	if w.chainIndex > 0 {
		w.header.NestedCount = w.chainIndex - 1
	} else {
		t.unanswered = slices.DeleteFunc(t.unanswered, func(o *sentRequest) bool { return o.header == w.header })
	}
	w.fail(err)
}

// oldest returns the first key that the server has not answered, which may be the next to be made.
func (t *track) oldest() Key {
	if len(t.unanswered) > 0 {
		return Key(t.unanswered[0].header.Key)
	}
	return t.last.plus(1)
}

func (e *End) repeatRequests() {
	for _, t := range e.tracks {
		for i, o := range t.unanswered {
			// A copy that is refused is as good as lost: the next Send repeats it, unless the key has been lost too.
			if !o.queued && i < maxRepeats {
				_ = o.send(o.header)
				if e.realTime()-o.made > probeAfter {
					_ = client.CallOn(e.client, probe, t.actor, *o.header)
				}
			}
			o.queued = false
		}
	}
}

// sendReadings lets the server notice that either end's clock has jumped. The moves of a driven clock do the same.
func (e *End) sendReadings() {
	now, sent := e.realTime(), 0
	for _, t := range e.tracks {
		if t.dropped || t.clock.driven || now < t.nextReading || sent == maxReadings {
			continue
		}
		// The next reading makes up for one that is refused.
		_ = client.CallOn(e.client, reading, t.actor, message.Reading{Session: t.session, At: int64(t.clock.Now() / Resolution)})
		t.nextReading = now + readingInterval
		sent++
	}
}

// ownLedger returns an actor's ledger unless that is left over from when the client owned it.
func (e *End) ownLedger(actor ecs.Entity) *ledger {
	l, proxy := e.ledgers.Get(actor), e.proxies.Get(actor)
	if l == nil || l.Session == 0 || l.Done == 0 || proxy == nil || !proxy.Owned {
		return nil
	}
	return l
}

// readLedger ends the keys that the server has answered, and starts a new track if the session has changed.
func (e *End) readLedger(actor ecs.Entity) {
	t, l := e.byActor[actor], e.ownLedger(actor)
	if t != nil && (l == nil || l.Session != t.session) {
		e.abandonTrack(t)
		// The hooks that have just run may have moved or destroyed the actor.
		t, l = nil, e.ownLedger(actor)
	}
	if l == nil {
		return
	}
	if t == nil {
		e.addTrack(actor, l)
		return
	}
	t.unanswered = slices.DeleteFunc(t.unanswered, func(o *sentRequest) bool { return !Key(o.header.Key).follows(l.Done) })
	for _, w := range t.undoLog.windows {
		if w.key.follows(l.Done) {
			break
		}
		w.finish(l.outcome(w.key))
	}
	e.resolveKeys(t)
	e.pruneStandIns(t)
}

func (e *End) resolveKeys(t *track) {
	t.undoLog.rejectDependents()
	for _, w := range t.undoLog.windows {
		if w.ended {
			e.stats.count(w.err == nil)
		}
	}
	t.undoLog.resolveEnded(e.runner())
}

// abandonTrack rejects all that is pending on a track, which may be nil.
func (e *End) abandonTrack(t *track) {
	if t == nil || t.dropped {
		return
	}
	e.dropTrack(t)
	t.unanswered = nil
	for _, w := range t.undoLog.windows {
		w.finish(ErrLost)
	}
	e.resolveKeys(t)
	for _, s := range t.standIns {
		e.destroy(s.entity)
	}
	t.standIns = nil
}

// checkTracks notices what changes no component: a loss of ownership, or an entity that the game destroyed.
func (e *End) checkTracks() {
	e.realTime() // The end's time must follow every Receive, even with no tracks.
	for _, t := range e.tracks {
		if e.ownLedger(t.actor) == nil {
			e.abandonTrack(t)
		} else if !t.dropped {
			e.pruneStandIns(t)
		}
	}
	e.compactTracks()
}
