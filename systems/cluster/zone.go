package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/systems/internal/snapshot"
	"github.com/cellcast/cellcast/systems/server"
)

// queueLength is how many results, and how many messages, may wait for one Receive or for NATS.
const queueLength = 4096

// Zone makes a server part of a world. It belongs to the server's goroutine. Only [Join] and [Zone.Close] block:
// all else starts work in the background, whose results arrive as hooks in the server's Receive. Its methods may be
// called inside a query.
type Zone struct {
	server    *server.Server
	config    Config
	store     *store
	directory *directory
	snapshots *snapshot.Snapshotter
	replays   replays
	world     zoneWorld
	// panics holds back those of the game's hooks until the zone's own work is done.
	panics hooks.Panics

	// ctx ends when the zone is closed.
	ctx     context.Context
	stop    context.CancelCauseFunc
	jobs    jobs
	signals *outbox
	// load and ticked are written by the tick, and read by the goroutine that renews the lease.
	load   atomic.Int64
	ticked atomic.Bool
	closed bool

	// term is nil between leases.
	term *term
	// saving has the present term, and the earlier ones that still have players to save.
	saving []*term
	// lastSaves has the journals of those earlier terms. The background reads it.
	lastSaves   sync.Map
	stats       Stats
	lastFailure error

	holds     holdTable
	logins    loginQueue
	moves     moveTable
	releases  releaseWaiters
	messenger *messenger
	calls     *callRouter

	// borders is nil, and the others are zero, unless the zone has a region.
	borders *borders
	shared  shared
	reach   float64

	// replacement is set while another process takes the zone over, and standby while this one does.
	replacement *replacement
	standby     *standby
	succession  succession

	// removeLeave removes the zone's leave hook from the server.
	removeLeave   func()
	onArrive      hooks.List[func(Arrival)]
	onDepart      hooks.List[func(Departure)]
	onLease       hooks.List[func(LeaseChange)]
	onSaveFailure hooks.List[func(SaveFailure)]
	onReplace     hooks.List[func(Replacement)]
}

// LeaseChange says that a zone has lost its lease, or has a new one.
type LeaseChange struct {
	Held bool
}

// Join registers a server as a zone. From then on a player is admitted only with authority over its record, which
// wire.Peer's UserID names. The connection stays the caller's; give it nats.MaxReconnects(-1). The zone opens one of
// its own with the same servers, credentials and TLS, which it closes when the caller's is closed.
//
// Join blocks until it has the lease, or the context ends. If a zone of that name has crashed, that takes until its
// lease has run out; if one is running, the error is [ErrNameTaken], unless [Config.Replace] is set. The same goes for a
// region that overlaps another zone's, and [ErrRegionTaken]. Call it with the world unlocked, before any player has joined,
// and for a zone with a region before the first Send. It panics if a component cannot be stored.
func Join(ctx context.Context, conn *nats.Conn, srv *server.Server, config Config) (*Zone, error) {
	if err := config.complete(); err != nil {
		return nil, fmt.Errorf("cluster: bad config: %w", err)
	}
	if srv == nil || srv.Stats().Players > 0 {
		return nil, errors.New("cluster: Join needs a server that has no players yet")
	}
	config.PublicAddresses = slices.Clone(config.PublicAddresses)
	z := &Zone{
		server: srv, config: config, snapshots: snapshot.New(srv, config.allCarried()),
		holds:  holdTable{byUser: map[uint64]*hold{}, byPlayer: map[*server.Player]*hold{}},
		logins: loginQueue{byUser: map[uint64]*pendingLogin{}, noting: map[uint64]bool{}},
		moves:  moveTable{actors: map[ecs.Entity]bool{}, departed: map[uint64]*move{}},
	}
	z.snapshots.KeepsSettings = true
	z.panics.Repair = func() { ecs.CloseQueries(srv.World()) }
	z.ctx, z.stop = context.WithCancelCause(context.Background())
	z.jobs = jobs{stopped: z.ctx.Done(), results: make(chan func(), queueLength)}
	err := z.connect(ctx, conn)
	if err == nil {
		err = z.watchWorld(ctx)
	}
	if err != nil {
		z.stop(ErrNoLease)
		return nil, fmt.Errorf("cluster: zone %s: %w", config.Name, err)
	}
	srv.BeforeReceive(z.beforeReceive)
	srv.AfterReceive(z.afterReceive)
	srv.AfterSend(z.afterSend)
	srv.OnPreLogin(z.preLogin)
	srv.OnLogin(z.login)
	srv.OnLoginRefused(z.loginRefused)
	srv.OnJoin(z.join)
	srv.OnKeep(z.keep)
	srv.OnHandoffFailed(z.clientFailed)
	if z.borders != nil {
		z.followStrays()
	}
	return z, nil
}

func (z *Zone) connect(ctx context.Context, conn *nats.Conn) (err error) {
	c := z.config
	z.store, err = openStore(ctx, z.ctx, conn, storeConfig{c.World, c.Domain, c.Replicas, c.Logger})
	if err != nil {
		return err
	}
	z.replays.store = z.store
	z.directory, err = openDirectory(ctx, z.ctx, z.store)
	if err != nil {
		return err
	}
	if c.hasRegion() {
		if err := z.takeRegion(ctx, conn); err != nil {
			return err
		}
	}
	if err := z.standBy(ctx); err != nil {
		return err
	}
	if z.standby != nil {
		return z.listen(ctx)
	}
	t, first, err := z.acquire(ctx, 0)
	if err != nil {
		return err
	}
	// Subscribing only now keeps a process that never gets the name from answering for it.
	if err := z.listen(ctx); err != nil {
		return err
	}
	z.term, z.saving = t, []*term{t}
	z.calls.noteTerm(t)
	go z.keepLease(t, first)
	go z.runCleanup(t)
	return nil
}

// listen subscribes to all that is sent to the zone's name.
func (z *Zone) listen(ctx context.Context) (err error) {
	c := z.config
	z.signals = z.newOutbox(false)
	if _, err := z.store.conn.Subscribe(z.store.holderSubject(c.Name, "*"), z.receiveHolderRequest); err != nil {
		return err
	}
	if _, err := z.store.conn.Subscribe(z.store.signalSubject(c.Name, "*"), z.receiveSignal); err != nil {
		return err
	}
	z.messenger, err = openMessenger(z)
	if err != nil {
		return err
	}
	z.calls, err = openCallRouter(z)
	if err != nil {
		return err
	}
	if err := z.store.persist(ctx, z.store.conn.FlushWithContext); err != nil {
		return err
	}
	go z.keepStream()
	return nil
}

// Close closes the server, saves its players, and gives up the lease so that they can log in elsewhere at once.
// It blocks until that is done or the context ends, and runs the hooks of what was under way. Call it between ticks,
// or while a panic of a hook unwinds. After an error, either all of the players were saved, or all of them go back
// to the last checkpoint. If a hook panics, Close saves the players and then panics with the same value.
func (z *Zone) Close(ctx context.Context) error {
	if z.closed {
		return nil
	}
	z.closed = true
	defer z.panics.Raise()
	defer z.stop(ErrNoLease)
	failures := z.stats.SaveFailures
	z.checkLease()
	z.moveLeaveHookLast()
	z.calls.abandon()
	var err error
	z.panics.Try(func() { err = z.server.Close() })
	if len(z.holds.byPlayer) > 0 {
		panic("cellcast: Zone.Close was called from a hook; call it from the game loop")
	}
	z.abandonAll()
	z.finishWork(ctx)

	switch t := z.term; {
	case z.jobs.unfinished > 0 || z.hasUnsaved():
		err = errors.Join(err, ctx.Err(), z.lastFailure)
	case t != nil:
		t.end(ErrNoLease)
		z.jobs.run(t.journal.remove)
		err = errors.Join(err, z.resign(ctx, t.number))
		z.finishWork(ctx)
	}
	if err == nil && z.stats.SaveFailures > failures && !errors.Is(z.lastFailure, ErrStoreFull) {
		err = z.lastFailure
	}
	if err != nil {
		return fmt.Errorf("cluster: closing zone %s: %w", z.config.Name, err)
	}
	return nil
}

// finishWork does the tick's part for a closed zone, until nothing is under way or the context ends.
func (z *Zone) finishWork(ctx context.Context) {
	again := time.NewTicker(readyInterval)
	defer again.Stop()
	for {
		z.ticked.Store(true)
		z.takeCuts()
		z.advanceOutcomes()
		z.jobs.runDeferred(&z.panics)
		if z.jobs.unfinished == 0 && len(z.moves.departed) == 0 && !z.hasUnsaved() || ctx.Err() != nil {
			return
		}
		select {
		case result := <-z.jobs.results:
			result()
			z.jobs.takeResults()
		case <-again.C:
		case <-ctx.Done():
		}
	}
}

// Name returns the zone's name.
func (z *Zone) Name() string { return z.config.Name }

// Zones returns the zones that are up, this one included, in order of name.
func (z *Zone) Zones() []ZoneInfo { return z.directory.list() }

// OnLease adds a hook that runs when the zone loses its lease, and when it gets a new one, which it does by itself.
// On a loss every player is kicked and its actors are destroyed before any of its calls runs. The zone still saves them,
// unless another zone has meanwhile claimed one whose state has changed since the last checkpoint.
func (z *Zone) OnLease(hook func(LeaseChange)) (remove func()) { return z.onLease.Add(hook) }

func (z *Zone) beforeReceive() {
	defer z.panics.Raise()
	z.ticked.Store(true)
	z.moveLeaveHookLast()
	z.checkLease()
	z.jobs.runDeferred(&z.panics)
	z.jobs.takeResults()
	z.borders.receive()
}

func (z *Zone) afterReceive() {
	defer z.panics.Raise()
	z.relink()
	z.advanceStandby()
	z.advanceHolds()
	z.advanceLogins()
	z.messenger.deliver()
	z.calls.advance()
	z.advanceOutcomes()
	z.advanceReplacement()
	z.load.Store(int64(z.occupancy()))
}

// occupancy counts the places that are taken. A server that is draining has none free, so nobody is sent to it.
func (z *Zone) occupancy() int {
	if z.server.Draining() {
		return z.config.Capacity
	}
	return len(z.holds.byUser)
}

func (z *Zone) afterSend() {
	defer z.panics.Raise()
	if !z.Leased() {
		z.kickAll()
	}
	z.calls.flush()
	z.prepareReplacement()
	z.advanceMoves()
	z.takeCuts()
}

func (z *Zone) beginTerm(t *term) {
	z.term = t
	z.saving = append(z.saving, t)
	z.calls.noteTerm(t)
	if !z.closed {
		go z.runCleanup(t)
		hooks.TryEach(&z.panics, &z.onLease, LeaseChange{Held: true})
	}
}

// checkLease drops all that the zone holds if its lease has ended.
func (z *Zone) checkLease() {
	t := z.term
	if t == nil || z.Leased() {
		return
	}
	z.store.warn("the zone's lease has ended", "zone", z.config.Name, "players", len(z.holds.byPlayer))
	z.endTerm()
	z.failWaiters(&t.saver)
	hooks.TryEach(&z.panics, &z.onLease, LeaseChange{})
	// The server logs the kicked players out later in this Receive. Only then may others be told that they are free.
	z.jobs.later(func() { z.jobs.later(func() { close(t.vacated) }) })
}

// endTerm leaves the present term with nothing to do but save. No other starts until its vacated is closed.
func (z *Zone) endTerm() {
	z.term.end(ErrNoLease)
	z.lastSaves.Store(z.term.journal.id, true)
	z.term = nil
	z.kickAll()
	z.abandonAll()
}

func (z *Zone) kickAll() {
	for p := range z.server.Players {
		p.Kick(ErrNoLease.Error())
	}
}

// abandonAll ends the logins and the handoffs that are under way.
func (z *Zone) abandonAll() {
	for _, a := range z.logins.pending {
		z.logins.refuse(a, ErrNoLease)
	}
	for _, h := range z.holds.entering {
		z.abandon(h, ErrNoLease)
	}
	for _, m := range z.moves.active {
		z.cancelMove(m, ErrNoLease)
	}
}

// isOpen reports whether the zone may take on anything new.
func (z *Zone) isOpen() bool { return !z.closed && z.Leased() && !z.awaitsWorld() }
