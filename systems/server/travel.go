package server

import (
	"fmt"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/internal/journey"
	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/bunch"
)

// MapChange says that the server is leaving a map, or has entered one.
type MapChange struct {
	// Map is the destination.
	Map      string
	Seamless bool
}

// travel takes the server from map to map, and tells the clients.
type travel struct {
	*core
	actors  *actorTable
	conns   *connTable
	players *roster
	journey journey.Journey
	// wanted is the travel that the game has asked for, departing a hard one whose clients are being told, and
	// underway the last that started.
	wanted, departing *MapChange
	underway          MapChange
	// unannounced is whether the clients have yet to be told of a seamless travel.
	unannounced, loadFailed bool
	// hangUpsUntil is how long a hard travel waits for its clients to hang up.
	hangUpsUntil time.Duration

	onKeep                 hooks.List[func(rep.Keep) bool]
	onLeaveMap, onEnterMap hooks.List[func(MapChange)]
}

func newTravel(players *roster) *travel {
	t := &travel{core: players.core, actors: players.actors, conns: players.conns, players: players}
	t.journey = journey.Journey{Free: t.freeMap, Placed: t.actors.trackPlaced, Panics: &t.panics}
	if load := t.config.LoadMap; load != nil {
		t.journey.Request = func(l *journey.Load) { load((*rep.MapLoad)(l)) }
	}
	t.underway.Map = t.config.Map
	t.journey.Start(true, t.config.Map)
	return t
}

// Travel takes the server and its clients to another map seamlessly, starting in the next Receive. Connections stay
// and both ends keep ticking: each frees its map, passes through [Config.TransitionMap], and loads the destination.
// Controllers and the entities that [Server.OnKeep] keeps survive. A later travel replaces one that is under way.
func (s *Server) Travel(name string) error { return s.travel.want(MapChange{name, true}) }

// HardTravel takes the server to another map, starting in the next Receive. Every client is disconnected with
// [wire.ErrTravel] and logs in again by itself, and no actor survives.
func (s *Server) HardTravel(name string) error { return s.travel.want(MapChange{name, false}) }

func (t *travel) want(change MapChange) error {
	if err := checkMapName(change.Map); err != nil {
		return fmt.Errorf("server: %w", err)
	}
	t.wanted = &change
	return nil
}

// Map returns the name of the present map, or of the one being loaded.
func (s *Server) Map() string { return s.travel.journey.Map }

// OnKeep adds a hook that is asked, whenever the server leaves a map, about each entity. Those that no hook keeps are
// destroyed. A seamless travel leaves two maps: the old one and the transition. The hook is not asked about what
// always stays (controllers), what never does (actors of the map, and any actor in a hard travel), or subobjects,
// which go with their actors.
func (s *Server) OnKeep(hook func(rep.Keep) bool) (remove func()) { return s.travel.onKeep.Add(hook) }

// OnLeaveMap adds a hook that runs when a travel starts, before anything is destroyed.
func (s *Server) OnLeaveMap(hook func(MapChange)) (remove func()) {
	return s.travel.onLeaveMap.Add(hook)
}

// OnEnterMap adds a hook that runs once a travel's destination is loaded, before any player starts on it.
// It also runs for the first map, even one with no name, in the first Receive in which that is loaded.
func (s *Server) OnEnterMap(hook func(MapChange)) (remove func()) {
	return s.travel.onEnterMap.Add(hook)
}

// isOnMap reports whether players may enter the server's map.
func (t *travel) isOnMap() bool {
	return !t.journey.Busy() && !t.unannounced && !t.loadFailed && t.wanted == nil && t.departing == nil
}

func (t *travel) advance() error {
	if t.departing != nil {
		t.start(*t.departing)
	} else if wanted := t.wanted; wanted != nil {
		t.wanted = nil
		t.leaveMap(*wanted)
	}
	if !t.journey.Busy() || t.departing != nil || !t.clientsAreTold() {
		return nil
	}
	if err := t.journey.Advance(); err != nil {
		t.loadFailed = true
		for c := range t.conns.all {
			t.conns.scheduleClose(c, wire.ErrMapLoad, "on the server")
		}
		return fmt.Errorf("server: %w: %w", wire.ErrMapLoad, err)
	}
	if !t.journey.Busy() {
		hooks.TryEach(&t.panics, &t.onEnterMap, t.underway)
	}
	return nil
}

// clientsAreTold holds back the load, which may block, until the news of a travel has gone out.
func (t *travel) clientsAreTold() bool {
	isClosing := func(c *conn) bool { return c != nil && c.phase == closing }
	return !t.unannounced && (t.clock.Elapsed >= t.hangUpsUntil || !slices.ContainsFunc(t.conns.byIndex, isClosing))
}

// leaveMap starts a seamless travel at once. A hard one waits for a Send, which delivers the last calls.
func (t *travel) leaveMap(change MapChange) {
	hooks.TryEach(&t.panics, &t.onLeaveMap, change)
	for c := range t.conns.all {
		switch {
		case c.phase < loading || c.phase > playing:
		case change.Seamless:
			c.isLoading = true
			t.conns.await(c, t.config.LoadingTimeout)
		default:
			t.conns.scheduleClose(c, wire.ErrTravel, "")
		}
	}
	if change.Seamless {
		t.start(change)
	} else {
		t.departing, t.hangUpsUntil = &change, t.clock.Elapsed+time.Second
	}
}

func (t *travel) start(change MapChange) {
	// What exists now belongs to the old map, even if no scan has seen it.
	for _, e := range t.world.Entities(t.actors.actorID) {
		t.actors.track(e)
	}
	t.actors.mapNumber++
	t.departing, t.underway = nil, change
	t.unannounced, t.loadFailed = change.Seamless, false
	if change.Seamless {
		t.journey.Start(false, t.config.TransitionMap, change.Map)
	} else {
		t.conns.startCloses(0)
		t.players.logOutClosing()
		t.journey.Start(false, change.Map)
	}
	t.journey.Leave()
}

func (t *travel) freeMap() {
	for _, e := range t.world.Entities() {
		if t.world.Alive(e) && t.actors.actorOf(e) == e && !t.keeps(e) {
			t.leaveBehind(e)
		}
	}
	for _, e := range t.world.Entities(t.actors.subobjectID) {
		if !t.world.Alive(t.actors.actorOf(e)) {
			t.leaveBehind(e)
		}
	}
	t.actors.placed = placedActors{}
}

func (t *travel) leaveBehind(e ecs.Entity) {
	if index := t.actors.store.Find(e); index != 0 {
		t.actors.leftBehind.Set(uint32(index))
	}
	t.world.Destroy(e)
}

func (t *travel) keeps(e ecs.Entity) bool {
	if t.players.byController[e] != nil {
		return true
	}
	if t.world.Has(e, t.actors.placedID) || !t.underway.Seamless && t.actors.actor(e) != nil {
		return false
	}
	return hooks.AnyAgrees(&t.panics, &t.onKeep, rep.Keep{Entity: e})
}

func (t *travel) writeWelcome(w *wire.BitWriter) {
	w.WriteUint(uint64(t.tick))
	w.WriteUint(uint64(t.interval))
	w.WriteUint(uint64(t.actors.mapNumber))
	w.WriteBytes([]byte(t.journey.Map))
}

// sendEndedKeys tells a client of the map's actors that have ended, since it has a copy of each from its own loading.
func (t *travel) sendEndedKeys(c *conn, keys []uint64) {
	for _, key := range keys {
		w := protocol.Unplace.Start(&t.writer)
		protocol.WriteTick(w, t.tick)
		w.WriteBits(key, 64)
		c.send(w)
	}
}

// announce tells the clients of the map's actors that have ended in this tick, and of a seamless travel. That comes
// after the closing of each actor that they must leave behind.
func (t *travel) announce() {
	if keys := t.actors.placed.takeUnannounced(); len(keys) > 0 {
		for c := range t.conns.playing {
			if !c.isLoading {
				t.sendEndedKeys(c, keys)
			}
		}
	}
	if !t.unannounced {
		return
	}
	t.unannounced = false
	w := protocol.Travel.Start(&t.writer)
	protocol.WriteTick(w, t.tick)
	w.WriteUint(uint64(t.actors.mapNumber))
	w.WriteBytes([]byte(t.config.TransitionMap))
	w.WriteBytes([]byte(t.underway.Map))
	for c := range t.conns.all {
		if c.isLoading && c.phase < closing {
			stream := c.link.Progress(bunch.Messages)
			c.travelAt, c.takenUpTo = stream.Queued, stream.Acknowledged
			c.send(w)
		}
	}
}
