package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/cellcast/cellcast/internal/hooks"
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
	cargo     *cargo

	// ctx ends when the zone is closed.
	ctx  context.Context
	stop context.CancelCauseFunc
	// results carries work from the background to the tick, and deferred from Send to the next Receive.
	results       chan func()
	deferred      []func()
	subscriptions []*nats.Subscription
	signals       *outbox
	// load and ticked are what the tick tells the keeper of the lease.
	load   atomic.Int64
	ticked atomic.Bool

	// term is nil between leases.
	term *term
	// unfinished counts the background jobs that Close waits for.
	unfinished int
	closed     bool

	// Each of these is declared in the file that works on it.
	holds
	logins
	saves
	moves
	post

	onLease hooks.List[func(LeaseChange)]
}

// LeaseChange says that a zone has lost its lease, or has a new one.
type LeaseChange struct {
	Held bool
}

// Join registers a server as a zone. From then on a player is admitted only with authority over its record, which
// wire.Peer's UserID names. The connection stays the caller's, with its credentials and TLS; give it
// nats.MaxReconnects(-1).
//
// Join blocks until it has the lease, or the context ends. If a zone of that name has crashed, that takes until its
// lease has run out; if one is running, the error is [ErrNameTaken]. Call it before any player has joined, with the
// world unlocked. It panics if a component cannot be stored.
func Join(ctx context.Context, conn *nats.Conn, srv *server.Server, config Config) (*Zone, error) {
	if err := config.complete(); err != nil {
		return nil, fmt.Errorf("cluster: bad config: %w", err)
	}
	if srv == nil || srv.Stats().Players > 0 {
		return nil, errors.New("cluster: Join needs a server that has no players yet")
	}
	if conn != nil && conn.Opts.NoEcho {
		return nil, errors.New("cluster: a zone must hear its own messages; connect without nats.NoEcho")
	}
	config.PublicAddresses = slices.Clone(config.PublicAddresses)
	z := &Zone{server: srv, config: config, cargo: newCargo(srv, config.Carry), results: make(chan func(), queueLength)}
	z.byUser, z.byPlayer, z.applying = map[uint64]*hold{}, map[*server.Player]*hold{}, map[uint64]*applicant{}
	z.ctx, z.stop = context.WithCancelCause(context.Background())
	if err := z.connect(ctx, conn); err != nil {
		z.disconnect()
		return nil, fmt.Errorf("cluster: zone %s: %w", config.Name, err)
	}
	srv.BeforeReceive(z.beforeReceive)
	srv.AfterReceive(z.afterReceive)
	srv.BeforeSend(z.beforeSend)
	srv.OnPreLogin(z.preLogin)
	srv.OnLogin(z.login)
	srv.OnJoin(z.join)
	srv.OnHandoffFailed(z.clientFailed)
	return z, nil
}

func (z *Zone) connect(ctx context.Context, conn *nats.Conn) (err error) {
	if z.store, err = openStore(ctx, conn, z.config.World, z.config.Replicas, z.config.Logger); err != nil {
		return err
	}
	if z.directory, err = openDirectory(ctx, z.store); err != nil {
		return err
	}
	t, first, err := z.acquire(ctx, 0)
	if err != nil {
		return err
	}
	z.signals = z.newOutbox()
	// Subscribing only now keeps a process that never gets the name from answering for it.
	if err = errors.Join(z.subscribe(z.store.signalSubject(z.config.Name, "*"), z.receiveSignal), z.openPost()); err != nil {
		return err
	}
	if err = z.store.retry(ctx, conn.FlushWithContext); err != nil {
		return err
	}
	z.term = t
	go z.keepLease(t, first)
	go z.keepTidy(t)
	return nil
}

func (z *Zone) subscribe(subject string, handler nats.MsgHandler) error {
	subscription, err := z.store.conn.Subscribe(subject, handler)
	if err == nil {
		z.subscriptions = append(z.subscriptions, subscription)
	}
	return err
}

func (z *Zone) disconnect() {
	z.stop(ErrNoLease)
	for _, subscription := range z.subscriptions {
		_ = subscription.Unsubscribe() // It fails only if the connection is gone too.
	}
	if z.directory != nil {
		z.directory.close()
	}
}

// Close closes the server, saves its players, and gives up the lease so that they can log in elsewhere at once.
// It blocks until that is done or the context ends, and runs the hooks of what was under way. Call it between ticks.
// After an error, a player that was not saved goes back to its last checkpoint.
func (z *Zone) Close(ctx context.Context) error {
	if z.closed {
		return nil
	}
	z.closed = true
	defer z.disconnect()
	z.checkLease()
	t, err := z.term, z.server.Close()
	if len(z.byPlayer) > 0 {
		panic("cellcast: Zone.Close was called from a hook; call it from the game loop")
	}
	z.abandonAll()
	for z.runDeferred(); z.unfinished > 0 && ctx.Err() == nil; z.runDeferred() {
		select {
		case result := <-z.results:
			result()
		case <-ctx.Done():
		}
	}
	switch {
	case z.unfinished > 0:
		err = errors.Join(err, ctx.Err())
	case !t.isLive():
		err = errors.Join(err, ErrNoLease)
	default:
		t.end(ErrNoLease)
		err = errors.Join(err, z.resign(ctx, t.number))
	}
	if err != nil {
		return fmt.Errorf("cluster: closing zone %s: %w", z.config.Name, err)
	}
	return nil
}

// Name returns the zone's name.
func (z *Zone) Name() string { return z.config.Name }

// Zones returns the zones that are up, this one included, in order of name.
func (z *Zone) Zones() []ZoneInfo { return z.directory.list() }

// OnLease adds a hook that runs when the zone loses its lease, and when it gets a new one, which it does by itself.
// On a loss every player is kicked and its actors are destroyed, unsaved, before any of its calls runs.
func (z *Zone) OnLease(hook func(LeaseChange)) (remove func()) { return z.onLease.Add(hook) }

// report has the tick run a function. It is for the background only, since it waits for room.
func (z *Zone) report(result func()) {
	select {
	case z.results <- result:
	case <-z.ctx.Done():
	}
}

// start runs a job in the background, and in the tick the function that it returns.
func (z *Zone) start(job func() (then func())) {
	z.unfinished++
	go func() {
		then := job()
		z.report(func() {
			z.unfinished--
			then()
		})
	}()
}

func (z *Zone) runDeferred() {
	deferred := z.deferred
	z.deferred = nil
	for _, run := range deferred {
		run()
	}
}

func (z *Zone) beforeReceive() {
	z.ticked.Store(true)
	z.checkLease()
	z.runDeferred()
	for range len(z.results) {
		(<-z.results)()
	}
}

func (z *Zone) afterReceive() {
	z.advanceHolds()
	z.advanceApplicants()
	// Mail comes before the handoffs, so that what it does to a player goes along.
	z.deliverMail()
	z.advanceMoves()
	z.load.Store(int64(len(z.byUser)))
}

func (z *Zone) beforeSend() {
	if z.Leased() {
		z.takeCheckpoints()
	} else {
		z.kickAll()
	}
}

func (z *Zone) beginTerm(t *term) {
	if z.term = t; !z.closed {
		go z.keepTidy(t)
		hooks.Run(&z.onLease, LeaseChange{Held: true})
	}
}

// checkLease drops all that the zone holds if its lease has ended.
func (z *Zone) checkLease() {
	t := z.term
	if t == nil || z.Leased() {
		return
	}
	t.end(ErrNoLease)
	z.term = nil
	z.store.warn("the zone's lease has ended", "zone", z.config.Name, "players", len(z.byPlayer))
	z.kickAll()
	z.abandonAll()
	hooks.Run(&z.onLease, LeaseChange{})
	// The server logs the kicked players out later in this Receive. Only then may others be told that they are free.
	z.deferred = append(z.deferred, func() { z.deferred = append(z.deferred, func() { close(t.vacated) }) })
}

func (z *Zone) kickAll() {
	for p := range z.server.Players {
		p.Kick(ErrNoLease.Error())
	}
}

// abandonAll ends the logins and the handoffs that are under way.
func (z *Zone) abandonAll() {
	for _, a := range z.applicants {
		z.turnAway(a, ErrNoLease)
	}
	for _, h := range z.entering {
		z.abandon(h, ErrNoLease)
	}
	for _, m := range z.moving {
		z.cancelMove(m, ErrNoLease)
	}
}

// isOpen reports whether the zone may take on anything new.
func (z *Zone) isOpen() bool { return !z.closed && z.Leased() }
