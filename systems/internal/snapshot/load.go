package snapshot

import (
	"fmt"
	"math"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/internal/archive"
	"github.com/cellcast/cellcast/wire"
)

// Loaded is what a load leaves to its caller.
type Loaded struct {
	// Characters has a state for each, and no controller.
	Characters []Character
	// Unplaced has the entities that were of the stored world's map, and that this build's map does not have.
	Unplaced []ecs.Entity
	// Annex is that of the copy, and Numbered has the entity for each of its numbers, from 1.
	Annex    []byte
	Numbered []ecs.Entity
}

// loader puts one stored world in the server's.
type loader struct {
	*Snapshotter
	*World
	Loaded
	// entities has the one for each number, from 1.
	entities []ecs.Entity
	// stored is what read filled last.
	stored worldEntity
	// unmatched has the map's entities that no stored one has been matched with yet, and hadPlaced the marks of all its actors.
	unmatched map[rep.Placed]ecs.Entity
	hadPlaced map[rep.Placed]bool
	// reused has the entities that were there before and take stored values: the map's, and the static subobjects.
	reused map[ecs.Entity]bool
	// written has the fields of each component that the writer knew.
	written map[*component][]string
	// encoder and images are for comparing values.
	encoder archive.Encoder
	images  []byte
}

// Load replaces all that a [Copy] would store of the server's world, but for the players' shares, with a stored world. The
// entities of the map take their stored values in place, and those that the stored world knows nothing of stay as they are.
// An error means that a character is too large for a snapshot, and leaves the world as it was.
func (c *Snapshotter) Load(w *World) (Loaded, error) {
	c.columns.MustBeUnlocked("a load")
	l := loader{
		Snapshotter: c, World: w, entities: make([]ecs.Entity, len(w.kinds)), reused: map[ecs.Entity]bool{},
		written: map[*component][]string{},
	}
	for _, stored := range w.header.Components {
		if of := c.named(stored.Name); of != nil && stored.IsKnown {
			l.written[of] = stored.Fields
		}
	}
	// This trial finds a character that is too large while the world is still untouched.
	if err := l.loadCharacters(); err != nil {
		return Loaded{}, err
	}
	subobjects := l.clear()
	l.create(w.entries)
	l.removeLeftovers(subobjects)
	l.Annex, l.Numbered = w.header.Annex, l.entities
	if err := l.fillAll(w.entries); err != nil {
		return Loaded{}, err
	}
	err := l.loadCharacters()
	return l.Loaded, err
}

func (l *loader) read(e entry) {
	r := archive.NewFields(e.data)
	l.stored.read(&r, &l.header)
}

// loadCharacters turns the players who were in play into snapshots, as if they had logged out. Their references lead
// to as much of the world as has been loaded.
func (l *loader) loadCharacters() error {
	keepsSettings := l.KeepsSettings
	// Their ids were those of a session that is over.
	l.KeepsSettings, l.FormerIDs = true, map[ecs.Entity]wire.NetID{}
	defer func() {
		l.KeepsSettings, l.FormerIDs = keepsSettings, nil
		for _, e := range l.characters {
			l.columns.Destroy(l.entities[e.number-1])
			l.entities[e.number-1] = ecs.Entity{}
		}
	}()
	l.create(l.characters)
	if err := l.fillAll(l.characters); err != nil {
		return err
	}
	l.IndexOwners()
	l.Characters = nil
	for _, stored := range l.header.Characters {
		character := Character{Name: stored.Name, State: stored.State, Outside: l.outsideOf(stored)}
		if stored.Controller != 0 {
			var err error
			entities := l.Gather(l.entities[stored.Controller-1], ecs.Entity{})
			character.State, character.Outside, err = l.captureCharacter(entities, ownGroup, math.MaxInt32)
			if err != nil {
				return fmt.Errorf("the character %.80q: %w", stored.Name, err)
			}
		}
		l.Characters = append(l.Characters, character)
	}
	return nil
}

func (l *loader) outsideOf(stored storedCharacter) Outside {
	entities := make([]ecs.Entity, len(stored.Outside))
	for i, number := range stored.Outside {
		if number > 0 && number <= len(l.entities) {
			entities[i] = l.entities[number-1]
		}
	}
	return l.newOutside(entities)
}

// clear destroys what the stored world replaces, and returns the subobjects of the map's actors.
func (l *loader) clear() (subobjects []ecs.Entity) {
	var present census
	l.takeCensus(&present, l.Shares, nil)
	present.assign()
	l.unmatched, l.hadPlaced = map[rep.Placed]ecs.Entity{}, map[rep.Placed]bool{}
	for r := range present.all {
		if mark := present.mark(r); mark != 0 && r.holder == theWorld {
			// The server must know an actor of the map before it goes, in order to tell the clients.
			l.server.ID(r.entity)
			l.unmatched[mark] = r.entity
		}
	}
	for _, mark := range l.server.AppendPlaced(nil) {
		l.hadPlaced[mark] = true
	}
	for _, mark := range l.header.Ended {
		delete(l.unmatched, mark)
	}
	stays := func(r *row) bool { return r != nil && present.mark(r) != 0 && l.unmatched[present.mark(r)] == r.entity }
	for r := range present.all {
		switch {
		case r.holder != theWorld || stays(r):
		case present.tables[r.table].kind == subobjectKind && stays(present.findActor(present.subobject(r).Of)):
			subobjects = append(subobjects, r.entity)
		default:
			// The server would end its possession in the next Send, and so clear the loaded owner of a pawn of the map.
			l.release(r.entity)
			l.columns.Destroy(r.entity)
		}
	}
	return subobjects
}

func (l *loader) release(controller ecs.Entity) {
	if !l.server.Pawn(controller).IsZero() && l.IsActor(controller) {
		l.server.Possess(controller, ecs.Entity{})
	}
}

// create makes or finds the entities, with zero in the components that it adds. Subobjects come last, since a static one
// is built from its actor.
func (l *loader) create(entries []entry) {
	for _, isSubobject := range [...]bool{false, true} {
		for _, e := range entries {
			if e.kind&subobjectKind != 0 == isSubobject {
				l.read(e)
				l.entities[e.number-1] = l.createStored()
				if l.KeepsIDs && l.stored.ID != 0 {
					// It fails for an entity that clients already know, or while the id is in use. The entity then has its own.
					_ = l.server.SetID(l.entities[e.number-1], l.stored.ID)
				}
			}
		}
	}
}

func (l *loader) createStored() ecs.Entity {
	stored := &l.stored
	var extra []ecs.ID
	switch isCarried, isKept := l.classify(); {
	case stored.kind != plainKind:
		extra = append(extra, l.markerOf(stored.storedEntity).id)
	case !isKept:
		return ecs.Entity{}
	case !isCarried:
		extra = append(extra, l.unrecognised)
	}
	if stored.placed != 0 {
		extra = append(extra, l.placed)
	}
	e := l.findExisting()
	if !e.IsZero() {
		l.reused[e] = true
		l.release(e)
		l.removeUnstored(e)
		return l.addComponents(e, stored.storedEntity, extra...)
	}
	e = l.addComponents(e, stored.storedEntity, extra...)
	if stored.placed != 0 {
		*(*rep.Placed)(ecs.Get(l.world, e, l.placed)) = stored.placed
		if !l.hadPlaced[stored.placed] {
			l.Unplaced = append(l.Unplaced, e)
		}
	}
	return e
}

// classify reports whether an entity that is no actor has a carried component, and whether it has any that is not dropped.
func (l *loader) classify() (isCarried, isKept bool) {
	for i := 0; l.stored.kind == plainKind && i < len(l.stored.Components); i++ {
		name := l.stored.Components[i].Name
		of := l.named(name)
		isCarried = isCarried || of != nil && of.isCarried
		isKept = isKept || !slices.Contains(l.dropped, name)
	}
	return isCarried, isKept
}

// findExisting returns the entity of the map or the static subobject that takes the stored values, or the zero entity.
func (l *loader) findExisting() ecs.Entity {
	if l.stored.Static != "" {
		if e := l.server.Subobject(l.entities[l.stored.Of-1], l.stored.Static); !l.reused[e] {
			return e
		}
	}
	e, isPlaced := l.unmatched[l.stored.placed]
	if !isPlaced {
		return ecs.Entity{}
	}
	delete(l.unmatched, l.stored.placed)
	if l.IsActor(e) != (l.stored.kind == actorKind) {
		l.columns.Destroy(e)
		return ecs.Entity{}
	}
	return e
}

// removeLeftovers destroys the subobjects that the map gave to actors which have stored ones. A static subobject that is
// new in this build stays.
func (l *loader) removeLeftovers(subobjects []ecs.Entity) {
	for _, e := range subobjects {
		marker := l.subobjectOf(e)
		if marker == nil || l.reused[e] {
			continue
		}
		if actor := marker.Of; !l.IsActor(actor) || l.reused[actor] && l.staticName(actor, e) == "" {
			l.columns.Destroy(e)
			l.server.Flush(actor)
		}
	}
}

func (l *loader) fillAll(entries []entry) error {
	for _, e := range entries {
		if l.entities[e.number-1].IsZero() {
			continue
		}
		l.read(e)
		if err := l.fillStored(l.entities[e.number-1]); err != nil {
			return fmt.Errorf("entity %d: %w", e.number, err)
		}
	}
	return nil
}

func (l *loader) fillStored(e ecs.Entity) error {
	stored, unknown := l.stored.storedEntity, unknownData{entity: e}
	var before []former
	if l.reused[e] {
		before = l.remember(e)
	} else {
		unknown.static = stored.Static
	}
	if err := l.fillValues(&unknown); err != nil {
		return err
	}
	l.unknowns.set(unknown)
	if l.reused[e] && l.keepUnstored(e, before) || stored.Of != 0 && !l.reused[e] && l.reused[l.entities[stored.Of-1]] {
		l.server.Flush(e)
	}
	if stored.Pawn != 0 {
		l.server.Possess(e, l.entities[stored.Pawn-1])
	}
	if l.stored.kind != plainKind && (l.reused[e] || len(stored.Settings) > 0) {
		return l.restoreSettings(e, stored.Settings, nil)
	}
	return nil
}

func (l *loader) fillValues(unknown *unknownData) error {
	stored := l.stored.storedEntity
	if l.stored.kind != plainKind {
		stored.Settings = nil
		return l.fill(l.entities, unknown, stored, nil)
	}
	for _, value := range stored.Components {
		if err := l.fillComponent(l.entities, unknown, value); err != nil {
			return err
		}
	}
	return nil
}
