package snapshot

import (
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server"
)

// This file keeps a character's references to the world that it will come back to.

// Outside is the entities that a snapshot refers to and does not hold. It numbers them on from its last own entity.
type Outside struct {
	entities []ecs.Entity
	mark     *resetMark
}

func (c *Snapshotter) newOutside(entities []ecs.Entity) Outside {
	if len(entities) == 0 {
		return Outside{}
	}
	return Outside{slices.Clone(entities), markWorld(c.world)}
}

// in returns the entities, or none if the world, which now has a mark, has been reset and so uses their handles again.
func (o Outside) in(mark *resetMark) []ecs.Entity {
	if o.mark != mark {
		return nil
	}
	return o.entities
}

// CaptureCharacter is Capture for a player that will come back to this world.
func (c *Snapshotter) CaptureCharacter(entities []ecs.Entity, player *server.Player, limit int) ([]byte, Outside, error) {
	return c.captureCharacter(entities, groupOf(player), limit)
}

func (c *Snapshotter) captureCharacter(entities []ecs.Entity, own repgraph.Group, limit int) ([]byte, Outside, error) {
	c.numbers.Admits = func(e ecs.Entity) bool { return ecs.Alive(c.world, e) }
	defer func() { c.numbers.Admits = nil }()
	state, err := c.capture(entities, own, limit)
	return state, c.newOutside(c.numbers.Entities()[len(entities):]), err
}

// RestoreCharacter is Restore with the character's references to those outside entities that are still there.
func (c *Snapshotter) RestoreCharacter(character Character, player *server.Player) ([]ecs.Entity, error) {
	s, err := readSnapshot(character.State)
	if err != nil {
		return nil, err
	}
	outside := slices.Clone(character.Outside.in(ecs.Resource[resetMark](c.world)))
	for i, e := range outside {
		if !ecs.Alive(c.world, e) {
			outside[i] = ecs.Entity{}
		}
	}
	return c.restore(s, player, false, outside...)
}
