package match

import (
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/systems/client"
)

// longestFrame is the most that one frame moves the clock by. A longer one may be a jump of the local clock.
const longestFrame = time.Second

// Client follows the server's match. Its hooks run inside the client's Receive, with the world unlocked.
type Client struct {
	cl    *client.Client
	world *ecs.World

	actor  ecs.Entity
	status Status
	// announced is the state that the hooks last heard of.
	announced State
	// estimate is the server's time at the local time read. clock is the greatest estimate so far.
	estimate, clock time.Duration
	read            time.Time
	// unconfirmedLead is how far the estimate was left ahead of the last status, in case that was only delayed.
	unconfirmedLead time.Duration
	// hasSought is set from a replay's seek until the next status, which may be an earlier one.
	hasSought bool
	onState   hooks.List[func(Change)]

	play play
	// placed lists the map's actors that are in play. The client reports no end for one that it was never sent.
	placed []ecs.Entity
}

// NewClient follows the match of a client's server. Call it before the client's first Receive.
// It panics if the schema lacks [Items].
func NewClient(cl *client.Client) *Client {
	m := &Client{cl: cl, world: cl.World(), play: newPlay(cl.Try)}
	client.OnChange(cl, m.receiveStatus)
	cl.OnSpawn(m.spawned)
	cl.OnDespawn(m.despawned)
	cl.OnLeave(m.left)
	cl.OnServerChange(m.serverChanged)
	cl.AfterReceive(m.afterReceive)
	return m
}

// State returns the newest state heard of. It is [Entering] until the first, and [Leaving] during a seamless travel.
func (m *Client) State() State { return m.status.State }

// Time returns the server's time, counted on from the last [Status] and so behind by about the latency.
// It never runs backwards on one connection, except in a replay's seek.
// It suits a match's clock; prediction/timeline has a finer one.
func (m *Client) Time() time.Duration { return m.clock }

// advanceClock moves the clock by the local time. After running ahead, as in a stall of the server, it waits.
func (m *Client) advanceClock() {
	if m.read.IsZero() {
		return
	}
	const maxRunOn = 2 * time.Second
	elapsed := min(max(m.cl.Now().Sub(m.read), 0), longestFrame)
	m.estimate = min(m.estimate+elapsed, m.status.Time+maxRunOn)
	m.read = m.cl.Now()
	m.clock = max(m.clock, m.estimate)
}

// Elapsed returns how long the match has been in its state.
func (m *Client) Elapsed() time.Duration { return m.Time() - m.status.Since }

// Actor returns the actor that has the [Status], or the zero entity until it arrives on each map.
func (m *Client) Actor() ecs.Entity { return m.actor }

// PlayerState returns the actor that has a local player's [PlayerState], or the zero entity until it arrives.
// For all the players, query that component.
func (m *Client) PlayerState(p *client.Player) ecs.Entity {
	controller := ecs.NewMap[rep.Proxy](m.world).Get(p.Controller())
	for actor, state := range ecs.NewMap[PlayerState](m.world).All() {
		if controller != nil && state.Player == controller.ID {
			return actor
		}
	}
	return ecs.Entity{}
}

// OnState adds a hook that runs when the client learns of a new state, after begin-play for all that it then holds.
// A state that passes quickly, or before the client joins, is skipped. Losing the server is [Entering].
func (m *Client) OnState(hook func(Change)) (remove func()) { return m.onState.Add(hook) }

// OnBeginPlay adds a hook that runs once for each actor and subobject, when both it and the map's [Status] have
// arrived. An actor of the map does not wait to be sent. Add it before the client's first Receive.
func (m *Client) OnBeginPlay(hook func(BeginPlay)) (remove func()) { return m.play.onBegin.Add(hook) }

// OnEndPlay adds a hook that runs once for each actor and subobject that began play, when it leaves. Its entity is
// still there, unless it is an actor of the map that was never sent.
func (m *Client) OnEndPlay(hook func(EndPlay)) (remove func()) { return m.play.onEnd.Add(hook) }

func (m *Client) receiveStatus(change client.Change[Status]) {
	if change.Removed {
		return
	}
	m.advanceClock()
	if m.hasSought {
		m.estimate, m.clock, m.hasSought = 0, 0, false
	}
	// A status that is a little behind may only have been held up, so it counts once the next agrees.
	lead := m.estimate - change.New.Time
	if lead > 0 && lead < statusInterval {
		m.unconfirmedLead = lead - min(lead, m.unconfirmedLead)
	} else {
		m.unconfirmedLead = 0
	}
	m.status = change.New
	m.estimate, m.read = change.New.Time+m.unconfirmedLead, m.cl.Now()
	m.clock = max(m.clock, m.estimate)
}

func (m *Client) serverChanged(change client.ServerChange) {
	if change.Seek {
		m.estimate, m.clock, m.read, m.hasSought = m.status.Time, m.status.Time, m.cl.Now(), true
	}
}

func (m *Client) spawned(spawn client.Spawn) {
	if ecs.NewMap[Status](m.world).Has(spawn.Entity) {
		m.actor = spawn.Entity
		m.beginAll()
	} else if !m.actor.IsZero() {
		m.play.begin(spawn.Entity)
	}
}

func (m *Client) beginAll() {
	if !m.play.hasHooks() {
		return
	}
	for _, e := range ecs.Entities(m.world, ecs.ComponentID[rep.Placed](m.world)) {
		if ecs.Alive(m.world, e) && m.play.begin(e) {
			m.placed = append(m.placed, e)
		}
	}
	for _, e := range ecs.Entities(m.world, ecs.ComponentID[rep.Proxy](m.world)) {
		if ecs.Alive(m.world, e) {
			m.play.begin(e)
		}
	}
}

func (m *Client) despawned(despawn client.Despawn) {
	m.play.end(despawn.Entity, despawn.Ending)
	if despawn.Entity != m.actor {
		return
	}
	m.actor = ecs.Entity{}
	if despawn.Ending == rep.Travelled {
		m.endPlaced(rep.Travelled)
		m.status.State, m.status.Since = Leaving, m.Time()
		m.announce()
	}
}

func (m *Client) left(leave client.Leave) {
	if leave.Player == m.cl.Player() {
		m.endPlaced(rep.Disconnected)
		m.status, m.estimate, m.clock, m.read = Status{}, 0, 0, time.Time{}
	}
}

func (m *Client) endPlaced(ending rep.Ending) {
	placed := m.placed
	m.placed = nil
	for _, e := range placed {
		m.play.end(e, ending)
	}
}

func (m *Client) afterReceive() {
	m.advanceClock()
	m.placed = slices.DeleteFunc(m.placed, func(e ecs.Entity) bool {
		gone := !ecs.Alive(m.world, e)
		if gone {
			m.play.end(e, rep.Destroyed)
		}
		return gone
	})
	m.announce()
}

func (m *Client) announce() {
	if change := (Change{m.announced, m.status.State}); change.Old != change.New {
		m.announced = change.New
		tryEach(m.cl.Try, &m.onState, change)
	}
}
