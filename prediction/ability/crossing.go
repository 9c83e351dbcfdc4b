package ability

import (
	"maps"
	"reflect"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction/internal/message"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// An ability may begin a wait that another server ends, after a handoff or the loading of a saved world. The stage that
// follows a wait gets the data of the one before, so the run keeps a copy, which moves with the actor.

// maxCarried is the most bytes of data that a run keeps in itself.
const maxCarried = 64

// carried is a stage's data, encoded.
type carried struct {
	bytes [maxCarried]byte
	size  uint8
	// isLost is set if the data is not in bytes. The actor's longData then has it, unless it could not be encoded.
	isLost bool
}

// longData has the data that is too long for the runs. It holds pointers, which make a world slower, so only the rules
// that may need it have it.
type longData struct {
	Runs [maxRunning]longEntry `net:"-"`
}

type longEntry struct {
	ability uint8
	encoded string
}

var longDataComponent = rep.Component[longData]("ability.data")

// mayBeLong reports whether the ability's data can need more than maxCarried bytes.
func (a *Ability[T]) mayBeLong() bool {
	const verbAndStage = 4
	return verbAndStage+mostBytes(reflect.TypeFor[T]()) > maxCarried
}

// mostBytes returns a bound on the encoded size of a type, or maxCarried for one whose size varies.
func mostBytes(t reflect.Type) (total int) {
	_, isCustom := reflect.PointerTo(t).MethodByName("EncodeNet")
	switch kind := t.Kind(); {
	case isCustom:
		return maxCarried
	case kind == reflect.Array:
		return t.Len() * mostBytes(t.Elem())
	case kind == reflect.Struct:
		for field := range t.Fields() {
			total += mostBytes(field.Type)
		}
		return total
	case kind <= reflect.Float64:
		// A number of varying length takes a little more than its size.
		return int(t.Size()) + 2
	default:
		return maxCarried
	}
}

// longDataOf returns an actor's long data, or nil.
func (s *System) longDataOf(entity ecs.Entity) *longData {
	if !s.rules.hasLongData {
		return nil
	}
	return ecs.NewMap[longData](s.world).Get(entity)
}

// replace sets one ability's entry, or with no bytes removes it. It also drops those of the abilities that have ended.
func (l *longData) replace(state *set, entry longEntry) {
	kept := slices.DeleteFunc(l.Runs[:], func(e longEntry) bool {
		return e.encoded == "" || e.ability == entry.ability || state.run(int(e.ability)) == nil
	})
	if entry.encoded != "" && len(kept) < maxRunning {
		l.Runs[len(kept)] = entry
	}
}

// codec returns what encodes the ability's data at a server.
func (a *Ability[T]) codec(s *System) *rep.Codec[message.Order[T]] {
	number, srv := s.rules.abilities.of(a), s.end.Server()
	if s.codecs[number] == nil {
		s.codecs[number] = rep.NewCodec[message.Order[T]](s.sharedID, srv.Entity)
	}
	return s.codecs[number].(*rep.Codec[message.Order[T]])
}

// sharedID returns the id by which other servers know an entity. It is zero if this server has no id space, since another
// would take the id for one of its own actors.
func (s *System) sharedID(entity ecs.Entity) wire.NetID {
	if s.end.Server().IDSpace() == 0 {
		return 0
	}
	return s.end.Server().ID(entity)
}

// carry returns what a run keeps of a stage's data.
func (a *Ability[T]) carry(actor Actor, data T) (c carried) {
	s := actor.system
	if !s.isServer() {
		return c
	}
	encoded, err := a.codec(s).Encode(message.Order[T]{Data: data})
	entry := longEntry{ability: uint8(a.number(actor))}
	switch {
	case err != nil:
		c.isLost = true
	case len(encoded) > maxCarried:
		c.isLost, entry.encoded = true, string(encoded)
	default:
		c.size = uint8(copy(c.bytes[:], encoded))
	}
	if long, state := s.longDataOf(actor.entity), s.ownSet(actor.entity); long != nil && state != nil {
		long.replace(state, entry)
	}
	return c
}

// waitingData returns the data of the stage that began an ability's present wait. It reports false if that ran on another
// server, and the data could not come along.
func (a *Ability[T]) waitingData(actor Actor) (data T, known bool) {
	s, number := actor.system, a.number(actor)
	data, known = s.progress[runID{actor.entity, number}].data.(T)
	state, _ := actor.state()
	if known || !s.isServer() || state == nil || state.run(number) == nil {
		return data, true
	}
	c := &state.run(number).carried
	encoded := c.bytes[:min(c.size, maxCarried)]
	if long := s.longDataOf(actor.entity); long != nil && c.isLost {
		if at := slices.IndexFunc(long.Runs[:], func(e longEntry) bool { return int(e.ability) == number }); at >= 0 {
			encoded = []byte(long.Runs[at].encoded)
		}
	}
	if len(encoded) == 0 {
		return data, !c.isLost
	}
	order, known := a.codec(s).Decode(encoded)
	return order.Data, known
}

// handOff forgets the abilities of a player's actors without ending them, since the next server inherits them.
func (s *System) handOff(leaving *server.Player) {
	maps.DeleteFunc(s.progress, func(id runID, _ progress) bool { return s.end.Server().OwningPlayer(id.actor) == leaving })
}

// hasCrossed reports whether a player, which may be nil, has come with its predictions from another server.
func hasCrossed(p *server.Player) bool {
	if p == nil {
		return false
	}
	_, crossed := p.Crossed()
	return crossed
}
