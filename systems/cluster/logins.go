package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// maxApplicants is the most logins that may wait for the game's own hooks, or for an earlier session to end.
const maxApplicants = 1 << 16

// applicant is a login for which the zone has yet to claim a record.
type applicant struct {
	login    *server.Login
	deadline time.Time
}

type logins struct {
	applicants []*applicant
	// applying has each user's newest.
	applying map[uint64]*applicant
}

// preLogin is the server's pre-login hook.
func (z *Zone) preLogin(login *server.Login) {
	user := login.Peer.UserID
	switch {
	case user == 0:
		login.Refuse("the token names no user")
	case login.SplitScreen:
		login.Refuse("a zone takes one player per connection")
	case !z.isOpen():
		login.Refuse(ErrNoLease.Error())
	case len(login.Ticket) > 0:
		z.presentTicket(login)
	case len(z.applicants) >= maxApplicants:
		login.Refuse(ErrBusy.Error())
	default:
		if earlier := z.applying[user]; earlier != nil {
			z.turnAway(earlier, errDisplaced)
		}
		a := &applicant{login, time.Now().Add(z.config.LoginTimeout)}
		z.applying[user], z.applicants = a, append(z.applicants, a)
	}
}

func (z *Zone) turnAway(a *applicant, why error) {
	if a.login != nil {
		a.login.Refuse(why.Error())
		z.dismiss(a)
	}
}

func (z *Zone) dismiss(a *applicant) {
	delete(z.applying, a.login.Peer.UserID)
	a.login = nil
}

// advanceApplicants touches no record for a login until the game's own hooks have accepted it.
func (z *Zone) advanceApplicants() {
	for _, a := range z.applicants {
		if a.login == nil {
			continue
		}
		user := a.login.Peer.UserID
		switch earlier := z.byUser[user]; {
		case time.Now().After(a.deadline):
			z.turnAway(a, wire.ErrTimeout)
		case !a.login.Deciding() || !z.isOpen():
		case earlier != nil:
			if err := z.evict(earlier).err(); err != nil {
				z.turnAway(a, err)
			}
		case len(z.byUser) >= z.config.Capacity:
			z.turnAway(a, wire.ErrFull)
		default:
			h := z.reserve(user, time.Until(a.deadline))
			h.login = a.login
			z.dismiss(a)
			z.claim(h, z.awaitFree)
		}
	}
	z.applicants = slices.DeleteFunc(z.applicants, func(a *applicant) bool { return a.login == nil })
}

// claimant is what the background needs to know of a hold.
type claimant struct {
	user, ticket uint64
	from         string
}

// claim takes authority over a record, once await has returned it as one that may be taken, and then lets the login in.
func (z *Zone) claim(h *hold, await func(context.Context, claimant) (record, uint64, error)) {
	t, who := h.term, claimant{h.user, h.ticket, h.arrival.From}
	waiting, stop := context.WithCancelCause(t.ctx)
	h.state, h.stopClaim = claiming, stop
	z.start(func() func() {
		defer stop(nil)
		for {
			found, revision, err := await(waiting, who)
			ours := record{Epoch: found.Epoch + 1, Zone: z.config.Name, Term: t.number, State: found.State}
			if err == nil {
				// Only the end of the term may leave a write's outcome open, since that frees the record either way.
				revision, err = z.store.swapRecord(t.ctx, playerKey(who.user), ours, revision)
			}
			if !errors.Is(err, errSuperseded) {
				return func() { z.claimed(h, found.Zone, ours, revision, err) }
			}
		}
	})
}

func (z *Zone) claimed(h *hold, from string, ours record, revision uint64, err error) {
	if errors.Is(err, wire.ErrMalformed) || errors.Is(err, wire.ErrVersion) {
		z.store.warn("a player's record cannot be opened", "user", h.user, "error", err)
		err = errUnreadable
	} else if err == nil && !h.term.isLive() {
		err = ErrNoLease
	}
	if err != nil {
		if h.login != nil {
			h.login.Refuse(refusalOf(err).Error())
		}
		z.forget(h)
		return
	}
	h.state, h.record, h.revision = admitted, ours, revision
	if h.login == nil {
		z.abandon(h, wire.ErrLeft)
		return
	}
	h.arrival = Arrival{From: from, Handoff: h.ticket != 0, New: len(ours.State) == 0, Epoch: ours.Epoch}
	if h.ticket != 0 {
		// Such a client has no map to load.
		h.deadline = time.Now().Add(z.config.Timeout)
	}
	h.login.Accept(nil)
}

// refusalOf returns what a client may know of why its claim failed.
func refusalOf(err error) error {
	for _, known := range [...]error{ErrOnline, errUnreadable, errDisplaced} {
		if errors.Is(err, known) {
			return known
		}
	}
	return ErrNoLease
}

// awaitFree returns a user's record once no living term owns it, and meanwhile asks its zone to let go.
func (z *Zone) awaitFree(ctx context.Context, who claimant) (record, uint64, error) {
	for wait := retryPause; ; wait = min(2*wait, maxRetryPause) {
		r, revision, err := z.store.getRecord(ctx, playerKey(who.user))
		if err != nil {
			return r, 0, err
		}
		isFree, keeper := r.Term == 0, r.Zone
		if isFree && r.Ticket != 0 {
			keeper = r.Destination
		} else if isFree {
			return r, revision, nil
		} else if isFree, err = z.directory.hasEnded(ctx, r.Zone, r.Term); err != nil || isFree {
			return r, revision, err
		}
		if keeper != z.config.Name && errors.Is(z.askToEvict(ctx, keeper, who.user), ErrOnline) {
			return r, 0, ErrOnline
		}
		if isFree {
			return r, revision, nil
		}
		pause(ctx, wait)
	}
}

func (z *Zone) askToEvict(ctx context.Context, zone string, user uint64) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	m := z.signalTo(zone, kindEvict, signal{User: user})
	reply, err := z.store.ask(ctx, m.subject, m.data)
	if err != nil {
		return err
	}
	return reply.Verdict.err()
}
