package inspect

import (
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/internal/loopback"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server"
)

const (
	// idleTimeout is how long the inspector goes on measuring after a page last asked for something.
	idleTimeout = 5 * time.Second
	// maxRequests bounds the requests under way, and so the memory that slow readers can hold.
	maxRequests = 64

	mapInterval    = 250 * time.Millisecond
	statusInterval = 500 * time.Millisecond
	// questionInterval is shared by all pages. Each asks four times a second.
	questionInterval = 90 * time.Millisecond
)

// Config says who may see an [Inspector], and names what it shows. The zero value is the default. The functions that give
// names run in the server's Receive while a page is open, and must only read. A name is shown as plain text, cut at 64 bytes.
type Config struct {
	// Allow decides whether a request is answered, and runs on the web server's goroutines. Nil allows only requests that
	// were made on this machine, for localhost or a loopback address, and that show no sign of a proxy.
	Allow func(*http.Request) bool

	// PlayerName names a player. Nil means its login option "name".
	PlayerName func(*server.Player) string
	// ActorName names the actor that is picked. Nil, or an empty name, means its player's or its class's.
	ActorName func(ecs.Entity) string
	// ClassNames names the classes in the map's legend.
	ClassNames map[repgraph.ClassID]string
}

// Inspector is the [net/http.Handler] of the inspector's page. Requests never touch the server: they set a flag,
// and the tick answers with a copy, at a rate that no number of pages can raise.
type Inspector struct {
	srv    *server.Server
	config Config

	// asked is whether a request has come since the last tick. It is all that an idle tick looks at.
	asked     atomic.Bool
	requests  chan struct{}
	actors    feed[actorMap]
	status    feed[status]
	questions chan *question
	closed    chan struct{}

	// These belong to the tick.
	unhook           func()
	watch            *watch
	questionThrottle throttle
}

// New returns an inspector of the server. Call it on the goroutine that owns the server.
func New(srv *server.Server, config Config) *Inspector {
	if srv == nil {
		panic("cellcast: inspect.New needs a server; make that first")
	}
	if config.Allow == nil {
		config.Allow = loopback.IsLocal
	}
	if config.PlayerName == nil {
		config.PlayerName = func(p *server.Player) string { return p.Option("name") }
	}
	config.ClassNames = maps.Clone(config.ClassNames)
	in := &Inspector{
		srv: srv, config: config, requests: make(chan struct{}, maxRequests),
		questions: make(chan *question, maxRequests), closed: make(chan struct{}),
		questionThrottle: throttle{interval: questionInterval},
	}
	in.actors.init(mapInterval, in.copyActors, in.encodeActors)
	in.status.init(statusInterval, in.copyStatus, encodeStatus)
	in.unhook = srv.AfterReceive(in.tick)
	return in
}

// Close takes the inspector off its server, after which its page gets no data. Call it on the goroutine that owns the
// server. An inspector that lasts as long as its server need not be closed.
func (in *Inspector) Close() {
	if in.unhook == nil {
		return
	}
	in.unhook()
	in.unhook = nil
	in.stopWatching()
	close(in.closed)
}

func (in *Inspector) tick() {
	if in.watch == nil && !in.asked.Load() {
		return
	}
	start, now := time.Now(), in.srv.Now()
	if in.asked.Swap(false) {
		if in.watch == nil {
			in.watch = startWatch(in.srv)
		}
		in.watch.until = now.Add(idleTimeout)
	}
	if now.After(in.watch.until) {
		in.stopWatching()
		return
	}
	in.watch.endTraces(now)
	// The two large copies never share a tick.
	if !in.status.serve(now) {
		in.actors.serve(now)
	}
	if len(in.questions) > 0 && in.questionThrottle.due(now) {
		in.questionThrottle.run(now, func() { in.answer(<-in.questions) })
	}
	in.watch.ownTime = time.Since(start)
}

func (in *Inspector) stopWatching() {
	if in.watch != nil {
		in.watch.stop()
		in.watch = nil
	}
}
