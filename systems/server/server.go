package server

import (
	"errors"
	"fmt"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/column"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/codec/rpc"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/internal/workers"
	"github.com/cellcast/cellcast/systems/internal/loop"
	"github.com/cellcast/cellcast/wire"
)

// Server is the authority over one world.
type Server struct {
	*core
	// Each part uses only those before it.
	actors     *actorTable
	conns      *connTable
	filters    filterSet
	players    *roster
	replicator *replicator
	travel     *travel
	calls      *callQueue
	handlers   *callRunner
	logins     *admission
	handoffs   *handoffs
	receiver   *receiver
	drain      *drain
	// borders is nil unless the server has a region.
	borders    *borderTable
	spectators spectatorSet
	watchers   watcherSet

	onStage                                            hooks.List[func(Stage)]
	beforeReceive, afterReceive, beforeSend, afterSend hooks.List[func()]
	onClose                                            hooks.List[func()]
}

// core is what every part of a server uses.
type core struct {
	config   Config
	schema   *schema.Schema
	world    *column.World
	ecsWorld *ecs.World
	interval time.Duration
	clock    loop.Clock
	// tick is that of the coming Send.
	tick      wire.Tick
	panics    hooks.Panics
	lifecycle loop.Lifecycle
	faults    faultLog
	stats     Stats
	// writer holds the one message that is being written.
	writer wire.BitWriter
}

// New makes a server, which owns the transport from then on. It registers the schema's components in the world,
// which must be unlocked. It fails if the world has another server or client that is not closed.
func New(world *ecs.World, s *rep.Schema, transport wire.Transport, config Config) (*Server, error) {
	if world == nil || s == nil || transport == nil {
		return nil, errors.New("server: New needs a world, a schema and a transport")
	}
	if err := config.complete(); err != nil {
		return nil, fmt.Errorf("server: bad config: %w", err)
	}
	bound, err := column.Open(world)
	if err != nil {
		return nil, fmt.Errorf("server: %w", err)
	}
	bound.MustBeUnlocked("server.New")
	srv := &Server{core: &core{
		config: config, schema: (*schema.Schema)(s), world: bound, ecsWorld: world,
		interval: time.Second / time.Duration(config.TickRate), tick: 1,
	}}
	srv.lifecycle.Init(&srv.clock, &srv.panics, bound, world, config.Logger, srv.shutDown)
	srv.assemble()
	srv.AddTransport(transport)
	bound.Claim()
	return srv, nil
}

func (s *Server) assemble() {
	pool := workers.New(s.config.Workers)
	s.actors = newActorTable(s.core, pool, s.filters.answer)
	s.conns = &connTable{core: s.core, byIndex: []*conn{nil}, users: map[uint64]userCount{}, bySession: map[uint64]*conn{}}
	s.filters = filterSet{actors: s.actors, conns: s.conns}
	s.players = newRoster(s.actors, s.conns)
	s.replicator = newReplicator(s.actors, s.conns, pool)
	s.travel = newTravel(s.players)
	s.calls = newCallQueue(s.players, s.replicator)
	s.handlers = &callRunner{core: s.core, actors: s.actors, conns: s.conns, players: s.players, replicator: s.replicator, calls: s.calls}
	s.calls.table = rpc.NewTable[Request](s.schema, s.calls.identify, s.handlers.resolve, &s.panics)
	s.logins = newAdmission(s)
	s.handoffs = &handoffs{
		core: s.core, actors: s.actors, conns: s.conns, players: s.players, replicator: s.replicator, travel: s.travel, calls: s.calls,
	}
	s.receiver = &receiver{
		core: s.core, conns: s.conns, players: s.players, replicator: s.replicator, handlers: s.handlers, logins: s.logins,
		handoffs: s.handoffs,
	}
	s.drain = &drain{core: s.core, conns: s.conns, players: s.players, calls: s.calls}
	s.spectators = spectatorSet{players: s.players, isShared: map[sharing]bool{}}
	s.watchers = watcherSet{core: s.core, actors: s.actors, travel: s.travel, calls: s.calls}
}

// World returns the server's world.
func (s *Server) World() *ecs.World { return s.ecsWorld }

// Schema returns the server's schema.
func (s *Server) Schema() *rep.Schema { return (*rep.Schema)(s.schema) }

// TickInterval returns the time between ticks.
func (s *Server) TickInterval() time.Duration { return s.interval }

// Tick returns the number of the present tick, which the next Send ends.
func (s *Server) Tick() wire.Tick { return s.tick }

// Now returns the time last passed to Receive or Send.
func (s *Server) Now() time.Time { return s.clock.Now }

// BeforeReceive adds a hook that runs at the start of each Receive. A player that it kicks is logged out before any
// packet is read.
func (s *Server) BeforeReceive(hook func()) (remove func()) { return s.beforeReceive.Add(hook) }

// AfterReceive adds a hook that runs at the end of each Receive, for a package that works beside the server.
func (s *Server) AfterReceive(hook func()) (remove func()) { return s.afterReceive.Add(hook) }

// BeforeSend adds a hook that runs at the start of each Send. What it writes goes out in that Send.
func (s *Server) BeforeSend(hook func()) (remove func()) { return s.beforeSend.Add(hook) }

// AfterSend adds a hook that runs at the end of each Send, when that tick's calls have gone to their connections.
func (s *Server) AfterSend(hook func()) (remove func()) { return s.afterSend.Add(hook) }
