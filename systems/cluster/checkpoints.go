package cluster

import (
	"errors"
	"fmt"
	"time"

	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/systems/server"
)

const (
	// maxWaiters is the most checkpoints of one player whose results may be awaited.
	maxWaiters = 1024
	// maxUnaskedPerTick spreads out the periodic checkpoints of players who joined together.
	maxUnaskedPerTick = 64
)

// saving is a hold's writes. One is in flight at a time, and a newer state replaces one that is waiting for its turn.
type saving struct {
	// isWanted is whether a checkpoint will be taken in this Send, for waiters.
	isWanted bool
	waiters  []func(error)
	// awaited counts the waiters here, in queued and in flight.
	awaited        int
	queued, flying *write
}

type write struct {
	record  record
	waiters []func(error)
}

type saves struct {
	wanted []*hold
	// schedule lists the next periodic checkpoints, soonest first.
	schedule []appointment
}

type appointment struct {
	hold *hold
	due  time.Time
}

// Checkpoint saves a player as it is at the end of this tick, with all that a handoff would move. A player is also
// saved when it leaves, when it is handed over, and every [Config.CheckpointInterval].
//
// Unless Checkpoint returns an error, done, which may be nil, runs once in a later Receive. With a nil error, that
// state or a later one is stored and no crash undoes it. With [ErrNoLease] it may or may not be.
func (z *Zone) Checkpoint(p *server.Player, done func(error)) error {
	h, err := z.holdOf(p)
	if err == nil && done != nil && h.awaited >= maxWaiters {
		err = ErrBusy
	}
	if err != nil {
		return fmt.Errorf("cluster: Checkpoint: %w", err)
	}
	z.wantCheckpoint(h, done)
	return nil
}

func (z *Zone) holdOf(p *server.Player) (*hold, error) {
	switch h := z.byPlayer[p]; {
	case !z.Leased():
		return nil, ErrNoLease
	case h == nil || h.state != playing || h.isLost:
		return nil, ErrNotHeld
	default:
		return h, nil
	}
}

func (z *Zone) wantCheckpoint(h *hold, done func(error)) {
	if done != nil {
		h.waiters, h.awaited = append(h.waiters, done), h.awaited+1
	}
	if !h.isWanted {
		h.isWanted, z.wanted = true, append(z.wanted, h)
	}
}

func (z *Zone) scheduleCheckpoint(h *hold) {
	if interval := z.config.CheckpointInterval; interval > 0 {
		z.schedule = append(z.schedule, appointment{h, time.Now().Add(interval)})
	}
}

func (z *Zone) takeCheckpoints() {
	for now, taken := time.Now(), 0; len(z.schedule) > 0 && now.After(z.schedule[0].due) && taken < maxUnaskedPerTick; {
		h := z.schedule[0].hold
		if z.schedule = z.schedule[1:]; h.state == playing {
			z.wantCheckpoint(h, nil)
			z.scheduleCheckpoint(h)
			taken++
		}
	}
	if len(z.wanted) > 0 {
		z.cargo.survey()
	}
	for _, h := range z.wanted {
		// A player that is leaving, with or without its controller, is the leave hook's to save.
		if h.isWanted = false; h.state == playing && !h.isLost && z.server.ID(h.player.Controller()) != 0 {
			z.takeCheckpoint(h)
		}
	}
	clear(z.wanted)
	z.wanted = z.wanted[:0]
}

func (z *Zone) takeCheckpoint(h *hold) {
	state, err := z.cargo.capture(z.cargo.gather(h.player.Controller(), ecs.Entity{}), h.player, z.store.limit)
	if err != nil {
		z.store.warn("a player cannot be saved", "user", h.user, "error", err)
		z.answerWaiters(h.takeWaiters(), err)
		return
	}
	r := record{Epoch: h.record.Epoch, Zone: z.config.Name, Term: h.term.number, State: state}
	if h.move != nil && h.move.step > offering {
		r.Destination = h.move.target
	}
	z.enqueue(h, r)
}

// release gives a record back, with a state. If it ends a move, only the move's target is meant to claim it.
func (z *Zone) release(h *hold, state []byte, m *move) {
	r := record{Epoch: h.record.Epoch, Zone: z.config.Name, State: state}
	if m != nil {
		r.Destination, r.Ticket = m.target, m.ticket
	}
	h.state = releasing
	z.enqueue(h, r)
}

func (h *hold) takeWaiters() (waiters []func(error)) {
	waiters, h.waiters, h.awaited = h.waiters, nil, h.awaited-len(h.waiters)
	return waiters
}

func (h *hold) newestState() []byte {
	for _, w := range [...]*write{h.queued, h.flying} {
		if w != nil {
			return w.record.State
		}
	}
	return h.record.State
}

// answerWaiters defers them, so that the game's code runs only where no step is half done.
func (z *Zone) answerWaiters(waiters []func(error), err error) {
	for _, done := range waiters {
		z.deferred = append(z.deferred, func() { done(err) })
	}
}

func (z *Zone) enqueue(h *hold, r record) {
	if h.queued == nil {
		h.queued = &write{}
	}
	h.queued.record, h.queued.waiters, h.waiters = r, append(h.queued.waiters, h.waiters...), nil
	z.writeNext(h)
}

func (z *Zone) writeNext(h *hold) {
	if h.flying != nil {
		return
	}
	w := h.queued
	if h.queued = nil; w != nil && h.isLost {
		z.answerWaiters(w.waiters, ErrNoLease)
		w = nil
	}
	if w == nil {
		if h.state == releasing {
			z.forget(h)
		}
		return
	}
	h.flying = w
	t, user, revision := h.term, h.user, h.revision
	z.start(func() func() {
		revision, err := z.writeRecord(t, user, w.record, revision)
		return func() { z.written(h, revision, err) }
	})
}

// writeRecord runs in the background.
func (z *Zone) writeRecord(t *term, user uint64, r record, revision uint64) (uint64, error) {
	if !t.isLive() {
		return 0, ErrNoLease
	}
	revision, err := z.store.swapRecord(t.ctx, playerKey(user), r, revision)
	if errors.Is(err, errSuperseded) && r.Term == 0 {
		// Nobody takes a record from a living term, so the release was stored, unanswered, and has been claimed.
		if s, unknown := z.directory.refresh(t.ctx, z.config.Name); unknown == nil && s.Term == t.number && !s.Ended {
			return 0, nil
		}
	}
	if err != nil {
		return 0, ErrNoLease
	}
	if r.Ticket != 0 {
		z.publish(z.signalTo(r.Destination, kindReleased, signal{User: user, Ticket: r.Ticket}))
	}
	return revision, nil
}

func (z *Zone) written(h *hold, revision uint64, err error) {
	w := h.flying
	h.flying, h.awaited = nil, h.awaited-len(w.waiters)
	if err == nil {
		h.record, h.revision = w.record, revision
	} else if h.isLost = true; h.state == playing {
		h.player.Kick(ErrNoLease.Error())
	}
	z.writeNext(h)
	for _, done := range w.waiters {
		done(err)
	}
}
