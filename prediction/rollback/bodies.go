package rollback

import (
	"cmp"
	"math"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/wire"
)

// A member leaves the set at hysteresis times the distance at which it would enter.
const hysteresis = 1.1

// body is what a client knows of one actor that has the state.
type body[State, Input any] struct {
	entity ecs.Entity
	id     wire.NetID
	// arrived is the tick of its first state. It takes no part in the steps up to that one.
	arrived int64

	// confirmed is the server's state at confirmedTick. isFresh is set until it has been compared with the prediction.
	confirmed           State
	confirmedTick       int64
	isFresh, teleported bool
	// relay is as it was at confirmedTick.
	relay    relay[State, Input]
	hasRelay bool

	// isPawn is whether a local player drives it, with input, and wasPawn whether one did at the last reconciliation.
	isPawn, wasPawn bool
	input           Input
	// distance is from the nearest pawn, and isWanted whether the body should be in the set.
	distance float64
	isWanted bool

	// history is indexed by tick, and is nil unless the body is a member. No replay changes it up to the tick anchor.
	history []moment[State, Input]
	anchor  int64
	// nextQuery is the server's tick before which the client does not ask about the body.
	nextQuery int64
	cues      []pastCue
	drawing
}

// moment is a body's input for a tick, and its state after that tick.
type moment[State, Input any] struct {
	state State
	input Input
}

func (b *body[State, Input]) isMember() bool { return b.history != nil }

func (b *body[State, Input]) at(tick int64) *moment[State, Input] {
	return &b.history[tick%int64(len(b.history))]
}

// watchBodies follows what the server says of the bodies. An actor updates as one, so a change of any of the model's
// components also gives the tick at which the others held.
func (c *Client[State, Input]) watchBodies() {
	cl := c.client
	client.OnChange(cl, func(change client.Change[State]) {
		if change.Removed {
			c.forget(change.Entity)
		} else if b := c.confirm(change.Entity, change.Tick); b != nil {
			b.confirmed = change.New
		}
	})
	client.OnChange(cl, func(change client.Change[relay[State, Input]]) { c.confirm(change.Entity, change.Tick) })
	client.OnChange(cl, func(change client.Change[mark[State]]) {
		if b := c.confirm(change.Entity, change.Tick); b != nil && change.New.Teleports != change.Old.Teleports {
			b.teleported = true
		}
	})
	client.OnChange(cl, c.confirmCues)
	// An actor of the map that starts dormant comes with no state, and keeps what the client's own map gave it.
	cl.OnSpawn(func(spawn client.Spawn) { c.confirm(spawn.Entity, spawn.Tick) })
	cl.OnDespawn(func(despawn client.Despawn) { c.forget(despawn.Entity) })
	cl.OnPossess(func(client.Possession) { c.hasNews = true })
	cl.OnServerChange(func(change client.ServerChange) {
		if change.Crossing {
			// The next batch repeats the inputs that no server may have had.
			c.sentTick = min(c.sentTick, c.heard)
			return
		}
		for _, b := range c.bodies {
			b.arrived, b.confirmedTick, b.nextQuery, b.cues = 0, 0, 0, b.cues[:0]
			if b.isMember() {
				c.leave(b)
			}
		}
		c.members, c.pawns, c.tick, c.hasNews = c.members[:0], c.pawns[:0], 0, true
	})
	for _, entity := range ecs.Entities(c.world, c.states.ID(), c.proxies.ID()) {
		c.confirm(entity, cl.ServerTick())
	}
}

// confirm notes that an entity has been updated to a tick, and returns its body, or nil if it is not one.
func (c *Client[State, Input]) confirm(entity ecs.Entity, tick wire.Tick) *body[State, Input] {
	b := c.byEntity[entity]
	if b == nil {
		state := c.states.Get(entity)
		if state == nil || ecs.NewMap[rep.Subobject](c.world).Has(entity) {
			return nil
		}
		b = &body[State, Input]{entity: entity, arrived: int64(tick), confirmed: c.rounder.Round(*state), input: c.idle}
		b.target = c.poseOf(b.confirmed)
		c.bodies = append(c.bodies, b)
		c.byEntity[entity] = b
	}
	b.updateGap += max(int64(tick)-b.confirmedTick, 0)
	b.confirmedTick, b.isFresh, c.hasNews = int64(tick), true, true
	return b
}

// forget drops a body. An entity that stays, as when it is torn off, is left with the server's last state.
func (c *Client[State, Input]) forget(entity ecs.Entity) {
	if b := c.byEntity[entity]; b != nil {
		c.setState(entity, b.confirmed)
		delete(c.byEntity, entity)
		b.entity, c.hasNews = ecs.Entity{}, true
	}
}

// findPawns drops the bodies that have gone, and lists those that the local players drive.
func (c *Client[State, Input]) findPawns() {
	c.pawns = c.pawns[:0]
	c.bodies = slices.DeleteFunc(c.bodies, func(b *body[State, Input]) bool {
		proxy := c.proxies.Get(b.entity)
		if proxy == nil || !c.states.Has(b.entity) {
			delete(c.byEntity, b.entity)
			b.entity, b.isWanted = ecs.Entity{}, false
			return true
		}
		b.id, b.isWanted = proxy.ID, !proxy.Frozen
		b.isPawn = c.heard > 0 && proxy.Role == rep.Autonomous && c.isDriven(b.entity)
		b.isFresh = b.isFresh || b.isPawn != b.wasPawn
		if b.isPawn {
			c.pawns = append(c.pawns, b)
		} else {
			b.input = c.idle
		}
		return false
	})
}

func (c *Client[State, Input]) isDriven(entity ecs.Entity) bool {
	player := c.client.OwningPlayer(entity)
	return player != nil && player.Pawn() == entity
}

// chooseMembers settles which bodies are wanted. It measures between confirmed positions, which do not depend on whether
// a body is predicted.
func (c *Client[State, Input]) chooseMembers() {
	config, wanted := &c.model.config, 0
	for _, b := range c.bodies {
		b.distance = math.Inf(1)
		for _, pawn := range c.pawns {
			b.distance = min(b.distance, b.target.position.plus(pawn.target.position, -1).length())
		}
		switch {
		case b.isPawn:
			b.distance = -1
		case b.isMember():
			b.distance /= hysteresis
		}
		b.isWanted = b.isWanted && len(c.pawns) > 0 && b.distance <= config.Radius
		if b.isWanted {
			wanted++
		}
	}
	room := max(config.MaxBodies, len(c.pawns))
	if wanted <= room {
		return
	}
	slices.SortFunc(c.bodies, func(a, b *body[State, Input]) int {
		return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.id, b.id))
	})
	for _, b := range c.bodies {
		b.isWanted = b.isWanted && room > 0
		if b.isWanted {
			room--
		}
	}
}

// enter makes a body a member. The caller sorts the members and replays.
func (c *Client[State, Input]) enter(b *body[State, Input]) {
	b.drawn, b.hasEntered = c.displayed(b), true
	if last := len(c.spareHistories) - 1; last >= 0 {
		b.history, c.spareHistories = c.spareHistories[last], c.spareHistories[:last]
	}
	// Another server may have another tick rate.
	length := int(c.model.maxLead(c.clock.interval)) + 1
	b.history = slices.Grow(b.history[:0], length)[:length]
	c.resetHistory(b)
	c.members = append(c.members, b)
}

// resetHistory fills a member's history with its confirmed state. One that is too old to replay from is taken to hold still.
func (c *Client[State, Input]) resetHistory(b *body[State, Input]) {
	for i := range b.history {
		b.history[i] = moment[State, Input]{b.confirmed, c.idle}
	}
	b.anchor = b.confirmedTick
	if b.anchor < c.oldest() {
		b.anchor = c.heard
	}
	c.updateInputs(b)
}

// leave ends a body's membership. The caller takes it off the list.
func (c *Client[State, Input]) leave(b *body[State, Input]) {
	c.easeOutOfSet(b)
	c.spareHistories = append(c.spareHistories, b.history)
	b.history = nil
	c.setState(b.entity, b.confirmed)
}
