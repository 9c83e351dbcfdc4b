package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/systems/internal/archive"
)

// An extra is a component that is neither in the schema nor carried, such as a velocity. It is never saved, but it moves to a
// running server in an annex, under the name of its Go type.

// maxLeftBehind bounds the names that are remembered, since they come from other servers.
const maxLeftBehind = 1024

// extras has the world's component types, as far as they have been looked at.
type extras struct {
	byID   map[ecs.ID]*extra
	byName map[string]*extra
	// waiting has the extras that have come and whose types the game has not yet used in this world.
	waiting map[ecs.Entity][]waitingExtra
	// adoptedTypes is how many types there were when those were last looked through.
	adoptedTypes int
	// leftBehind says why some types have not moved. isListed has their names, also once it has been cleared.
	leftBehind []string
	isListed   map[string]bool
}

type extra struct {
	component
	// stored is set instead if a snapshot holds the type, and isSkipped for the library's own markers.
	stored    *component
	isSkipped bool
	// err is why the type cannot move.
	err        error
	fieldPaths []string
}

type waitingExtra struct {
	name      string
	value     archive.Raw
	target    ecs.Entity
	isSpawned bool
}

var errUnusedType = errors.New("this server has not used the type yet, and adds the component once it has; list it in Config.Carry")

// learnTypes looks at those that the world has registered since the last call.
func (c *Snapshotter) learnTypes() {
	x, ids := &c.extras, ecs.ComponentIDs(c.world)
	if len(ids) == len(x.byID) {
		return
	}
	if x.byID == nil {
		x.byID, x.byName, x.waiting = map[ecs.ID]*extra{}, map[string]*extra{}, map[ecs.Entity][]waitingExtra{}
	}
	for _, id := range ids {
		if x.byID[id] != nil {
			continue
		}
		added := c.newExtra(id)
		if earlier := x.byName[added.name]; earlier != nil {
			earlier.err = errors.New("two types have this name; list them in Config.Carry")
			added.err = earlier.err
		}
		x.byID[id], x.byName[added.name] = added, added
	}
}

func (c *Snapshotter) newExtra(id ecs.ID) *extra {
	t := ecs.TypeOf(c.world, id)
	added := &extra{component: component{name: t.PkgPath() + "." + t.Name(), id: id, isRelation: ecs.IsRelation(t)}}
	if t.Name() == "" {
		added.name = t.String()
	}
	added.isSkipped = slices.Contains([]ecs.ID{c.subobject.id, c.placed, c.transient, c.ghost, c.unrecognised}, id)
	if at := slices.IndexFunc(c.components, func(of component) bool { return of.id == id }); at >= 0 {
		added.stored = &c.components[at]
	} else if id == c.actor.id {
		added.stored = &c.actor
	}
	added.shape, added.err = archive.Compile(t)
	if added.err == nil {
		added.fieldPaths = added.shape.FieldPaths()
	}
	return added
}

// componentOf returns nil for a type that does not move.
func (c *Snapshotter) componentOf(id ecs.ID) (of *component, isExtra bool) {
	if c.extras.byID[id] == nil {
		c.learnTypes()
	}
	switch x := c.extras.byID[id]; {
	case x.stored != nil || x.isSkipped:
		return x.stored, false
	case x.err == nil:
		return &x.component, true
	case !c.server.IsGivenOnSpawn(id):
		c.extras.leaveBehind(x.name, x.err)
	}
	return nil, false
}

// addExtra leaves to this server the components that it makes itself, which may hold its own handles. Those are the ones that
// it gave to the entity as a ghost, and the ones that its spawn hooks give.
func (c *Snapshotter) addExtra(e ecs.Entity, v *annexValue, named []ecs.Entity, target ecs.Entity, wasGhost bool) error {
	x := c.extras.byName[v.Name]
	switch {
	case v.IsSpawned && !wasGhost:
		return nil
	case x == nil:
		raw, err := archive.ReadRaw(v.Value, named)
		if err != nil {
			return err
		}
		c.extras.waiting[e] = append(c.extras.waiting[e], waitingExtra{v.Name, raw, target, v.IsSpawned})
		return errUnusedType
	case x.isSkipped || wasGhost && ecs.Has(c.world, e, x.id):
		return nil
	case x.err != nil:
		return x.err
	}
	if v.LeadsOut {
		c.links.hold(e, &x.component)
	}
	return c.setExtra(e, x, v.Value, named, target)
}

func (c *Snapshotter) setExtra(e ecs.Entity, x *extra, data []byte, named []ecs.Entity, target ecs.Entity) error {
	if x.isRelation && !ecs.SeveralRelations && !ecs.Has(c.world, e, x.id) && c.hasRelation(e) {
		return errors.New("arche allows an entity only one relation")
	}
	if err := c.overwrite(e, &x.component, data, named, x.fieldPaths); err != nil {
		return err
	}
	c.pointAt(e, &x.component, target)
	return nil
}

// adoptWaiting adds the waiting extras whose types the game has used since, and forgets those of entities that have gone.
func (c *Snapshotter) adoptWaiting() {
	x := &c.extras
	if len(x.waiting) == 0 {
		return
	}
	maps.DeleteFunc(x.waiting, func(e ecs.Entity, _ []waitingExtra) bool {
		return !ecs.Alive(c.world, e) || ecs.Has(c.world, e, c.ghost)
	})
	c.learnTypes()
	if x.adoptedTypes == len(x.byID) {
		return
	}
	x.adoptedTypes = len(x.byID)
	inOrder := func(a, b ecs.Entity) int { return cmp.Compare(a.ID(), b.ID()) }
	for _, e := range slices.SortedFunc(maps.Keys(x.waiting), inOrder) {
		x.waiting[e] = slices.DeleteFunc(x.waiting[e], func(w waitingExtra) bool { return c.adopt(e, w) })
		if len(x.waiting[e]) == 0 {
			delete(x.waiting, e)
		}
	}
}

// adopt reports whether the type of a waiting extra is known by now.
func (c *Snapshotter) adopt(e ecs.Entity, w waitingExtra) bool {
	x := c.extras.byName[w.name]
	if x != nil && x.err == nil && !x.isSkipped && !ecs.Has(c.world, e, x.id) {
		var named []ecs.Entity
		encoder := listingEncoder(&named)
		data := encoder.AppendRaw(nil, w.value)
		if err := c.setExtra(e, x, data, named, w.target); err != nil {
			c.extras.leaveBehind(w.name, err)
		}
	}
	return x != nil
}

func (x *extras) leaveBehind(name string, why error) {
	if x.isListed[name] || len(x.isListed) == maxLeftBehind {
		return
	}
	if x.isListed == nil {
		x.isListed = map[string]bool{}
	}
	x.isListed[name] = true
	x.leftBehind = append(x.leftBehind, fmt.Sprintf("%.200s: %v", name, why))
}

// LeftBehind says which types of components have not moved with their entities, and why. Once cleared, a type is not listed again.
func (c *Snapshotter) LeftBehind() []string { return c.extras.leftBehind }

// ClearLeftBehind empties that list.
func (c *Snapshotter) ClearLeftBehind() { c.extras.leftBehind = nil }
