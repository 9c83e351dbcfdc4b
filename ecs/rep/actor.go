package rep

import (
	"hash/fnv"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/wire"
)

// Actor makes an entity on a server replicate. The zero value suits most actors, and a system may write any field at
// any time. It holds no identity: copying or overwriting one never confuses two actors.
type Actor struct {
	// Owner is another actor. The player whose controller is at the top of the chain of owners owns this one.
	// While the actor is possessed, the server keeps its controller here.
	Owner ecs.Entity
	// Parent is an actor with which this one is relevant. See also Attached.
	Parent ecs.Entity
	// Instigator is the pawn that caused this actor, whose player gets it at any distance.
	Instigator ecs.Entity

	// CullDistance and Priority replace the class's if they are greater than zero.
	CullDistance, Priority float32
	// Class is an entry of the server's Config.Classes.
	Class repgraph.ClassID
	// UpdateRate, in updates a second, replaces the class's if it is not zero.
	UpdateRate uint8

	// Dormant stops the server looking at the actor's components. Clients keep the state that it fell asleep with.
	Dormant bool
	// Hidden keeps the actor from those who would get it only for being near.
	Hidden bool
	// Attached makes the actor relevant only when its Parent is, whatever its own position. Unless it is also Relative, it
	// looks from, and is seen at, its Parent's position.
	Attached bool
	// Relative says that the actor's position is an offset from its Parent's, as a seat's is. The server's OnOffset
	// hooks turn the offset with the parent.
	Relative bool
	// Filtered has the server's filter hooks asked about the actor.
	Filtered bool
}

// Subobject makes an entity part of an actor. It has its own id, components and calls, and it arrives, updates and
// dies with the actor. On a client, a subobject's entity has one too, with Of set.
type Subobject struct {
	// Of is the actor.
	Of ecs.Entity
	// Group is who gets the subobject, among those who get the actor. Zero is everyone.
	Group repgraph.Group
	// Condition is who gets it, by their role.
	Condition Condition
	// Unlisted takes it off the actor's list: it then goes only where the server's subobject hooks name it.
	Unlisted bool
}

// Proxy is on each entity that a client holds for the server. The client writes it, and the game only reads it.
type Proxy struct {
	ID   wire.NetID
	Role Role
	// Owned is whether one of this client's players owns the actor, or spectates its owner with the owner's fields.
	Owned bool
	// Frozen is set on an actor of the map that is not relevant, and so is not being updated.
	Frozen bool
}

// Role is what one end may do with an entity.
type Role uint8

const (
	// NoRole is an entity's role at an end that does not have it.
	NoRole Role = iota
	// Simulated is a client's role for what it only watches.
	Simulated
	// Autonomous is a client's role for its controllers and the pawns that they possess.
	Autonomous
	// Authority is the server's role, and a client's for its own entities.
	Authority
)

// String returns the role's name in lower case.
func (r Role) String() string {
	if r > Authority {
		r = NoRole
	}
	return [...]string{"none", "simulated", "autonomous", "authority"}[r]
}

// Placed marks an actor that both ends create when they load a map, so that the client's own entity is used for it.
// Give it its value before the actor's first send.
type Placed uint64

// Place returns the mark for a name that is unique within its map.
func Place(name string) Placed {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return Placed(max(1, hash.Sum64()))
}

// Ending says why an actor or a subobject left a world.
type Ending uint8

const (
	// Irrelevant means that the server still has it, and no longer sends it to this client.
	Irrelevant Ending = iota
	// Destroyed means that the server destroyed it, or that a subobject is no longer sent.
	Destroyed
	// TornOff means that its entity stays, under the authority of its own world.
	TornOff
	// Travelled means that it went with its map.
	Travelled
	// Disconnected means that the client's connection ended. The entity of an actor of the map stays.
	Disconnected
)

// String returns the ending's name in lower case.
func (e Ending) String() string {
	if e > Disconnected {
		return "unknown"
	}
	return [...]string{"irrelevant", "destroyed", "torn off", "travelled", "disconnected"}[e]
}
