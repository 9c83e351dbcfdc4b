package cluster

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cellcast/cellcast/systems/cluster/internal/patch"
	"github.com/cellcast/cellcast/systems/internal/snapshot"
)

// spacingPerActor keeps cuts apart, so that encoding a zone's actors takes only a part of one processor.
const spacingPerActor = 2 * time.Microsecond

// worldCut is the part of a cut that has the zone's actors. The background sets state, isChanged and err.
type worldCut struct {
	record *ownedRecord
	copy   *snapshot.Copy
	// arrivals has the records of the actors that this is the first cut to hold, which it empties.
	arrivals []*ownedRecord
	// isLast is whether the term has ended, and no player is left in the world.
	isLast bool

	state     []byte
	isChanged bool
	err       error
}

// owesLastCut reports whether a term is ending with the zone's actors still to be stored.
func (z *Zone) owesLastCut(t *term) bool { return t.saver.world.isReady() && (z.closed || t != z.term) }

// cutWorld returns nil if the term does not save the zone's actors.
func (z *Zone) cutWorld(t *term) *worldCut {
	w := &t.saver.world
	if !w.isReady() {
		return nil
	}
	if w.record.isGone.Load() {
		z.worldFailed(ErrNotHeld)
		w.step, w.record = worldUnclaimed, nil
		if t == z.term && !z.closed {
			z.keepWorld()
		}
		return nil
	}
	c := &worldCut{record: w.record, copy: z.world.spare, arrivals: w.arrivals}
	z.world.spare, w.arrivals = nil, nil
	if c.copy == nil {
		c.copy = new(snapshot.Copy)
	}
	c.err = errPanicked
	z.panics.Try(func() {
		z.snapshots.Copy(c.copy)
		c.err = z.snapshots.AddAnnex(c.copy)
	})
	z.reportLeftBehind()
	if c.err != nil {
		c.copy = nil
	} else {
		w.size = c.copy.Len()
		if !z.server.MapLoaded() {
			c.copy.Map = z.world.destination
		}
	}
	c.isLast = z.owesLastCut(t) && !slices.ContainsFunc(t.saver.holds, func(h *hold) bool { return h.state == playing })
	if c.isLast {
		w.step = worldReleasing
	}
	return c
}

// appendUpdates runs in the background.
func (c *worldCut) appendUpdates(updates []update) []update {
	if c != nil && c.err == nil {
		c.state, c.err = c.copy.Encode(maxStateSize)
	}
	if c == nil || c.err != nil {
		return updates
	}
	c.isChanged = !bytes.Equal(c.state, c.record.state)
	if c.isChanged {
		updates = append(updates, update{c.record, c.state})
	}
	for _, o := range c.arrivals {
		updates = append(updates, update{o, nil})
	}
	return updates
}

// worldCommitted acts on a cut's result, which is err.
func (z *Zone) worldCommitted(t *term, c *worldCut, err error) {
	if c == nil {
		return
	}
	w := &t.saver.world
	z.world.spare = c.copy
	switch {
	case c.err != nil:
		z.worldFailed(c.err)
	case err != nil && c.isChanged:
		z.worldFailed(err)
	}
	if err == nil && c.err == nil {
		for _, o := range c.arrivals {
			z.discardRecord(t, o)
		}
	} else {
		w.arrivals = append(c.arrivals, w.arrivals...)
	}
	switch {
	case errors.Is(err, ErrStoreFull):
		w.step = worldReady
	case err != nil:
		w.step, w.record = worldOver, nil
	case c.isLast:
		z.world.last = c.state
		z.jobs.start(func() func() {
			// If it fails, the state is still in the journal.
			_ = t.journal.release(c.record, custody{Zone: z.config.Name})
			return func() { w.step, w.record = worldOver, nil }
		})
	default:
		z.openToArrivals(t)
	}
}

// diff returns a patch from a record's last committed state.
func (u update) diff() []byte {
	if strings.HasPrefix(u.record.key, worldKey("")) {
		return patch.AppendPieces(nil, snapshot.Pieces(u.record.state), snapshot.Pieces(u.state))
	}
	return patch.Append(nil, u.record.state, u.state)
}
