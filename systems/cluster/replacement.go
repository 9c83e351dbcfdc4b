package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// The running process's side of replacing a zone. standby.go has the new process's.
//
//	prepare    each player starts a handoff to the zone's own name, and its client waits at the new process
//	let go     in one tick: all the players, a last cut with the other actors, and the end of the term
//	resign     once that is stored, the lease is given up
//	confirm    the new process has the next term, and has let the players in
//
// Until it lets go the zone can give up with no harm done. After that all is in the store, for whichever process gets the
// next term. This one takes it if the new one does not.

const (
	// From this attempt on, one client in lateShare may be left behind, so that no client can hold up a deploy.
	lenientAttempt = 3
	lateShare      = 10
)

// Replacement is the result of another process's attempt to take the zone over.
type Replacement struct {
	// Err is nil if it has taken over. Otherwise this process goes on running the zone.
	Err error
}

// replacement is one attempt.
type replacement struct {
	successor candidate
	term      *term
	step      replacementStep
	// deadline ends the preparation, and later the wait for the successor to take the lease.
	deadline time.Time
	// failures is the zone's count of failed saves at the start, and worldKept when the cuts began to hold its actors.
	failures  uint64
	worldKept time.Time
	// moves has each player's handoff, and waiting those whose clients are at the successor.
	moves   map[*server.Player]*move
	waiting map[*move]bool
	// isRetaking is set once this process is free to take the lease again.
	isRetaking bool
}

type replacementStep uint8

const (
	gathering replacementStep = iota
	storing
	resigning
	resigned
	confirmed
	replaced
)

// succession is what lasts from one attempt to the next.
type succession struct {
	// isShared is set once another process is known to have the zone's name, by a replacement in either direction.
	isShared bool
	// failures counts the attempts that have failed, and retry is when the next may start.
	failures int
	retry    time.Time
	// nextPoll is when to ask whether the other process is running the zone.
	nextPoll  time.Time
	isPolling bool
	// linksUntil is when the last player of a replacement has come or never will. It is zero until the zone is open again.
	linksUntil time.Time
}

func (r *replacement) hasLetGo() bool { return r != nil && r.step > gathering }

// OnReplace adds a hook that runs in the process that was running the zone, with the result of each attempt of a process
// with [Config.Replace] to take it over. After a success the server is draining: close the zone once it has drained.
func (z *Zone) OnReplace(hook func(Replacement)) (remove func()) { return z.onReplace.Add(hook) }

// checkSuccessor says whether a process could take this one's players, and if so notes that there is one.
func (z *Zone) checkSuccessor(c candidate) verdict {
	schema := z.server.Schema()
	switch {
	case c.Schema != schema.Fingerprint() && c.EvolvingSchema != schema.Name():
		return refusedSchema
	case c.Capacity < len(z.holds.byPlayer):
		return refusedFull
	case z.replacement != nil && !z.replacement.successor.is(c):
		return refusedBusy
	default:
		z.succession.isShared = true
		return granted
	}
}

// considerSuccessor starts an attempt, unless one is under way, and notes the clients that have reached the successor.
func (z *Zone) considerSuccessor(c candidate) verdict {
	if v := z.checkSuccessor(c); v != granted {
		return v
	}
	if z.replacement == nil {
		if time.Now().Before(z.succession.retry) || z.standby.isAdmitting() {
			return refusedBusy
		}
		z.replacement = &replacement{
			successor: c, term: z.term, deadline: time.Now().Add(z.config.Timeout), failures: z.stats.SaveFailures,
			moves: map[*server.Player]*move{}, waiting: map[*move]bool{},
		}
	}
	for _, user := range c.Waiting {
		if h := z.holds.byUser[user]; h != nil && h.move != nil && h.move.step == dialling {
			z.replacement.waiting[h.move] = true
		}
	}
	return granted
}

// prepareReplacement runs at the end of Send.
func (z *Zone) prepareReplacement() {
	r := z.replacement
	if r == nil {
		z.dropKeptWorld()
	}
	if r == nil || r.step != gathering {
		return
	}
	if !z.Leased() {
		z.failReplacement(ErrNoLease)
		return
	}
	players, late := 0, 0
	for p := range z.server.Players {
		players++
		if m := z.moveToSuccessor(p); !r.waiting[m] || m.step == over {
			late++
		}
	}
	isOverdue, isReady := time.Now().After(r.deadline), late == 0 && !z.hasOtherMoves()
	if isOverdue && z.succession.failures+1 >= lenientAttempt {
		isReady = late <= players/lateShare
	}
	isWorldInCut := z.cutsHoldWorld(r)
	switch {
	case z.stats.SaveFailures > r.failures:
		z.failReplacement(z.lastFailure)
	case isReady && isWorldInCut:
		if z.finishAllRequests() && z.mayCut(r.term) {
			z.letGoOfAll()
		}
	case isOverdue:
		z.failReplacement(fmt.Errorf("%w: %d of %d clients did not reach the new process", wire.ErrTimeout, late, players))
	}
}

// cutsHoldWorld has the cuts hold the zone's actors, and reports whether one has. So a state that cannot be stored is found
// while the zone can still give up.
func (z *Zone) cutsHoldWorld(r *replacement) bool {
	s := &r.term.saver
	if !s.world.isReady() {
		if !r.term.journal.owns(worldKey(z.config.Name)) {
			z.keepWorld()
		}
		return false
	}
	if r.worldKept.IsZero() {
		r.worldKept, s.isWanted = z.server.Now(), true
		return false
	}
	return !s.last.Before(r.worldKept)
}

// owns reports whether the term has a record that it has not yet given back.
func (j *journal) owns(key string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	for o := range j.owned {
		if o.key == key {
			return true
		}
	}
	return false
}

// dropKeptWorld deletes the actors that were stored only for an attempt which has failed.
func (z *Zone) dropKeptWorld() {
	t := z.term
	if t == nil || z.config.SaveActors || !t.saver.world.isReady() || t.saver.inFlight != nil {
		return
	}
	z.discardRecord(t, t.saver.world.record)
	t.saver.world = termWorld{}
}

// moveToSuccessor returns a player's handoff, which it starts if need be, or nil if the player is in another.
func (z *Zone) moveToSuccessor(p *server.Player) *move {
	r, h := z.replacement, z.holds.byPlayer[p]
	if r.moves[p] != nil || h == nil || h.state != playing || h.move != nil {
		return r.moves[p]
	}
	m := &move{hold: h, user: h.user, player: p, actor: p.Controller(), target: z.config.Name}
	h.move, r.moves[p] = m, m
	z.beginMove(m)
	m.ticket, m.deadline = r.successor.ticket(h.user), r.deadline.Add(z.config.Timeout)
	z.offered(m, r.successor.DialTarget, nil)
	return m
}

// hasOtherMoves reports whether a handoff from or to another zone is under way. Its client may need this process yet.
func (z *Zone) hasOtherMoves() bool {
	return len(z.moves.departed) > 0 ||
		slices.ContainsFunc(z.holds.entering, func(h *hold) bool { return h.ticket != 0 && h.state < playing }) ||
		slices.ContainsFunc(z.moves.active, func(m *move) bool { return m.step != over && m.target != z.config.Name })
}

// finishAllRequests asks for every player, so that their waits run together.
func (z *Zone) finishAllRequests() bool {
	areFinished := true
	for _, m := range z.moves.active {
		if m.target == z.config.Name && m.step == dialling && !z.finishRequests(m) {
			areFinished = false
		}
	}
	return areFinished
}

// letGoOfAll ends the term too, so the players who have no handoff are kicked and saved.
func (z *Zone) letGoOfAll() {
	r := z.replacement
	z.snapshots.BeginLettingGo()
	for _, m := range z.moves.active {
		if m.target == z.config.Name && m.step == dialling {
			z.letGo(m)
			// The record cannot tell the two processes apart, so only a signal gives the outcome.
			m.nextPoll = time.Time{}
			// Its client may have to wait out the lease of a successor that crashes.
			m.deadline = m.deadline.Add(z.config.Lease)
		}
	}
	r.step, r.moves, r.waiting = storing, nil, nil
	z.succession.linksUntil = time.Time{}
	z.endTerm()
	// A later term of this process has to load what the successor may have made of the actors.
	z.world.wanted = true
	z.jobs.later(func() { hooks.TryEach(&z.panics, &z.onLease, LeaseChange{}) })
}

// relink restores the references to the entities of a replacement that have come in this Receive.
func (z *Zone) relink() {
	s := &z.succession
	if !z.snapshots.IsLinking() || !z.isOpen() {
		return
	}
	z.panics.Try(z.snapshots.Relink)
	if s.linksUntil.IsZero() {
		s.linksUntil = time.Now().Add(z.config.Timeout + z.config.Lease)
	} else if time.Now().After(s.linksUntil) {
		s.linksUntil = time.Time{}
		z.snapshots.EndLinking()
	}
}

// takesReplacementLogin keeps a login that comes from the process being replaced, or back to it, until the zone is open.
func (z *Zone) takesReplacementLogin(login *server.Login) bool {
	if z.closed {
		return false
	}
	if z.replacement.hasLetGo() && len(login.Ticket) > 0 && z.moves.departed[login.Peer.UserID] != nil {
		z.presentTicket(login)
		return true
	}
	return z.standby.takes(login)
}

// readReturning returns the record of a client that is back from the successor. If that had claimed the record, its term has
// ended, since this process has the lease.
func (z *Zone) readReturning(ctx context.Context, who claimant) (version, error) {
	found, err := z.store.getRecord(ctx, playerKey(who.user))
	isUnclaimed := found.Term == 0 && found.Ticket == who.ticket
	if err == nil && !isUnclaimed && (found.Zone != z.config.Name || found.Origin != z.config.Name) {
		return version{}, errDisplaced
	}
	return found, err
}

// advanceReplacement runs in Receive, and takes the steps after letting go.
func (z *Zone) advanceReplacement() {
	r := z.replacement
	switch {
	case r == nil && z.succession.isShared && z.term == nil && len(z.saving) == 0:
		// This process has lost its lease, and the other may have taken it.
		z.pollHolder()
	case r == nil:
	case r.step == storing && !slices.Contains(z.saving, r.term):
		r.step = resigning
		z.snapshots.EndLettingGo()
		z.startResigning(r.term, func() { r.step, r.deadline = resigned, time.Now().Add(z.config.Timeout) })
	case r.step == resigned && z.isOpen():
		z.failReplacement(errors.New("the new process stopped before it had taken over"))
	case r.step == resigned && z.term == nil:
		z.awaitSuccessor(r)
	case r.step == confirmed && len(z.moves.departed) == 0 && z.calls.sender.Pending() == 0:
		r.step = replaced
		z.server.Drain(server.DrainConfig{Message: "the zone has been replaced"})
		hooks.TryEach(&z.panics, &z.onReplace, Replacement{})
	}
}

// startResigning gives up the lease of an ended term for the other process, and then runs a function in the tick.
func (z *Zone) startResigning(t *term, then func()) {
	z.jobs.start(func() func() {
		ctx, cancel := context.WithTimeout(z.ctx, z.config.Lease)
		defer cancel()
		_ = z.endLease(ctx, t.number, true) // If it fails, the lease has run out by now.
		return then
	})
}

func (z *Zone) awaitSuccessor(r *replacement) {
	s := z.directory.find(z.config.Name)
	hasLease := s.isUp() && s.Term != r.term.number
	if !hasLease && !r.isRetaking && (s.Term > r.term.number || time.Now().After(r.deadline)) {
		r.isRetaking = true
		close(r.term.vacated)
	}
	if hasLease {
		z.pollHolder()
	}
}

// pollHolder ends this process's part once another is running the zone.
func (z *Zone) pollHolder() {
	s := &z.succession
	if s.isPolling || time.Now().Before(s.nextPoll) || z.server.Draining() {
		return
	}
	s.isPolling = true
	z.jobs.start(func() func() {
		reply, _ := z.store.askHolder(z.ctx, z.config.Name, kindConfirm, candidate{})
		return func() {
			s.isPolling, s.nextPoll = false, time.Now().Add(standbyInterval)
			if reply.Verdict == granted && z.term == nil && !slices.Contains(z.calls.terms, reply.Term) {
				z.replacement = &replacement{step: confirmed}
			}
		}
	})
}

func (z *Zone) failReplacement(why error) {
	for _, m := range z.moves.active {
		if m.target == z.config.Name {
			z.cancelMove(m, why)
		}
	}
	z.replacement = nil
	z.succession.failures++
	z.succession.retry = time.Now().Add(z.config.Timeout)
	z.store.warn("the zone could not be replaced", "zone", z.config.Name, "error", why)
	result := Replacement{fmt.Errorf("cluster: replacing zone %s: %w", z.config.Name, why)}
	z.jobs.later(func() { hooks.TryEach(&z.panics, &z.onReplace, result) })
}
