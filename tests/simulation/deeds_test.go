package simulation_test

import (
	"math"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server"
)

// deed is something that the game's systems do on the server, to an actor that is not a controller.
type deed struct {
	name   string
	weight int
	do     func(g *game, a *object)
}

var deeds = []deed{
	{"walk", 300, (*game).walk}, {"teleport", 20, (*game).teleport}, {"unplace", 4, (*game).togglePlace},
	{"edit", 250, (*game).edit}, {"restock", 50, (*game).restock}, {"reshape", 30, (*game).reshape},
	{"carve", 40, (*game).carve}, {"turn", 40, (*game).turn},
	{"glide", 60, (*game).glide}, {"drop a burst", 6, (*game).dropBurst},
	{"whisper", 100, (*game).whisper}, {"switch", 15, (*game).switchField}, {"befriend", 20, (*game).befriend},
	{"replace", 20, (*game).replace}, {"flash", 4, (*game).flash}, {"last words", 12, (*game).lastWords}, {"tear off", 5, (*game).tearOff},
	{"own", 30, (*game).own}, {"possess", 8, (*game).repossess}, {"relate", 15, (*game).relate}, {"reclass", 15, (*game).reclass},
	{"hide", 20, (*game).hide}, {"rule", 15, (*game).rule}, {"regroup", 8, (*game).regroup}, {"look", 8, (*game).look},
	{"sleep", 20, (*game).sleep}, {"flush", 10, (*game).flush},
	{"attach", 30, (*game).attach}, {"detach", 12, (*game).detach}, {"restrict", 20, (*game).restrict},
	{"multicast", 40, (*game).multicast}, {"call", 40, (*game).callOwner}, {"message", 10, (*game).message},
}

func (g *game) coordinate() float64 { return float64(g.random.IntN(8*g.radius)-4*g.radius) / 4 }

func (g *game) somewhere() place {
	return place{g.origin + g.coordinate(), g.coordinate() - g.origin}
}

// someActor returns any actor, even a controller or one that has ended, or nil.
func (g *game) someActor() *object {
	if g.chance(0.2) || len(g.actors) == 0 {
		return nil
	}
	return oneOf(g, g.actors...)
}

// partOf returns the actor or one of its subobjects.
func (g *game) partOf(a *object) *object {
	if part := oneOf(g, a.parts[:]...); part.isLive() {
		return part
	}
	return a
}

func (g *game) somePlayer() *player {
	if len(g.playing) == 0 {
		return nil
	}
	return oneOf(g, oneOf(g, g.playing...).players...)
}

func (g *game) someMachines() uint8 { return uint8(g.random.Uint32()) }

func (g *game) someCondition() audience {
	return oneOf(g, anyone, anyone, owner|driver, stranger, driver, stranger|owner, 0)
}

func (g *game) size() int {
	if g.chance(0.15) {
		return g.random.IntN(g.longestText + 1)
	}
	return g.random.IntN(12)
}

func (g *game) furnish(o *object) {
	o.hasBody, o.body.Health = true, int16(g.random.IntN(1001))
	if o.actor == o {
		o.hasPlace, o.place, o.travels = true, g.somewhere(), g.chance(0.4)
		if g.chance(0.3) {
			o.class = g.random.IntN(classes)
		}
	}
}

func (g *game) spawn() *object {
	a := g.newObject(nil, 0)
	g.furnish(a)
	a.dormant = g.chance(0.05)
	g.bind(a, ecs.New(g.world.World))
	g.describe(a)
	if g.chance(0.15) {
		put(g.world, g.entity(a), g.world.engine, true, engine{})
		gear := g.newObject(a, 1)
		gear.isStatic = true
		g.bind(gear, g.server.Subobject(g.entity(a), "gear"))
	}
	g.tracef("  spawned %d", a.serial)
	return a
}

func (g *game) walk(a *object) {
	if step := oneOf(g, 2, 2, 20, 200); a.hasPlace {
		a.place.X += float64(g.random.IntN(2*step+1)-step) / 4
		a.place.Y += float64(g.random.IntN(2*step+1)-step) / 4
		g.moved(a)
	}
}

func (g *game) teleport(a *object) {
	a.hasPlace, a.place = true, g.somewhere()
	if g.chance(0.05) {
		a.place.X += 1e9
	}
	g.moved(a)
}

func (g *game) togglePlace(a *object) {
	a.hasPlace, a.place = false, place{}
	g.moved(a)
}

// moved flushes a sleeper, since where it is relevant would otherwise be anyone's guess.
func (g *game) moved(a *object) {
	g.write(a)
	if a.dormant {
		g.flush(a)
	}
}

func (g *game) edit(a *object) {
	o := g.partOf(a)
	if controller := a.owner; controller.isLive() && controller.controls != nil && g.chance(0.3) {
		o = controller
	}
	g.tracef("  on %d", o.serial)
	switch b := &o.body; {
	case !o.hasBody || g.chance(0.1):
		o.ledger += g.random.Int64N(200) - 100
		server.MarkDirty[ledger](g.server, g.entity(o))
	case g.chance(0.3):
		b.Health = oneOf(g, 10, 15, int16(g.random.IntN(1001)))
	case g.chance(0.2):
		b.Exact = oneOf(g, g.random.NormFloat64(), math.MaxFloat64, 0)
	case g.chance(0.4):
		b.Count += oneOf[int64](g, 1, -1) * g.random.Int64N(1<<g.random.IntN(63))
	case g.chance(0.5):
		b.Grid[g.random.IntN(len(b.Grid))] += oneOf[uint8](g, 1, 255, 128)
	default:
		b.Name = text(g.random.IntN(100), g.size())
	}
	g.write(o)
}

func (g *game) restock(a *object) {
	o := g.partOf(a)
	o.hasPack, o.items[g.random.IntN(maxItems)] = true, oneOf(g, 0, 1, g.random.Int32())
	g.write(o)
}

// reshape removes a component, or removes it and adds it again within the tick.
func (g *game) reshape(a *object) {
	o := g.partOf(a)
	g.tracef("  on %d", o.serial)
	switch g.random.IntN(3) {
	case 0:
		o.hasPack, o.items = false, [maxItems]int32{}
	case 1:
		o.veiled[diaryField] = 0
	default:
		o.hasBody, o.body = false, body{}
		g.write(o)
		o.hasBody = g.chance(0.7)
	}
	g.write(o)
}

func (g *game) whisper(a *object) {
	o, field := g.partOf(a), g.random.IntN(veiledFields)
	o.veiled[field] = g.nextStamp()
	g.tracef("  field %d of %d is %d", field, o.serial, g.stamp)
	g.write(o)
}

func (g *game) switchField(a *object) {
	o := g.partOf(a)
	o.switched = g.someCondition()
	g.tracef("  %d to %d", o.serial, o.switched)
	must(server.SetCondition[veiled](g.server, g.entity(o), "Switched", conditions[o.switched]))
}

func (g *game) befriend(a *object) {
	o := g.partOf(a)
	o.friend = 0
	if g.chance(0.8) {
		o.friend = g.partOf(oneOf(g, g.actors...)).serial
	}
	g.tracef("  %d with %d", o.serial, o.friend)
	g.write(o)
}

func (g *game) destroy(o *object) {
	g.world.RemoveEntity(g.entity(o))
	g.end(o)
}

// replace has a new actor take the storage of an old one.
func (g *game) replace(a *object) {
	if a.calledAt != g.tick {
		g.destroy(a)
		g.spawn()
	}
}

// flash makes an actor that lives less than a tick. No client may hear of it, unless it has a call.
func (g *game) flash(*object) {
	a := g.spawn()
	for range g.random.IntN(4) {
		oneOf(g, g.own, g.relate, g.reclass, g.hide, g.rule, g.whisper, g.switchField, g.restrict)(a)
	}
	reliable := g.random.IntN(2)
	c := g.newCall(g.partOf(a), reliable == 1)
	if g.chance(0.3) || !g.accept(c, server.Multicast(g.server, multicasts[reliable], g.entity(c.target), g.noteOf(c))) {
		g.destroy(a)
		return
	}
	g.world.RemoveEntity(g.entity(a))
	a.isGhost = true
}

// lastWords changes an object, makes a reliable call on it and destroys it.
func (g *game) lastWords(a *object) {
	o := g.partOf(a)
	if a.touchedAt == g.tick || o.isStatic {
		return
	}
	o.ledger++
	if g.chance(0.2) {
		o.friend = g.spawn().serial
	}
	g.write(o)
	server.MarkDirty[ledger](g.server, g.entity(o))
	c := g.newCall(o, true)
	if !g.accept(c, server.Multicast(g.server, multicasts[1], g.entity(o), g.noteOf(c))) {
		return
	}
	g.world.RemoveEntity(g.entity(o))
	o.isGhost = true
}

func (g *game) tearOff(a *object) {
	must(g.server.TearOff(g.entity(a)))
	a.isTorn, a.flushed, a.calledAt = true, true, g.tick
	g.torn = append(g.torn, a.parts[:]...)
}

func (g *game) own(a *object) {
	if a.drivenBy != nil {
		return
	}
	a.owner = g.someActor()
	if g.chance(0.5) && len(g.playing) > 0 {
		a.owner = g.somePlayer().controller
	}
	g.tracef("  by %v", g.entity(a.owner))
	g.describe(a)
}

func (g *game) repossess(a *object) {
	if p := g.somePlayer(); p != nil {
		g.drive(p, oneOf(g, a, a, a, nil))
	}
}

func (g *game) drive(p *player, pawn *object) {
	g.tracef("  controller %d drives %v", p.controller.serial, g.entity(pawn))
	g.seats[p].Possess(g.entity(pawn))
	g.possess(p, pawn)
	g.equip(pawn)
}

func (g *game) relate(a *object) {
	if g.chance(0.7) {
		a.parent, a.attached = g.someActor(), g.chance(0.5)
	} else if p := g.somePlayer(); p != nil {
		a.instigator = p.pawn
	}
	g.describe(a)
}

func (g *game) reclass(a *object) {
	a.class, a.cull = oneOf(g, nearbyClass, g.random.IntN(classes)), oneOf[float64](g, 0, 0, 5, 40, 149, 400, 1e5)
	g.describe(a)
}

func (g *game) hide(a *object) {
	switch g.random.IntN(3) {
	case 0:
		a.hidden = g.chance(0.4)
	case 1:
		a.filtered, a.filteredFrom = g.chance(0.6), g.someMachines()
	default:
		a.listedTo = oneOf(g, 0, g.someMachines())
	}
	g.describe(a)
}

func (g *game) rule(a *object) {
	group, rule := g.random.IntN(groups+1), oneOf(g, noRule, noRule, listed, denied, restricted)
	a.rules[group], a.touchedAt = rule, g.tick
	rules := [...]repgraph.Rule{noRule: repgraph.NoRule, listed: repgraph.List, denied: repgraph.Deny, restricted: repgraph.Restrict}
	must(g.server.SetRule(g.entity(a), repgraph.Group(group), rules[rule]))
}

func (g *game) regroup(*object) {
	if p, group := g.somePlayer(), 1+g.random.IntN(groups); p == nil {
		return
	} else if p.in[group] = !p.in[group]; p.in[group] {
		g.seats[p].JoinGroup(repgraph.Group(group))
	} else {
		g.seats[p].LeaveGroup(repgraph.Group(group))
	}
}

func (g *game) look(a *object) {
	p := g.somePlayer()
	if p == nil {
		return
	}
	p.target, p.isFixed = oneOf(g, a, nil), g.chance(0.3)
	if p.isFixed {
		p.point = g.somewhere()
		g.seats[p].SetViewPoint(p.point.X, p.point.Y)
	} else {
		g.seats[p].SetViewTarget(g.entity(p.target))
	}
}

// sleep changes an actor's dormancy at most once a tick, since the server would not see it change back.
func (g *game) sleep(a *object) {
	if a.touchedAt != g.tick {
		a.dormant, a.flushed = !a.dormant, true
		g.describe(a)
	}
}

func (g *game) flush(a *object) {
	a.flushed = true
	g.server.Flush(g.entity(a))
}

func (g *game) attach(a *object) {
	if part := slices.Index(a.parts[:], nil); part > 0 {
		o := g.newObject(a, part)
		g.furnish(o)
		g.bind(o, ecs.New(g.world.World))
		g.describe(o)
		g.tracef("  attached %d", o.serial)
	}
}

func (g *game) detach(a *object) {
	if o := g.partOf(a); o != a && !o.isStatic && a.calledAt != g.tick && o.bornAt != g.tick {
		g.tracef("  detached %d", o.serial)
		g.destroy(o)
	}
}

func (g *game) restrict(a *object) {
	if o := g.partOf(a); o != a {
		o.condition, o.group = g.someCondition(), oneOf(g, 0, 0, 1, 2)
		o.unlisted, o.listedTo = g.chance(0.25), g.someMachines()
		g.tracef("  %d to condition %d, group %d, unlisted %v %b", o.serial, o.condition, o.group, o.unlisted, o.listedTo)
		g.describe(o)
	}
}
