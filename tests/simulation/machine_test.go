package simulation_test

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"log/slog"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/wire/simnet"
)

// machine is one client, whose world is shown to the model after every frame.
type machine struct {
	*client.Client
	game    *game
	number  int
	world   *world
	link    *simnet.Dialer
	session *session
	guest   *client.Player
	err     error
	// ended is the last session that it left. While that is its newest, it has had no further challenge.
	ended   *session
	endedAt time.Time
	// lastPaced is when it last made the call that has a rate limit.
	lastPaced time.Time
	weather
	abilities
	screen screen
	// requests lists all that it has made, and unheard counts those whose callbacks have not run.
	requests []*request
	unheard  int
	// traffic is a hash of all that has crossed its link, each way.
	traffic [2]maphash.Hash

	// held has the entities that the spawn and despawn hooks say that it has.
	held            map[int32]*holding
	torn            []ecs.Entity
	entities, parts []ecs.Entity
	sighting        sighting
}

type holding struct {
	entity ecs.Entity
	// earlier is its values at the last check.
	earlier values
}

func (g *game) addMachine() {
	m := &machine{game: g, number: len(g.machines), world: newWorld(), link: g.net.Dialer(serverName), held: map[int32]*holding{}}
	g.machines = append(g.machines, m)
	m.session = &session{number: -1, machine: m.number}
	m.ended, m.endedAt = m.session, g.net.Now()
	m.link.SetUser(uint64(1+m.number), nil)
	m.startWeather()
	config := client.Config{
		ByteRate: oneOf(g, 0, 0, 0, 8000), Timeout: g.timeout, Logger: slog.New(slog.DiscardHandler),
		Login: client.Login{Credentials: m.startSession},
		LoadMap: func(load *rep.MapLoad) {
			g.load(load, func(name string) {
				for _, a := range g.maps[name] {
					placeIn(m.world, a)
				}
			})
		},
	}
	if g.hasBursts {
		config.MaxBacklog = smallBacklog
	}
	var err error
	m.Client, err = client.New(m.world.World, schema, m.link, config)
	must(err)
	m.OnSpawn(m.spawned)
	m.OnDespawn(m.despawning)
	m.OnLeave(func(leave client.Leave) {
		g.tracef("a player leaves machine %d: %v", m.number, leave.Err)
		m.expectClose(leave.Err)
		if leave.Player == m.Player() {
			m.ended, m.endedAt = m.session, g.net.Now()
		}
	})
	m.watchChanges()
	for reliable := range 2 {
		client.Handle(m.Client, clientCalls[reliable], m.run)
		client.HandleMulticast(m.Client, multicasts[reliable], m.run)
		client.OnMessage(m.Client, channels[reliable], m.run)
	}
	m.startAbilities()
	m.startDrawing()
	if g.isFragile {
		m.addFragileHooks()
	}
}

// startSession runs as the client logs in. The server finds the session by its challenge.
func (m *machine) startSession(challenge client.Challenge) (credentials []byte) {
	g := m.game
	m.session = &session{number: len(g.sessions), machine: m.number, allowed: map[int32]bool{}, calls: map[*object][]*delivery{}}
	g.sessions = append(g.sessions, m.session)
	g.byChallenge[string(challenge.Data)] = m.session
	g.tracef("machine %d logs in as session %d", m.number, m.session.number)
	return nil
}

func (m *machine) object(e ecs.Entity) *object { return m.game.objects[m.world.serial(e)] }

func (m *machine) holds(serial int32) bool { return m.held[serial] != nil }

func (m *machine) spawned(spawn client.Spawn) {
	o := m.object(spawn.Entity)
	m.game.tracef("session %d spawns %d from tick %d", m.session.number, o.serial, spawn.Tick)
	if m.holds(o.serial) {
		failf("session %d has object %d twice", m.session.number, o.serial)
	}
	m.held[o.serial] = &holding{entity: spawn.Entity}
	m.game.claim(m.session, o.actor, int(spawn.Tick)-m.game.tickOffset)
	if o.actor == o {
		m.parts = m.world.with(m.world.subobject, m.parts[:0])
		seen := m.see(spawn.Entity)
		seen.isNew, seen.holds = true, nil
		m.game.check(m.session, o, seen)
	}
}

func (m *machine) despawning(despawn client.Despawn) {
	o := m.object(despawn.Entity)
	m.game.tracef("session %d despawns %d: %v", m.session.number, o.serial, despawn.Ending)
	isFinal := despawn.Ending != rep.Irrelevant && despawn.Ending != rep.Disconnected
	switch {
	case !m.holds(o.serial):
		failf("session %d lost object %d, which it did not have", m.session.number, o.serial)
	case isFinal && o.actor == o && !o.ended:
		failf("session %d was told that actor %d, which lives, was %v", m.session.number, o.serial, despawn.Ending)
	case despawn.Ending != rep.TornOff:
	case !o.actor.isTorn:
		failf("session %d was told that object %d was torn off", m.session.number, o.serial)
	case o.actor == o:
		m.checkAsOf(despawn.Entity, o.calledAt)
	}
	delete(m.held, o.serial)
	if despawn.Ending == rep.TornOff {
		m.torn = append(m.torn, despawn.Entity)
	}
}

// watchChanges checks that no notify is missed or repeated, and gives the model the ticks that they claim.
func (m *machine) watchChanges() {
	notified := map[ecs.Entity]body{}
	client.OnChange(m.Client, func(c client.Change[body]) {
		o := m.object(c.Entity)
		if c.Old != notified[c.Entity] && !o.isPlaced || c.Old == c.New && !c.Added && !c.Removed {
			failf("session %d was notified of object %d going from %.200v to %.200v, after %.200v",
				m.session.number, o.serial, c.Old, c.New, notified[c.Entity])
		}
		notified[c.Entity] = c.New
		m.game.claim(m.session, o.actor, int(c.Tick)-m.game.tickOffset)
	})
	client.OnChange(m.Client, func(c client.Change[place]) {
		m.game.claim(m.session, m.object(c.Entity), int(c.Tick)-m.game.tickOffset)
	})
}

func (m *machine) run(r client.Request, n note) {
	m.game.tracef("session %d runs call %d", m.session.number, n.Number)
	c := m.game.run(m.session, int(n.Number), m.world.serial(r.Target), m.world.serial(n.About))
	if n.Text != text(c.number, c.size) {
		failf("session %d got %v with other text", m.session.number, c)
	}
	if c.target != nil {
		m.checkAsOf(m.held[c.actor().serial].entity, c.tick)
	}
}

// checkAsOf checks, from inside a hook, that an actor has every change up to a tick.
func (m *machine) checkAsOf(e ecs.Entity, tick int) {
	m.parts = m.world.with(m.world.subobject, m.parts[:0])
	a, seen := m.object(e), m.see(e)
	v := m.session.view(a)
	v.floor, seen.holds = max(v.floor, tick), nil
	m.game.check(m.session, a, seen)
}

// see reads an actor, with those of m.parts that are its own.
func (m *machine) see(e ecs.Entity) *sighting {
	w, seen := m.world, &m.sighting
	proxy := get[rep.Proxy](w, e, w.proxy)
	*seen = sighting{audience: stranger, isFrozen: proxy.Frozen, holds: m.holds}
	if proxy.Role == rep.Autonomous {
		seen.audience = driver
	} else if proxy.Owned {
		seen.audience = owner
	}
	w.read(e, &seen.parts[0])
	for _, part := range m.parts {
		if get[rep.Subobject](w, part, w.subobject).Of != e {
			continue
		}
		o := m.object(part)
		if seen.parts[o.part].serial != 0 || o.actor.serial != seen.parts[0].serial || o.isStatic && !o.actor.isTorn && m.Subobject(e, "gear") != part {
			failf("session %d has subobject %d in the wrong place", m.session.number, o.serial)
		}
		w.read(part, &seen.parts[o.part])
	}
	return seen
}

func (m *machine) frame(now time.Time) {
	m.receive(now)
	for _, e := range m.torn {
		if ecs.Alive(m.world.World, e) {
			m.world.RemoveEntity(e)
		}
	}
	m.torn = m.torn[:0]
	if m.Stats().BadPackets > 0 {
		failf("session %d took one of the server's packets for a bad one", m.session.number)
	}
	m.checkWorld()
	m.draw()
	m.predict()
	if !m.game.isCalm {
		m.play(now)
	}
	if m.err != nil && (m.game.isCalm || m.game.chance(0.2)) {
		m.Connect("")
	}
	m.Send(now)
}

func (m *machine) checkWorld() {
	w := m.world
	m.entities, m.parts = w.with(w.proxy, m.entities[:0]), w.with(w.subobject, m.parts[:0])
	count := 0
	for _, e := range m.entities {
		if ecs.Has(w.World, e, w.subobject) {
			continue
		}
		m.claimRest(e)
		seen := m.see(e)
		m.game.check(m.session, m.object(e), seen)
		for i := range seen.parts {
			if got := &seen.parts[i]; got.serial != 0 {
				held := m.held[got.serial]
				count++
				if held == nil {
					failf("session %d has object %d, and no hook said so", m.session.number, got.serial)
				}
				m.game.checkStamps(m.session, &held.earlier, got)
				held.earlier.veiled = got.veiled
			}
		}
	}
	if count != len(m.entities) || count != len(m.held) {
		failf("session %d has %d proxies, %d of them in place, and its hooks count %d", m.session.number, len(m.entities), count, len(m.held))
	}
}

// play does what a player and the client's systems might in a frame.
func (m *machine) play(now time.Time) {
	g := m.game
	if m.Player().InPlay() && g.chatter > 0 {
		m.callAtTheLimit(now)
	}
	if m.Player().InPlay() && g.hasBursts && g.chance(0.005) {
		m.burst()
	}
	if m.Player().InPlay() && g.chance(g.chatter) {
		m.callServer()
	}
	if m.Player().InPlay() && g.chance(g.chatter/4) {
		m.ask()
	}
	if !g.chance(g.restlessness) {
		return
	}
	g.tracef("machine %d is restless", m.number)
	switch {
	case g.chance(0.2):
		m.Disconnect()
	case g.chance(0.2):
		m.Connect("")
	case m.guest == nil:
		var err error
		m.guest, err = m.AddPlayer(client.Login{})
		must(err)
	default:
		m.guest.Leave()
		m.guest = nil
	}
}

func (m *machine) callServer() {
	g, reliable := m.game, m.game.random.IntN(2)
	target, about := oneOf(g, m.entities...), oneOf(g, m.entities...)
	if !get[rep.Proxy](m.world, target, m.world.proxy).Owned {
		target = m.Player().Controller()
	}
	c := g.newCall(m.object(target), reliable == 1)
	c.session, c.toServer, c.about = m.session, true, m.object(about)
	if n := (note{int32(c.number), about, text(c.number, c.size)}); g.chance(0.2) {
		c.target = nil
		g.accept(c, client.SendMessage(m.Player(), channels[reliable], n))
	} else {
		g.accept(c, client.CallOn(m.Client, serverCalls[reliable], target, n))
	}
}

// lack describes something in which the client has yet to catch up with the server, or is empty.
func (m *machine) lack() string {
	g, s := m.game, m.session
	if !m.Player().InPlay() || len(s.players) == 0 || s.journey != g.journey || m.Map() != g.server.Map() {
		return "it is not in play on the server's map"
	}
	for _, a := range g.actors {
		held := m.held[a.serial]
		if s.view(a).latest().parts[0] == yes && (held == nil || m.see(held.entity).isFrozen) {
			return fmt.Sprintf("actor %d has not arrived", a.serial)
		}
	}
	placed := 0
	for _, e := range m.world.with(m.world.tag, nil) {
		o := m.object(e)
		if o.isPlaced {
			placed++
		}
		if lack := m.lackOf(e, o); lack != "" {
			return fmt.Sprintf("object %d %s", o.serial, lack)
		}
	}
	for _, a := range g.actors {
		if a.isPlaced {
			placed--
		}
	}
	if first := s.players[0]; placed != 0 {
		return fmt.Sprintf("it has %+d actors of the map", placed)
	} else if m.object(m.Player().Pawn()) != first.pawn || first.pawn != nil && !g.seats[first].PossessionAcknowledged() {
		return "it does not drive its pawn"
	}
	if lack := cmp.Or(m.abilitiesLack(), m.requestsLack(), m.screenLack()); lack != "" {
		return lack
	}
	return g.owedCall(s)
}

func (m *machine) lackOf(e ecs.Entity, o *object) string {
	proxy := get[rep.Proxy](m.world, e, m.world.proxy)
	switch {
	case o.actor.ended:
		return "has ended on the server"
	case proxy == nil && !o.isPlaced:
		return "has no proxy"
	case proxy == nil || proxy.Frozen || o.actor != o:
		return ""
	case !m.game.isCurrent(m.session, o, m.see(e)):
		return "is stale or no longer relevant"
	case o.owner.isLive() && m.holds(o.owner.serial) && m.object(m.Owner(e)) != o.owner, o.owner == nil && !m.Owner(e).IsZero():
		return "has the wrong owner"
	default:
		return ""
	}
}
