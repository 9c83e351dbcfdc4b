package cluster

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/systems/server"
)

// The new process's side of replacing a zone. replacement.go has the steps.

const (
	// standbyInterval is the time between a process's requests to the other.
	standbyInterval = 100 * time.Millisecond
	// longestGrouping bounds how long a client waits for the others' records, and for the neighbours' ghosts.
	longestGrouping = 2 * time.Second
)

// standby lasts from Join until the last client of the former process may have come.
type standby struct {
	self candidate
	// logins has, by user, the clients that wait for the zone to open.
	logins map[uint64]*waitingLogin
	// nextRequest is when to ask the running process again.
	nextRequest               time.Time
	isRequesting, isAcquiring bool
	hasHadLease               bool
	// opened is when the zone had its lease and could load its actors, or zero.
	opened time.Time
	// group has the holds that are let in together, so that no client loses sight of another. It is nil once they
	// have joined.
	group      map[*hold]bool
	isAccepted bool
}

type waitingLogin struct {
	login      *server.Login
	isReported bool
}

// isAdmitting reports whether the zone has yet to let in the former process's players.
func (s *standby) isAdmitting() bool { return s != nil && s.group != nil }

// isGathering reports whether the zone still waits for those players' records, or for the ghosts.
func (s *standby) isGathering() bool { return s.isAdmitting() && !s.isAccepted }

// delays reports whether a hold's login must wait for the rest of its group.
func (s *standby) delays(h *hold) bool { return s != nil && s.group[h] && !s.isAccepted }

// standBy makes the zone a standby, if it is to replace a process that is running. It blocks.
func (z *Zone) standBy(ctx context.Context) error {
	schema := z.server.Schema()
	self := candidate{
		Secret: []byte(rand.Text()), DialTarget: z.config.DialTarget, Addresses: z.config.PublicAddresses,
		Capacity: z.config.Capacity, Schema: schema.Fingerprint(),
	}
	if schema.IsEvolving() {
		self.EvolvingSchema = schema.Name()
	}
	for z.config.Replace && z.directory.find(z.config.Name).isUp() {
		reply, err := z.store.askHolder(ctx, z.config.Name, kindCheck, self)
		switch {
		case errors.Is(err, ErrNoZone):
			// It has crashed, or is of a release that cannot be replaced.
			return nil
		case err == nil && reply.Verdict == granted:
			z.standby = &standby{self: self, logins: map[uint64]*waitingLogin{}, group: map[*hold]bool{}}
			z.world.wanted = true
			return nil
		case err == nil:
			return reply.Verdict.err()
		case !pause(ctx, retryPause):
			return context.Cause(ctx)
		}
	}
	return nil
}

// takes reports whether a login comes from the former process, and if so keeps it.
func (s *standby) takes(login *server.Login) bool {
	user := login.Peer.UserID
	if s == nil || len(login.Ticket) != 8 || binary.LittleEndian.Uint64(login.Ticket) != s.self.ticket(user) {
		return false
	}
	if earlier := s.logins[user]; earlier != nil {
		earlier.login.Refuse(errDisplaced.Error())
	}
	s.logins[user] = &waitingLogin{login: login}
	return true
}

// advanceStandby runs in Receive. So a process whose tick hangs asks for nothing, and takes no lease.
func (z *Zone) advanceStandby() {
	s := z.standby
	if s == nil {
		return
	}
	maps.DeleteFunc(s.logins, func(_ uint64, w *waitingLogin) bool { return w.login.Err() != nil })
	switch {
	case z.closed:
	case s.isAdmitting() && z.term != nil && z.term.saver.world.step == worldOver:
		z.giveBack()
	case s.hasHadLease:
		z.admitWaiting(s)
	case s.isAcquiring:
	case !z.directory.find(z.config.Name).isUp():
		z.takeLease(s)
	case !s.isRequesting && time.Now().After(s.nextRequest):
		z.requestReplacement(s)
	}
}

func (z *Zone) requestReplacement(s *standby) {
	request := s.self
	var reported []*waitingLogin
	for user, w := range s.logins {
		if !w.isReported && w.login.Deciding() && len(reported) < maxWaiting {
			request.Waiting, reported = append(request.Waiting, user), append(reported, w)
		}
	}
	s.isRequesting = true
	z.jobs.start(func() func() {
		reply, err := z.store.askHolder(z.ctx, z.config.Name, kindReplace, request)
		if err == nil && reply.Verdict != refusedBusy && reply.Verdict != granted {
			z.store.warn("the running zone refuses to be replaced", "zone", z.config.Name, "error", reply.Verdict.err())
		}
		return func() {
			s.isRequesting, s.nextRequest = false, time.Now().Add(standbyInterval)
			for _, w := range reported {
				w.isReported = reply.Verdict == granted
			}
		}
	})
}

func (z *Zone) takeLease(s *standby) {
	ctx, cancel := context.WithTimeout(z.ctx, z.config.Timeout)
	s.isAcquiring = true
	z.jobs.start(func() func() {
		defer cancel()
		t, first, err := z.acquire(ctx, 0)
		if err != nil {
			z.store.warn("the zone cannot get a lease", "zone", z.config.Name, "error", err)
			pause(ctx, maxRetryPause)
			return func() { s.isAcquiring = false }
		}
		return func() {
			s.hasHadLease, z.succession.isShared = true, true
			go z.keepLease(t, first)
			z.beginTerm(t)
		}
	})
}

// giveBack ends a term that cannot load the zone's actors, so that the former process takes the next.
func (z *Zone) giveBack() {
	t := z.term
	z.endTerm()
	hooks.TryEach(&z.panics, &z.onLease, LeaseChange{})
	z.startResigning(t, func() { z.server.Drain(server.DrainConfig{Message: "the zone cannot load its actors"}) })
}

// admitWaiting turns the waiting logins into handoffs that the zone expects.
func (z *Zone) admitWaiting(s *standby) {
	if !z.isOpen() && !z.isReadyToLoad() {
		return
	}
	if s.opened.IsZero() {
		s.opened = time.Now()
	}
	limit := z.config.Timeout + z.config.Lease
	for _, user := range slices.Sorted(maps.Keys(s.logins)) {
		login := s.logins[user].login
		if z.holds.byUser[user] != nil {
			login.Refuse(errDisplaced.Error())
			continue
		}
		h := z.holds.reserve(user, z.term, limit)
		h.login, h.ticket, h.arrival.From = login, s.self.ticket(user), z.config.Name
		if !s.isAccepted {
			s.group[h] = true
		}
	}
	clear(s.logins)
	if s.group != nil {
		z.admitGroup(s)
	} else if time.Since(s.opened) > limit {
		z.standby = nil
	}
}

// admitGroup lets the group in once each of its records has been claimed.
func (z *Zone) admitGroup(s *standby) {
	slowest := forgotten
	for h := range s.group {
		slowest = min(slowest, h.state)
	}
	hasGhosts := z.borders == nil || len(z.Neighbours()) == len(z.borders.neighbours)
	// The neighbours drop the ghosts of a zone that sends nothing for most of its lease.
	longest := min(longestGrouping, z.config.Timeout/2, z.config.Lease/4)
	switch {
	case s.isAccepted && (slowest >= playing || time.Since(s.opened) > z.config.Timeout):
		s.group = nil
	case !s.isAccepted && (slowest >= admitted && hasGhosts || time.Since(s.opened) > longest):
		z.jobs.later(func() { z.acceptGroup(s) })
	}
}

// acceptGroup runs at the start of a Receive, so that the players join in the one that loads the actors.
func (z *Zone) acceptGroup(s *standby) {
	s.isAccepted = true
	z.advanceWorld()
	for _, h := range z.holds.entering {
		if s.group[h] && h.state == admitted {
			z.admit(h)
		}
	}
}
