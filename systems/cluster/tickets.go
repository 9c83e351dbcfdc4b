package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"time"

	"github.com/cellcast/cellcast/systems/server"
)

// The target's side of a player's handoff.

// readyInterval is how often a target repeats that it is ready, and looks at the record in case it was not told to.
const readyInterval = 250 * time.Millisecond

var errCancelled = errors.New("the handoff was called off")

// releaseWaiters has a channel, by ticket, for each handoff whose release is awaited. It is safe for concurrent use.
type releaseWaiters struct{ awaited sync.Map }

func (r *releaseWaiters) wake(ticket uint64) {
	if released, isAwaited := r.awaited.LoadAndDelete(ticket); isAwaited {
		close(released.(chan struct{}))
	}
}

func (z *Zone) considerOffer(offer signal) verdict {
	schema := z.server.Schema()
	isOtherVersion := schema.IsEvolving() && offer.SchemaName == schema.Name()
	if offer.Schema != schema.Fingerprint() && !isOtherVersion {
		return refusedSchema
	}
	if z.replacement != nil {
		return refusedBusy
	}
	if offer.User == 0 && z.server.Draining() {
		return refusedFull
	}
	if offer.User == 0 {
		return granted
	}
	// An offer shows that any earlier one for the user is over.
	if earlier := z.holds.byUser[offer.User]; earlier != nil && earlier.ticket != 0 {
		z.abandon(earlier, errCancelled)
	}
	switch {
	case z.holds.byUser[offer.User] != nil || offer.Ticket == 0:
		return refusedBusy
	case z.occupancy() >= z.config.Capacity:
		return refusedFull
	}
	// The source may let go at the last moment, and then has its lease in which to store the record.
	h := z.holds.reserve(offer.User, z.term, offer.Timeout+z.config.Lease)
	h.ticket, h.arrival.From = offer.Ticket, offer.From
	return granted
}

// presentTicket takes a login that comes by a handoff, or back from one.
func (z *Zone) presentTicket(login *server.Login) {
	var ticket uint64
	if len(login.Ticket) == 8 {
		ticket = binary.LittleEndian.Uint64(login.Ticket)
	}
	switch h, m := z.holds.byUser[login.Peer.UserID], z.moves.departed[login.Peer.UserID]; {
	case m != nil && m.ticket == ticket:
		z.logins.add(login, m, z.config.LoginTimeout)
	case h != nil && h.state == expected && h.login == nil && h.ticket == ticket:
		h.login = login
	default:
		login.Refuse("the zone is not expecting that handoff")
	}
}

// awaitRelease tells the source that the client is here, and returns the record once the source has let go of it.
func (z *Zone) awaitRelease(ctx context.Context, who claimant) (version, error) {
	released := make(chan struct{})
	z.releases.awaited.Store(who.ticket, released)
	defer z.releases.awaited.Delete(who.ticket)
	if who.from == z.config.Name {
		// A process that is replaced lets go of its players before its lease, so its signal has come and gone.
		z.releases.wake(who.ticket)
	}
	for ctx.Err() == nil {
		z.publish(z.signalTo(who.from, kindReady, signal{User: who.user, Ticket: who.ticket}))
		select {
		case <-released:
			released = nil
		case <-time.After(readyInterval):
		case <-ctx.Done():
		}
		found, err := z.store.getRecord(ctx, playerKey(who.user))
		if err != nil || found.Term == 0 && found.Ticket == who.ticket && found.Destination == z.config.Name {
			return found, err
		}
		if found.Zone != who.from {
			return version{}, errDisplaced
		}
	}
	return version{}, context.Cause(ctx)
}
