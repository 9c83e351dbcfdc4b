package game

import (
	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/server"
)

// Chest is an actor whose owner a script changes. Only its owner gets its dynamic field and its lamp.
type Chest struct {
	Entity ecs.Entity
	zone   *Zone
}

// AddChest makes a chest that nobody owns, with any more components.
func (z *Zone) AddChest(more ...any) Chest {
	e := z.spawn("chest", append(more, Position{}, Secrets{1, 2, 3, 4, 5, 6, 7, 8}, Lamp{Lit: true})...)
	z.realm.check(server.SetCondition[Secrets](z.Server, e, "Dynamic", rep.OwnerOnly))
	z.realm.check(server.SetCondition[Lamp](z.Server, e, "", rep.OwnerOnly))
	return Chest{e, z}
}

// Set replaces the chest's marker.
func (c Chest) Set(marker rep.Actor) { *get[rep.Actor](c.zone, c.Entity) = marker }

// SetInitial writes the chest's initial fields, and another so that the server sends a record.
func (c Chest) SetInitial(value uint8) {
	secrets := get[Secrets](c.zone, c.Entity)
	secrets.Initial, secrets.InitialOrOwner, secrets.SkipOwner = value, value, value
}
