package server

import (
	"slices"

	"github.com/kelindar/bitmap"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/bitset"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/systems/server/internal/border"
	"github.com/cellcast/cellcast/systems/server/internal/store"
	"github.com/cellcast/cellcast/wire"
)

// maxArrivalBytes bounds what one frame spends on actors that the neighbour does not have yet. The rest wait for later frames.
const maxArrivalBytes = 256 << 10

// exporter knows what one neighbour lacks. While the link has no room it takes notes, so the next whole frame has the newest
// values and none of those in between. Only a reliable call cannot wait, since its target may end. An actor's slot is its index.
type exporter struct {
	// sent has the actors that the neighbour has, and waiting those that it is to get.
	sent, waiting bitmap.Bitmap
	// stale has the actors that need a full record in the next frame, and changed those that need a delta.
	stale, changed bitmap.Bitmap
	// listed is the memory of the changed actors, as a list.
	listed []store.Index
	// polled has the actors whose changes must be looked for.
	polled bitmap.Bitmap
	// since is the first epoch of which the neighbour may lack a change.
	since layout.Epoch

	endings []slotEnding
	claims  []claim
	// calls has this tick's, and called the actors that they need.
	calls      []border.Call
	called     []store.Index
	hasGreeted bool
}

// claim is an actor that the server has taken over, and its epoch at the time.
type claim struct {
	id    wire.NetID
	epoch uint64
}

type slotEnding struct {
	slot   store.Index
	ending border.Ending
}

func (x *exporter) begin(actor store.Index) {
	if !x.sent.Contains(uint32(actor)) {
		x.waiting.Set(uint32(actor))
	}
}

func (x *exporter) end(actor store.Index, ending border.Ending) {
	if x.sent.Contains(uint32(actor)) {
		x.endings = append(x.endings, slotEnding{actor, ending})
	}
	for _, set := range [...]*bitmap.Bitmap{&x.sent, &x.waiting, &x.stale, &x.changed, &x.polled} {
		set.Remove(uint32(actor))
	}
}

// restart begins a stream in which the neighbour gets every actor afresh. Its number comes from the clock, so that it
// differs from those of an earlier process.
func (b *Border) restart() {
	t := b.table
	b.link.Restart(max(uint64(t.clock.Now.UnixNano()), b.link.Stream()+1, 1))
	b.out = exporter{}
	for actor := range t.actors.store.All {
		if b.wants(actor) {
			b.out.begin(actor)
		}
	}
}

// writeFrame gives the link this tick's frame. The form is described in package border.
func (b *Border) writeFrame(nextEpoch layout.Epoch) {
	t, x, w, now := b.table, &b.out, &b.table.frame, b.table.clock.Passed
	if b.link.NeedsRestart(now, b.config.Timeout) {
		b.restart()
	}
	dirty := t.actors.store.Dirty(layout.Other)
	x.changed = append(x.changed, make(bitmap.Bitmap, max(0, len(x.sent)-len(x.changed)))...)
	for word := range min(len(x.sent), len(dirty)) {
		x.changed[word] |= x.sent[word] & dirty[word]
	}
	defer x.forgetCalls()
	hasRoom := b.link.HasRoom(now)
	if b.isPaused || !hasRoom && len(x.calls) == 0 {
		return
	}

	if !x.hasGreeted {
		b.link.Write(now, t.versions.Greeting())
		x.hasGreeted, x.calls = true, append(b.pastCalls(), x.calls...)
	}
	baseline := layout.Baseline{Now: t.actors.store.Epoch(), Since: x.since}
	w.Reset()
	w.WriteUint(uint64(t.tick))
	w.WriteUint(t.epoch)
	for _, e := range x.endings {
		w.WriteBool(true)
		w.WriteUint(uint64(e.slot))
		w.WriteBits(uint64(e.ending), border.EndingBits)
	}
	w.WriteBool(false)
	b.writeClaims(w)
	x.polled.Range(func(actor uint32) {
		if t.actors.store.HasExportChanges(store.Index(actor), baseline) {
			x.changed.Set(actor)
		}
	})
	isComplete := false
	if hasRoom {
		isComplete = b.writeFullRecords(w)
		b.writeDeltas(w, x.takeChanged(), baseline)
		x.since = nextEpoch
	} else {
		b.writeCalled(w, baseline)
	}
	for i := range x.calls {
		w.WriteBool(true)
		x.calls[i].Write(w)
	}
	w.WriteBool(false)
	w.WriteBool(isComplete && !b.isPartial)
	b.link.Write(now, w.Bytes())
	x.endings, x.claims = emptied(x.endings), emptied(x.claims)
}

func (x *exporter) forgetCalls() {
	clear(x.calls)
	x.calls, x.called = emptied(x.calls), emptied(x.called)
}

// writeCalled writes the full records and the deltas of only the actors that this tick's calls need.
func (b *Border) writeCalled(w *wire.BitWriter, baseline layout.Baseline) {
	x := &b.out
	slices.Sort(x.called)
	x.listed = x.listed[:0]
	for _, actor := range x.called {
		switch slot := uint32(actor); {
		case x.stale.Contains(slot):
			x.stale.Remove(slot)
			b.writeFullRecord(w, slot)
		case x.changed.Contains(slot):
			x.changed.Remove(slot)
			x.listed = append(x.listed, actor)
		}
	}
	w.WriteBool(false)
	b.writeDeltas(w, x.listed, baseline)
}

// writeClaims names the actors that have come to this server and that the neighbour is not to get from it.
func (b *Border) writeClaims(w *wire.BitWriter) {
	x := &b.out
	for _, c := range x.claims {
		actor := uint32(b.table.actors.store.ByID(c.id))
		switch {
		case x.waiting.Contains(actor):
			// The neighbour's ghost stands still until it comes.
			x.stale.Set(actor)
		case !x.sent.Contains(actor):
			w.WriteBool(true)
			protocol.WriteID(w, c.id)
			w.WriteUint(c.epoch)
		}
	}
	w.WriteBool(false)
}

// writeFullRecords reports whether no actor is left waiting.
func (b *Border) writeFullRecords(w *wire.BitWriter) (isComplete bool) {
	x := &b.out
	x.stale.Range(func(actor uint32) { b.writeFullRecord(w, actor) })
	clear(x.stale)
	isComplete = true
	limit := w.Len() + 8*maxArrivalBytes
	for word := 0; word < len(x.waiting) && isComplete; word++ {
		for bit := range bitset.All(x.waiting[word]) {
			b.writeFullRecord(w, uint32(word*64+bit))
			if w.Len() > limit {
				isComplete = false
				break
			}
		}
	}
	w.WriteBool(false)
	return isComplete
}

func (b *Border) writeFullRecord(w *wire.BitWriter, slot uint32) {
	x, actors, actor := &b.out, b.table.actors, store.Index(slot)
	w.WriteBool(true)
	w.WriteUint(uint64(slot))
	b.table.writeExport(w, actor)
	x.sent.Set(slot)
	x.waiting.Remove(slot)
	x.changed.Remove(slot)
	setMember(&x.polled, actor, actors.store.ChangesUnnoticed(actor))
}

// takeChanged returns the actors that need a delta, in order.
func (x *exporter) takeChanged() []store.Index {
	x.listed = x.listed[:0]
	for word, actors := range x.changed {
		for bit := range bitset.All(actors) {
			x.listed = append(x.listed, store.Index(word*64+bit))
		}
	}
	clear(x.changed)
	return x.listed
}

func (b *Border) writeDeltas(w *wire.BitWriter, actors []store.Index, baseline layout.Baseline) {
	previous := store.Index(-1)
	for _, actor := range actors {
		w.WriteUint(uint64(actor - previous))
		previous = actor
	}
	w.WriteUint(0)
	b.table.actors.store.WriteExportDeltas(w, actors, baseline)
}

// writeExport writes an actor's full record for a neighbour.
func (t *borderTable) writeExport(w *wire.BitWriter, actor store.Index) {
	objects := t.actors.store
	objects.PrepareExport(actor)
	header := t.actors.headerOf(actor)
	header.Write(w)
	objects.WriteExport(w, actor)
	for _, index := range objects.Subobjects(actor) {
		if !objects.IsExportable(index) {
			continue
		}
		w.WriteBool(true)
		border.WriteSubobject(w, objects.ID(index), objects.AttachmentOf(index).Static, t.exportedMarker(index))
		objects.WriteExport(w, index)
	}
	w.WriteBool(false)
}

// exportedMarker returns a subobject's marker, without its actor. One that no scan has read goes to nobody, if it is selective.
func (t *borderTable) exportedMarker(index store.Index) rep.Subobject {
	to := t.actors.store.AttachmentOf(index)
	marker := rep.Subobject{Condition: rep.Condition(to.Condition), Unlisted: to.Selective}
	if last, isKnown := t.selectiveMarkers[index]; isKnown && to.Selective {
		marker.Group, marker.Unlisted = last.Group, last.Unlisted
	}
	return marker
}

// headerOf takes what it can from the graph, which still has an actor that stays a tick for its calls.
func (t *actorTable) headerOf(actor store.Index) border.Header {
	rules := t.graph.Rules(actor)
	h := border.Header{
		ID: t.store.ID(actor), Key: t.store.Key(actor),
		Owner: t.store.ID(rules.Owner), Parent: t.store.ID(rules.Parent), Instigator: t.store.ID(rules.Instigator),
	}
	m := &h.Marker
	if present := t.actor(t.store.Entity(actor)); present != nil {
		m.CullDistance, m.Priority, m.UpdateRate = present.CullDistance, present.Priority, present.UpdateRate
	} else {
		m.CullDistance = rules.CullDistance
	}
	if int(actor) < len(t.classes.paces) {
		m.Class = t.classes.paces[actor].class
	}
	m.Dormant = t.store.IsDormant(actor)
	m.Hidden, m.Attached, m.Relative, m.Filtered = rules.Hidden, rules.Attached, rules.Relative, rules.Filtered
	_, h.IsLocated = t.graph.Position(actor)
	// Only this server's graph knows that the actor has lost a parent, and where that was.
	if rules.Parent == 0 && (rules.Relative || rules.Attached && !h.IsLocated) {
		m.Hidden = true
	}
	for group, rule := range t.graph.GroupRules(actor) {
		h.Rules = append(h.Rules, border.Rule{Group: group, Rule: rule})
	}
	return h
}
