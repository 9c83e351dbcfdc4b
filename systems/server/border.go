package server

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"net"
	"slices"
	"time"

	"github.com/kelindar/bitmap"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/bitset"
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server/internal/border"
	"github.com/cellcast/cellcast/systems/server/internal/store"
	"github.com/cellcast/cellcast/wire"
)

// MaxBorders is the most borders that a server has open.
const MaxBorders = 64

// BorderConfig describes a neighbour. Region and Send must be set.
type BorderConfig struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	// Name is what [Border.Name] returns.
	Name string
	// Region is the neighbour's.
	Region Region
	// Timeout is how long the neighbour's ghosts stay with no news of them, up to an hour. Zero means 10 s.
	Timeout time.Duration
	// Send takes a message of up to 33 KiB for [Border.Receive] at the neighbour. It runs at least once in each
	// [Server.Send], must not block or use the server, and must copy the message. Messages may be lost, and should stay in order.
	Send func(message []byte)
}

// Border joins a server to a neighbour, which has the same classes and another region of the same world. Its schema is the
// same, or both are versions of an evolving one. Each sends the other the actors that the other's players could see, and
// those become ghosts there: see rep.Ghost. Package cluster opens a zone's borders by itself.
type Border struct {
	table  *borderTable
	config BorderConfig
	number int
	link   *border.Link
	out    exporter
	in     importer

	isClosed, isPartial, isPaused bool
}

// borderTable has all that a server keeps for its neighbours.
type borderTable struct {
	*core
	actors  *actorTable
	players *roster
	calls   *callQueue
	strips  strips
	ghosts  ghostTable

	open     []*Border
	versions *border.Versions
	frame    wire.BitWriter
	// exported has the actors that any neighbour has been sent.
	exported bitmap.Bitmap
	// epoch is higher than that of any server from which an actor has come, at the time that it came.
	epoch uint64
	// promoted lists the actors that have stopped being ghosts since the last Send.
	promoted []ecs.Entity
	// selectiveMarkers has those of the subobjects that go only to some players. A destroyed one needs it for its last calls.
	selectiveMarkers map[store.Index]rep.Subobject

	recent recentCalls
	lag    tickLag
	skipTo func(wire.Tick)
}

func newBorderTable(s *Server) *borderTable {
	t := &borderTable{core: s.core, actors: s.actors, players: s.players, calls: s.calls, versions: border.NewVersions(s.schema)}
	t.skipTo, s.calls.borders, t.selectiveMarkers = s.SkipTo, t, map[store.Index]rep.Subobject{}
	t.ghosts.init(s, &t.strips)
	t.strips = strips{actors: s.actors, sourceOf: t.sourceOf}
	s.actors.store.SetExported(nil)
	s.actors.beforeDescribe, s.actors.onRules = t.beforeDescribe, t.noteRules
	return t
}

// OpenBorder starts to exchange ghosts with a neighbour, which must open a border to this server too. It needs
// [Server.SetRegion] first. It fails if the neighbour's region overlaps the server's, or with [wire.ErrOverflow] if
// [MaxBorders] are open.
func (s *Server) OpenBorder(config BorderConfig) (*Border, error) {
	t := s.borders
	config.Timeout = cmp.Or(config.Timeout, 10*time.Second)
	err := errors.Join(config.Region.Check(), checkRange("Timeout", config.Timeout, time.Millisecond, time.Hour))
	switch {
	case err != nil:
	case t == nil:
		err = errors.New("the server has no region; call SetRegion first")
	case config.Send == nil:
		err = errors.New("the config has no Send")
	case config.Region.Overlaps(t.strips.config.Region):
		err = fmt.Errorf("the neighbour's region %+v overlaps the server's", config.Region)
	case len(t.open) == MaxBorders:
		err = fmt.Errorf("%w: %d borders are open", wire.ErrOverflow, MaxBorders)
	}
	if err != nil {
		return nil, fmt.Errorf("server: OpenBorder: %w", err)
	}
	b := &Border{table: t, config: config, number: bits.TrailingZeros64(^t.strips.open), link: border.NewLink(t.versions.Family())}
	t.open = append(t.open, b)
	t.strips.open |= bitset.Of(b.number)
	t.strips.regions[b.number] = config.Region
	t.strips.invalidateAll()
	return b, nil
}

// Name returns the name in the border's config.
func (b *Border) Name() string { return b.config.Name }

// IsUp reports whether the server has all the ghosts that the neighbour has for it, and has heard from it within the timeout.
func (b *Border) IsUp() bool { return b.in.isComplete }

// Tick returns the neighbour's last tick that has reached this server's clients, or zero before the first. The ghosts show
// its end, unless the link is too slow for all but the multicasts.
func (b *Border) Tick() wire.Tick {
	if waiting := b.in.calls.waiting; len(waiting) > 0 {
		return max(waiting[0].Tick, 1) - 1
	}
	return b.in.tick
}

// SetPaused says whether this server, which replaces another, has yet to load that one's actors. Meanwhile it gets the
// neighbour's ghosts, and sends it no actor and no multicast.
func (b *Border) SetPaused(isPaused bool) { b.isPaused = isPaused }

// SetPartial says whether this server, which replaces another, still lacks some of that one's actors. Meanwhile the neighbour
// keeps the ghosts that it had from the other, and its border is not up.
func (b *Border) SetPartial(isPartial bool) { b.isPartial = isPartial }

// Receive takes a message from the neighbour, and keeps none of it. The ghosts change in the next [Server.Receive], after
// the hooks of [Server.BeforeReceive]. The error is [wire.ErrSchema], [wire.ErrVersion], [wire.ErrMalformed], [wire.ErrOverflow]
// if 64 MiB are waiting, or [net.ErrClosed]. The message is then as good as lost.
func (b *Border) Receive(message []byte) error {
	if b.isClosed {
		return net.ErrClosed
	}
	return b.link.Receive(message)
}

// Close ends the exchange. The neighbour's ghosts go in the next [Server.Receive].
func (b *Border) Close() {
	if b.isClosed {
		return
	}
	t := b.table
	b.isClosed = true
	b.dropGhosts()
	t.open = slices.DeleteFunc(slices.Clone(t.open), func(other *Border) bool { return other == b })
	t.strips.open &^= bitset.Of(b.number)
	t.strips.invalidateAll()
}

// BorderOf returns the border from which a ghost comes, or nil for any other entity. While the actor is between two
// servers, that is the border over which [Server.Demote] sent it, or else the one from which it last came.
func (s *Server) BorderOf(e ecs.Entity) *Border {
	if s.borders == nil {
		return nil
	}
	if g := s.borders.ghosts.at(s.actors.track(e)); g != nil {
		return g.shown.border
	}
	return nil
}

func (t *borderTable) sourceOf(actor store.Index) borderSet {
	if g := t.ghosts.at(actor); g != nil {
		return bitset.Of(g.shown.border.number) & t.strips.open
	}
	return 0
}

// receive brings the ghosts up to date with the frames that have come.
func (t *borderTable) receive() {
	t.actors.noticeReset()
	t.ghosts.undoWrites()
	for _, b := range t.open {
		b.readFrames()
	}
	t.keepInStep()
	t.ghosts.reviewAside()
	for _, b := range t.open {
		b.showCalledRecords()
	}
	t.ghosts.update()
	for _, b := range t.open {
		b.deliverDueCalls()
	}
	t.ghosts.removeEnded()
	t.ghosts.guard.remember()
}

// beforeDescribe runs for each object that is new, has moved to another row, or whose marker has changed.
func (t *borderTable) beforeDescribe(index store.Index) {
	if g := t.ghosts.at(index); g != nil {
		t.ghosts.repair(g, index)
	}
	if marker := t.actors.subobject(t.actors.store.Entity(index)); marker != nil && (marker.Unlisted || marker.Group != repgraph.Everyone) {
		t.selectiveMarkers[index] = *marker
	}
	t.noteRules(index)
}

// noteRules says that something has changed which decides who gets an actor or a subobject.
func (t *borderTable) noteRules(index store.Index) {
	actor := t.actors.store.ActorOf(index)
	t.strips.invalidateFamily(actor)
	t.resend(actor)
}

// resend has a full record sent to each neighbour that has an actor.
func (t *borderTable) resend(actor store.Index) {
	if !t.exported.Contains(uint32(actor)) {
		return
	}
	for _, b := range t.open {
		if b.out.sent.Contains(uint32(actor)) {
			b.out.stale.Set(uint32(actor))
		}
	}
}

// detectChanges is [Server.detectChanges], with the ghosts as their sources have them whatever the game has written.
func (t *borderTable) detectChanges() store.Changes {
	t.dropUnpromoted()
	t.players.actorsEnded(t.actors.readWorld())
	t.ghosts.undoWrites()
	t.ghosts.markChanges()
	t.ghosts.undoInnerWrites()
	changes := t.actors.detect()
	t.noteChanges(changes)
	return changes
}

// noteChanges needs the graph to still have the actors that the changes remove.
func (t *borderTable) noteChanges(changes store.Changes) {
	t.strips.noteMoves(changes.Moves)
	for _, moves := range changes.MoveBatches {
		t.strips.noteMoves(moves)
	}
	for _, index := range t.actors.store.TakeRestructured() {
		t.resend(t.actors.store.ActorOf(index))
	}
	for _, index := range changes.Removed {
		for referrer := range t.actors.graph.Referrers(index) {
			t.resend(referrer)
		}
		t.strips.remove(index)
		delete(t.selectiveMarkers, index)
		t.stopSending(index, border.Destroyed)
		t.ghosts.lose(index)
	}
}

func (t *borderTable) stopSending(actor store.Index, ending border.Ending) {
	for _, b := range t.open {
		b.out.end(actor, ending)
	}
}

// send needs the graph updated, and this tick's calls still queued.
func (t *borderTable) send(nextEpoch layout.Epoch) {
	for _, actor := range t.strips.update() {
		t.offer(actor)
	}
	for _, e := range t.promoted {
		t.offer(t.actors.store.Find(e))
	}
	t.promoted = emptied(t.promoted)
	t.collectCalls()
	t.rememberOwnCalls()
	clear(t.exported)
	for _, b := range t.open {
		b.writeFrame(nextEpoch)
		b.link.Flush(t.clock.Passed, b.sendMessage)
		t.exported = append(t.exported, make(bitmap.Bitmap, max(0, len(b.out.sent)-len(t.exported)))...)
		for word, actors := range b.out.sent {
			t.exported[word] |= actors
		}
	}
	t.actors.store.SetExported(t.exported)
	clear(t.actors.withdrawn)
	for _, actor := range t.actors.tornOff {
		t.stopSending(actor, border.TornOff)
	}
}

func (b *Border) sendMessage(message []byte) {
	b.table.panics.Try(func() { b.config.Send(message) })
}

// offer tells each border whether it is to send an actor.
func (t *borderTable) offer(actor store.Index) {
	for _, b := range t.open {
		if b.wants(actor) {
			b.out.begin(actor)
		} else {
			b.out.end(actor, border.OutOfReach)
		}
	}
}

// wants reports whether the neighbour is to have an actor. A ghost is its own server's to send.
func (b *Border) wants(actor store.Index) bool {
	t := b.table
	return t.strips.member(actor).wanted&bitset.Of(b.number) != 0 && !t.actors.isGhost(actor) && t.actors.store.IsExportable(actor)
}
