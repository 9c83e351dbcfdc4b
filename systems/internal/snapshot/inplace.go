package snapshot

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/column"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/internal/archive"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// This file moves entities between servers that share a world, in which an id means the same everywhere.

var outsideShape = archive.Of[[]wire.NetID]()

// GatherAttached is Gather, with the actors that are attached to any of those and with all that is theirs. It leaves out
// what players own.
func (c *Snapshotter) GatherAttached(root ecs.Entity) []ecs.Entity {
	entities := c.Gather(root, ecs.Entity{})
	isGathered := map[ecs.Entity]bool{}
	for _, e := range entities {
		isGathered[e] = true
	}
	for i := 0; i < len(entities); i++ {
		for _, child := range slices.Collect(c.server.Attached(entities[i])) {
			if controller := c.server.Controller(child); !controller.IsZero() {
				child = controller
			}
			if isGathered[child] || !c.mayFollow(child) {
				continue
			}
			for _, e := range c.Gather(child, ecs.Entity{}) {
				if !isGathered[e] {
					isGathered[e] = true
					entities = append(entities, e)
				}
			}
		}
	}
	return entities
}

func (c *Snapshotter) mayFollow(actor ecs.Entity) bool {
	return !ecs.Has(c.world, actor, c.ghost) && !c.IsPlaced(actor) && c.server.OwningPlayer(actor) == nil
}

// CaptureWithIDs is Capture for RestoreInPlace, with an annex. If the server shares its ids, references to actors and
// subobjects outside the snapshot are kept as ids.
func (c *Snapshotter) CaptureWithIDs(entities []ecs.Entity, player *server.Player, limit int) ([]byte, error) {
	annex, err := c.writeAnnex(entities, player)
	if err != nil {
		return nil, err
	}
	c.numbers.Reset()
	for _, e := range entities {
		c.numbers.Add(e)
	}
	c.numbers.Admits = func(e ecs.Entity) bool {
		// A pawn that stays behind must not get a number, which would stand for a possession.
		return c.sharesIDs() && c.server.ID(e) != 0 && !slices.Contains(entities, c.server.Controller(e))
	}
	defer func() { c.numbers.Admits = nil }()
	defer c.writer.release()
	if _, err := c.writer.write(c, groupOf(player), nil); err != nil {
		return nil, err
	}
	// The snapshot's own struct follows its version byte.
	const whole = archive.Struct(1)
	b := &c.writer.builder
	if c.sharesIDs() {
		var ids []wire.NetID
		for _, e := range c.numbers.Entities()[len(entities):] {
			ids = append(ids, c.server.ID(e))
		}
		outside, err := outsideShape.Append(nil, &ids, nil)
		if err != nil {
			return nil, err
		}
		b.Bytes(whole, "Outside", outside)
		b.Uint(whole, "Epoch", c.server.Epoch())
	}
	b.Bytes(whole, "Annex", annex)
	if len(b.Out) > limit {
		return nil, fmt.Errorf("%w: the state takes %d bytes, and at most %d can be stored", rep.ErrTooLarge, len(b.Out), limit)
	}
	return bytes.Clone(b.Out), nil
}

func (c *Snapshotter) sharesIDs() bool { return c.server.IDSpace() != 0 }

// RestoreInPlace is Restore for what CaptureWithIDs has made. If both servers share their ids, the entities keep theirs, and
// each that the server has as a ghost is that ghost, promoted. Any other snapshot has ids that mean nothing here.
func (c *Snapshotter) RestoreInPlace(state []byte, player *server.Player) ([]ecs.Entity, error) {
	s, err := readSnapshot(state)
	if err != nil {
		return nil, err
	}
	// An annex that cannot be read must fail the restore before that has made anything.
	a, err := readAnnex(s.Annex)
	if err != nil {
		return nil, err
	}
	wasGhost := map[ecs.Entity]bool{}
	for _, stored := range s.Entities {
		if e := c.server.Entity(stored.ID); ecs.Has(c.world, e, c.ghost) {
			wasGhost[e] = true
		}
	}
	entities, err := c.restore(s, player, len(s.Outside) > 0 && c.sharesIDs())
	if err == nil {
		c.applyAnnex(&a, entities, wasGhost, player)
	}
	return entities, err
}

// outsideEntities returns what the ids outside a snapshot stand for here.
func (c *Snapshotter) outsideEntities(s snapshot) (entities []ecs.Entity, err error) {
	var ids []wire.NetID
	if err := outsideShape.Read(s.Outside, &ids, nil); err != nil {
		return nil, err
	}
	for _, id := range ids {
		entities = append(entities, c.server.Entity(id))
	}
	return entities, nil
}

// promote returns the entity of a stored entity's ghost, without the components that it has lost since, or the zero entity.
func (c *Snapshotter) promote(stored storedEntity, epoch uint64) ecs.Entity {
	e := c.server.Promote(stored.ID, epoch)
	if !ecs.Alive(c.world, e) {
		return ecs.Entity{}
	}
	var kept column.Mask
	for _, value := range stored.Components {
		if of := c.named(value.Name); of != nil {
			kept.Set(of.id, true)
		}
	}
	var lost []ecs.ID
	for _, of := range c.components {
		if !kept.Get(of.id) && ecs.Has(c.world, e, of.id) {
			lost = append(lost, of.id)
		}
	}
	ecs.Remove(c.world, e, lost...)
	return e
}
