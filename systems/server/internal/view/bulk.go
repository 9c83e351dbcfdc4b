package view

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/systems/server/internal/store"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/bunch"
)

// A slot whose record is too large for a packet joins its view's bulk queue. Before the views are next packed, the
// bulk sender gives them turns, in which each encodes its most urgent records and puts them on its bulk stream.
// That stream keeps its order, so it gets no more than the link is about to send. A slot then sends nothing until
// its record has arrived.

const (
	// The unacknowledged bytes of a bulk stream start at minBulkWindow and double in each round trip, as in TCP's slow
	// start. The link has no limit of its own until its path has been flooded.
	minBulkWindow, maxBulkWindow = 32 << 10, 512 << 10
	// maxBulkUnsent is the most that a link sends in a tick.
	maxBulkUnsent = 64 * wire.MaxDatagram
	// maxBulkPerTurn bounds the bytes that a client must inflate and decode for one tick.
	maxBulkPerTurn = 512 << 10

	// bulkWork is the work of a tick. Compressing a byte costs 1, and so does encoding one.
	bulkWork = 512 << 10
	// Copying is this many times cheaper.
	copiedPerWork = 8
	// rankWork is the work of ranking one waiting slot.
	rankWork = 16
)

// BulkSender shares out a tick's work on large records. It runs on the ticking goroutine, so that what is sent does
// not depend on the workers. Its zero value is ready.
type BulkSender struct {
	// isWanted is set while any view may have a bulk queue. Workers set it.
	isWanted   atomic.Bool
	compressor compressor
	// work is what this tick has done.
	work   int
	views  []*View
	ranked []bulkEntry
}

// bulkQueue is a view's slots that wait for the bulk stream.
type bulkQueue struct {
	entries map[int32]bulkEntry
	// start is the stream's position when the queue was made.
	start uint64
	// servedAt is the tick of its last turn.
	servedAt wire.Tick
}

type bulkEntry struct {
	slot int32
	// id tells the actor from a later one in the same slot.
	id                wire.NetID
	queuedAt, pacedAt wire.Tick
	pace              Pace
	// urgency is set when the entries are ranked.
	urgency int
}

// extent bounds from below the record that a slot's client lacks.
func (v *View) extent(s int32) layout.Extent {
	st, actor := v.frame.Store, v.actors[s]
	if actor == 0 || !st.MayHaveParts(actor) {
		return layout.Extent{}
	}
	b, bit := v.locate(s)
	return st.Extent(actor, v.Viewer(s), b.known&bit == 0, store.Opening{Fresh: b.fresh&bit != 0, Baseline: v.baseline(s)})
}

// sendBulk takes a record that has no room in a packet. One that is too small to compress need not queue for an idle stream.
func (v *View) sendBulk(s int32, op uint64, record []byte) {
	isIdle := v.link.Backlog(bunch.Bulk) < minBulkWindow && (v.bulk == nil || len(v.bulk.entries) == 0)
	if isIdle && len(record) < minCompressed {
		v.pushBulk(s, v.recordMessage(v.scratch, s, op, record, nil))
	} else {
		v.queueBulk(s)
	}
}

func (v *View) pushBulk(s int32, message *wire.BitWriter) {
	b, bit := v.locate(s)
	b.queued &^= bit
	b.markSent(bit)
	v.await(s, wait{stream: bunch.Bulk, until: v.send(bunch.Bulk, message), before: v.frame.NextEpoch})
}

// hasUnsentBulk reports whether a record has yet to leave, so that the client cannot know that it is coming.
func (v *View) hasUnsentBulk() bool {
	if len(v.waits) == 0 {
		return false
	}
	stream := v.link.Progress(bunch.Bulk)
	return stream.Sent < stream.Queued
}

// queueBulk sets a slot aside. One that was reset while it waited keeps its place.
func (v *View) queueBulk(s int32) {
	b, bit := v.locate(s)
	b.queued &^= bit
	b.blocked |= bit
	if v.bulk == nil {
		v.bulk = &bulkQueue{entries: map[int32]bulkEntry{}, start: v.link.Progress(bunch.Bulk).Queued}
		v.frame.Bulk.isWanted.Store(true)
	}
	if v.bulk.entries[s].id != v.slots[s].id {
		tick := v.frame.Tick
		v.bulk.entries[s] = bulkEntry{slot: s, id: v.slots[s].id, queuedAt: tick, pacedAt: tick, pace: v.pacer.Pace(v.actors[s])}
	}
}

// Send gives the views their turns, the one that has waited longest first. Call it once a tick, after the store has
// encoded and before any view's Diff.
func (b *BulkSender) Send(views iter.Seq[*View], interval time.Duration, scratch *Scratch) {
	b.compressor.tick()
	if !b.isWanted.Load() {
		b.work = 0
		return
	}
	for v := range views {
		if v.bulk != nil && len(v.bulk.entries) == 0 && v.link.Backlog(bunch.Bulk) == 0 {
			v.bulk = nil
		}
		if v.bulk != nil {
			b.views = append(b.views, v)
		}
	}
	b.isWanted.Store(len(b.views) > 0)
	slices.SortStableFunc(b.views, func(a, b *View) int { return cmp.Compare(a.bulk.servedAt, b.bulk.servedAt) })
	// Records that went ahead of calls must not take all the work.
	b.work = min(b.work, bulkWork/2)
	for _, v := range b.views {
		if b.work < bulkWork && len(v.bulk.entries) > 0 && v.heldUntil == 0 && v.hasBulkRoom(interval) {
			b.serve(v, interval, scratch)
		}
	}
	clear(b.views)
	b.views, b.work = b.views[:0], 0
}

// hasBulkRoom reports whether the link would run short of bulk bytes, and its path is known to carry more.
func (v *View) hasBulkRoom(interval time.Duration) bool {
	stream, stats := v.link.Progress(bunch.Bulk), v.link.Stats()
	unsent, window := int64(maxBulkUnsent), min(maxBulkWindow, minBulkWindow+int64(stream.Acknowledged)-int64(v.bulk.start))
	if stats.ByteRate != 0 {
		carriedIn := func(d time.Duration) int64 { return int64(float64(stats.ByteRate) * d.Seconds()) }
		// Repairing a loss holds up the acknowledged position for a few round trips.
		unsent, window = min(unsent, carriedIn(2*interval)), min(window, carriedIn(4*(stats.RoundTrip+interval)))
	}
	return int64(stream.Queued-stream.Sent) <= unsent && int64(stream.Queued-stream.Acknowledged) < max(minBulkWindow, window)
}

// serve is one view's turn.
func (b *BulkSender) serve(v *View, interval time.Duration, scratch *Scratch) {
	v.catchUp()
	v.applyAckResults()
	v.bulk.servedAt = v.frame.Tick
	b.ranked = v.rankBulk(b.ranked[:0])
	b.work += rankWork * len(b.ranked)
	encoded := 0
	for _, entry := range b.ranked {
		delete(v.bulk.entries, entry.slot)
		encoded += b.push(v, entry.slot, scratch)
		if b.work >= bulkWork || encoded >= maxBulkPerTurn || !v.hasBulkRoom(interval) {
			return
		}
	}
}

// push puts a slot's record on the bulk stream, and returns its size before compression.
func (b *BulkSender) push(v *View, s int32, scratch *Scratch) int {
	block, bit := v.locate(s)
	copied := v.extent(s).Copied / 8
	op, record, _ := v.encode(s, block.known&bit != 0, v.baseline(s), &scratch.record)
	deflated, work := b.compressor.compress(record)
	b.work += work + max(0, len(record)-copied) + copied/copiedPerWork
	v.pushBulk(s, v.recordMessage(scratch, s, op, record, deflated))
	return len(record)
}

// compressAheadOfCall returns nil once the tick's work is done, since the call cannot wait.
func (b *BulkSender) compressAheadOfCall(record []byte) []byte {
	if b.work >= bulkWork {
		return nil
	}
	deflated, work := b.compressor.compress(record)
	b.work += work
	return deflated
}

// rankBulk lists the waiting slots: the connection's own first, and then by their priority times the ticks that they
// have waited, so that none starves. Of two equals the nearer goes first.
func (v *View) rankBulk(ranked []bulkEntry) []bulkEntry {
	for _, entry := range v.bulk.entries {
		ranked = append(ranked, entry)
	}
	// The pacer runs a game's hooks, which must not see a map's order.
	slices.SortFunc(ranked, func(a, b bulkEntry) int { return cmp.Compare(a.slot, b.slot) })
	kept, tick := ranked[:0], v.frame.Tick
	for _, entry := range ranked {
		if !v.awaitsBulk(entry) {
			v.dropBulk(entry)
			continue
		}
		if tick-entry.pacedAt >= paceRefreshTicks {
			entry.pace, entry.pacedAt = v.pacer.Pace(v.actors[entry.slot]), tick
			v.bulk.entries[entry.slot] = entry
		}
		// Levels are logarithms, so their sum ranks as the product does.
		entry.urgency = int(entry.pace.Level) + int(LevelOf(float64(tick-entry.queuedAt)))
		if b, bit := v.locate(entry.slot); b.driven&bit != 0 {
			entry.urgency = math.MaxInt
		}
		kept = append(kept, entry)
	}
	slices.SortFunc(kept, func(a, b bulkEntry) int {
		return cmp.Or(cmp.Compare(b.urgency, a.urgency), cmp.Compare(a.pace.Distance, b.pace.Distance), cmp.Compare(a.slot, b.slot))
	})
	return kept
}

// awaitsBulk reports whether an entry's slot still has a record that may be sent.
func (v *View) awaitsBulk(entry bulkEntry) bool {
	s := entry.slot
	b, bit := v.locate(s)
	return v.holds(entry) && b.pending&bit != 0 && v.currentWait[s] == 0 && !v.frame.Store.IsOversize(v.actors[s]) &&
		(!v.holdsArrivals || !v.slots[s].neverSent)
}

func (v *View) holds(entry bulkEntry) bool {
	return v.actors[entry.slot] != 0 && v.slots[entry.slot].id == entry.id
}

// dropBulk leaves an entry's slot to be packed as any other is.
func (v *View) dropBulk(entry bulkEntry) {
	delete(v.bulk.entries, entry.slot)
	if b, bit := v.locate(entry.slot); v.holds(entry) && v.currentWait[entry.slot] == 0 {
		b.blocked &^= bit
	}
}
