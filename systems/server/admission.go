package server

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/bunch"
)

// A connection may log in this many split-screen players at once, and then one a second.
const splitLoginBurst = 2 * protocol.MaxSeats

// errHookFailed refuses a player whose login hook panicked, since that hook may have been about to.
var errHookFailed = errors.New("the server could not check the login")

// admission takes connections through their logins, and into each new map.
type admission struct {
	*core
	server     *Server
	actors     *actorTable
	conns      *connTable
	players    *roster
	travel     *travel
	replicator *replicator
	// manifestBytes is the size of the schema's manifest in a hello.
	manifestBytes int
	// hellos and entries spread the first step of a crowd's logins, and its entering a map.
	hellos, entries quota
	// newcomers lists the players who have joined in this tick.
	newcomers  []*Player
	onPreLogin hooks.List[func(*Login)]
	onLogin    hooks.List[func(*Player) error]
	onRefused  hooks.List[func(*Player)]
}

// progress is how far a connection is with its login and its maps.
type progress struct {
	// isWaiting is whether it is in connTable.waiting, and deadline when its present step has stalled.
	isWaiting bool
	deadline  time.Duration
	// absence is how long the client had been away during that step, as of absenceAt.
	absence, absenceAt time.Duration
	version            version
	// travelAt is where the news of a travel starts in its message stream, and takenUpTo how far the client had got towards that.
	travelAt, takenUpTo uint64
	// loaded is one more than the number of the map that the client has said that it has, or zero.
	loaded uint64
	// mapNumber is that of the last map that it has entered.
	mapNumber uint32
}

// newAdmission takes the server to give it to new players, and for the borders that it may get later.
func newAdmission(s *Server) *admission {
	var manifest wire.BitWriter
	s.schema.Manifest().Write(&manifest)
	return &admission{
		core: s.core, server: s, actors: s.actors, conns: s.conns, players: s.players, travel: s.travel,
		replicator: s.replicator, manifestBytes: len(manifest.Bytes()),
	}
}

// OnPreLogin adds a hook that decides whether a player may log in, before the client is told the map and before any
// entity is made. Every hook must accept.
func (s *Server) OnPreLogin(hook func(*Login)) (remove func()) { return s.logins.onPreLogin.Add(hook) }

// OnLogin adds a hook that runs once the client has loaded the map. The player's controller has just been made, and
// the hook may add to it. An error refuses the player, destroys the controller, and is shown to the client.
func (s *Server) OnLogin(hook func(*Player) error) (remove func()) { return s.logins.onLogin.Add(hook) }

// OnLoginRefused adds a hook that runs when a hook of [Server.OnLogin] has refused or kicked a player. Its controller
// and its pawn are still there, and the server then destroys them. No join or leave hook runs for that player.
func (s *Server) OnLoginRefused(hook func(*Player)) (remove func()) {
	return s.logins.onRefused.Add(hook)
}

func (a *admission) startStep(c *conn, next phase) {
	c.phase = next
	a.conns.await(c, a.config.Timeout)
}

func (a *admission) handleHello(c *conn, r *wire.BitReader) bool {
	if version := r.ReadUint(math.MaxUint32); version != protocol.Version && r.Err() == nil {
		a.conns.scheduleClose(c, wire.ErrVersion, fmt.Sprintf("the server speaks version %d, and the client %d", protocol.Version, version))
		return true
	}
	manifest := schema.ReadManifest(r)
	if !protocol.Whole(r) {
		return false
	}
	difference, published := a.schema.Manifest().Difference(manifest), a.schema.Publication()
	c.version.isOther = difference != ""
	if c.version.isOther && (published == nil || !a.schema.Manifest().SharesName(manifest)) {
		a.conns.scheduleClose(c, wire.ErrSchema, difference)
		return true
	}
	// The place is taken only with the login. A client that is cut off before its challenge cannot resume, and would
	// find its own former connection in the way when it dials again.
	if hasRoom, whyNot := a.players.hasRoomFor(c); !hasRoom {
		a.conns.scheduleClose(c, wire.ErrFull, whyNot)
		return true
	}
	if err := a.conns.openSession(c); err != nil {
		a.conns.scheduleClose(c, wire.ErrRefused, "the server has no randomness for a challenge")
		return true
	}
	w := protocol.Challenge.Start(&a.writer)
	w.WriteBytes(c.key[:])
	if c.version.isOther {
		w.WriteBytes(published.Deflated)
	}
	c.send(w)
	a.conns.announceResumeTimeout(c)
	a.startStep(c, awaitingLogin)
	return true
}

// checkBuffered closes a connection that has not logged in, and has sent more than its next step could need.
func (a *admission) checkBuffered(c *conn) {
	// A client with a somewhat larger schema is still told what differs.
	const spareForHello = 16 << 10
	switch held := c.link.Buffered(); {
	case c.phase == awaitingHello && a.schema.Publication() == nil && held > a.manifestBytes+spareForHello:
		a.conns.scheduleClose(c, wire.ErrSchema, "the client's hello is far longer than the server's schema")
	case held > bunch.MaxMessage:
		a.conns.scheduleClose(c, wire.ErrProtocol, "too much was sent before the login")
	default:
		return
	}
	c.link.StopReading()
}

func (a *admission) handleLogin(c *conn, r *wire.BitReader) bool {
	seat, credentials := int(r.ReadUint(protocol.MaxSeats-1)), slices.Clone(r.ReadBytes(protocol.MaxCredentials))
	options, ticket := protocol.ReadOptions(r), slices.Clone(r.ReadBytes(protocol.MaxTicket))
	splitScreen := c.phase == playing
	if c.version.isOther && !splitScreen {
		c.version.lacks = slices.Clone(r.ReadBytes(a.schema.Publication().LacksSize()))
	}
	if !protocol.Whole(r) || splitScreen && c.seats[seat] != nil || !splitScreen && seat != 0 {
		return false
	}
	if reason, whyNot := a.refusalOfSeat(c, splitScreen); reason != 0 {
		if splitScreen {
			a.players.sendDismissed(c, seat, reason, whyNot)
		} else {
			a.conns.scheduleClose(c, reason, whyNot)
		}
		return true
	}
	p := a.players.seat(a.server, c, seat)
	if splitScreen {
		// The connection must be looked at again, but a map that it is loading keeps its deadline.
		a.conns.await(c, c.deadline-a.clock.Elapsed)
	} else {
		c.isArriving = len(ticket) > 0
		a.startStep(c, awaitingWelcome)
	}
	p.options, p.state, p.deadline = options, asking, a.clock.Elapsed+a.config.Timeout
	for hook := range a.onPreLogin.All {
		login := &Login{
			Peer: c.peer, Challenge: c.key.Challenge(), Credentials: credentials, Options: options, SplitScreen: splitScreen,
			Ticket: ticket, player: p,
		}
		p.logins = append(p.logins, login)
		if !a.panics.Try(func() { hook(login) }) {
			login.answer.Store(&answer{refused: true, message: errHookFailed.Error()})
		}
	}
	p.isAsked = true
	return true
}

// refusalOfSeat returns why a connection may not log another player in, or zero.
func (a *admission) refusalOfSeat(c *conn, splitScreen bool) (reason wire.Reason, message string) {
	switch hasRoom, whyNot := a.players.hasRoomFor(c); {
	case c.isHandingOff:
		return wire.ErrRefused, "the connection is changing server"
	case splitScreen && !c.intake.splitLogins.allow(a.clock.Passed, 1, splitLoginBurst):
		return wire.ErrRateLimit, ""
	case !hasRoom:
		return wire.ErrFull, whyNot
	default:
		return 0, ""
	}
}

func (a *admission) handleNetSpeed(c *conn, r *wire.BitReader) bool {
	// This is the first thing that a client says to a server that has taken it over.
	c.isSwitching = false
	rate := int(min(r.ReadUint(math.MaxUint64), math.MaxInt32))
	if rate != 0 && (a.config.ByteRate == 0 || rate < a.config.ByteRate) {
		c.link.SetRate(max(rate, bunch.MinRate))
	}
	return protocol.Whole(r)
}

func (a *admission) handleLoaded(c *conn, r *wire.BitReader) bool {
	c.loaded = r.ReadUint(uint64(a.actors.mapNumber)) + 1
	return protocol.Whole(r)
}

// advance takes each waiting connection as far as its hooks and the maps allow.
func (a *admission) advance() {
	// A hook may list more.
	for i := 0; i < len(a.conns.waiting); i++ {
		c := a.conns.waiting[i]
		if c.isListening() {
			a.advanceLogin(c)
		}
	}
	a.conns.waiting = slices.DeleteFunc(a.conns.waiting, func(c *conn) bool {
		isPending := func(p *Player) bool { return p != nil && p.state < inPlay }
		c.isWaiting = c.isListening() && (c.phase != playing || c.isLoading || c.crossing.isUnsettled() || slices.ContainsFunc(c.seats[:], isPending))
		return !c.isWaiting
	})
}

// allowForBacklog starts a travel's time to load afresh while the client is still taking the calls that came before it.
func (a *admission) allowForBacklog(c *conn) {
	if c.takenUpTo >= c.travelAt {
		return
	}
	if acknowledged := c.link.Progress(bunch.Messages).Acknowledged; acknowledged > c.takenUpTo {
		c.takenUpTo = acknowledged
		a.conns.await(c, a.config.LoadingTimeout)
	}
}

func (a *admission) advanceLogin(c *conn) {
	for _, p := range c.seats {
		if p != nil && p.state == asking {
			a.collectAnswers(p)
		}
	}
	a.conns.countAbsence(c)
	a.allowForBacklog(c)
	mapIsReady := a.travel.isOnMap()
	switch {
	case !c.isListening():
	case a.travel.loadFailed:
		a.conns.scheduleClose(c, wire.ErrMapLoad, "on the server")
	case c.phase == awaitingWelcome && a.isBehind(&c.crossing):
	case c.phase == awaitingWelcome && c.seats[0].state == approved:
		// The wait for the server's own map is not the client's fault.
		if mapIsReady && c.isArriving {
			c.phase = loading
			a.enterMap(c)
		} else if mapIsReady {
			a.welcome(c)
		}
	case c.isLoading && c.loaded == uint64(a.actors.mapNumber)+1:
		if mapIsReady && a.entries.allows(a.core, c, 1, loginsPerTick) {
			a.enterMap(c)
		}
	case c.phase != playing && c.phase != awaitingWelcome && a.clock.Elapsed > c.deadline:
		a.conns.scheduleClose(c, wire.ErrTimeout, "the login stalled")
	case c.isLoading && a.clock.Elapsed > c.deadline+c.absence:
		a.conns.scheduleClose(c, wire.ErrTimeout, "the map took too long to load")
	}
	for _, p := range c.seats {
		if p != nil && p.state == approved && c.phase == playing && !c.isLoading && c.isListening() {
			a.logIn(p)
		}
	}
	if c.crossing.isUnsettled() && !c.isArriving && c.isListening() {
		a.settle(c)
	}
}

func (a *admission) collectAnswers(p *Player) {
	unanswered, isLate := false, false
	for _, login := range p.logins {
		switch answer := login.answer.Load(); {
		case answer == nil:
			unanswered = true
			isLate = isLate || a.clock.Elapsed-p.deadline > login.extension
		case answer.refused:
			a.players.remove(p, wire.ErrRefused, answer.message)
			return
		case answer.data != nil:
			p.data = answer.data
		}
	}
	if !unanswered {
		p.state, p.logins = approved, nil
	} else if isLate {
		a.players.remove(p, wire.ErrTimeout, "the login was not answered")
	}
}

func (a *admission) welcome(c *conn) {
	w := protocol.Welcome.Start(&a.writer)
	a.travel.writeWelcome(w)
	c.send(w)
	c.phase, c.isLoading = loading, true
	a.conns.await(c, a.config.LoadingTimeout)
}

// enterMap lets a connection have the actors of the present map.
func (a *admission) enterMap(c *conn) {
	c.isLoading, c.mapNumber = false, a.actors.mapNumber
	if !c.isArriving {
		a.travel.sendEndedKeys(c, a.actors.placed.ended)
	}
	if c.phase == loading {
		c.phase = playing
		a.actors.graph.AddConn(c.index)
		a.actors.graph.SetLimit(c.index, a.config.MaxNearActors)
	}
	a.actors.graph.SetMap(c.index, c.mapNumber)
	for p := range c.players {
		hooks.TryEach(&a.panics, &a.players.onStart, p)
	}
}

func (a *admission) logIn(p *Player) {
	c := p.conn
	a.players.giveController(p)
	for hook := range a.onLogin.All {
		err := errHookFailed
		a.panics.Try(func() { err = hook(p) })
		if err != nil {
			a.players.remove(p, wire.ErrRefused, err.Error())
			break
		}
	}
	if p.state != joining {
		hooks.TryEach(&a.panics, &a.onRefused, p)
		a.players.takeController(p, false)
		return
	}
	p.state = inPlay
	a.players.inPlay = append(a.players.inPlay, p)
	if !c.isArriving {
		w := protocol.Joined.Start(&a.writer)
		w.WriteUint(uint64(p.seat))
		protocol.WriteID(w, p.id)
		c.send(w)
	}
	a.findMissed(c)
	a.newcomers = append(a.newcomers, p)
	hooks.TryEach(&a.panics, &a.players.onJoin, p)
	hooks.TryEach(&a.panics, &a.players.onStart, p)
}

// takeNewcomers returns the players who have joined since its last call.
func (a *admission) takeNewcomers() []*Player {
	newcomers := a.newcomers
	a.newcomers = nil
	return newcomers
}
