package snapshot

import (
	"fmt"

	"github.com/cellcast/cellcast/systems/internal/archive"
	"github.com/cellcast/cellcast/wire"
)

// A snapshot is this byte, then the struct below in the form of package archive. The names of the fields are part of the
// format: add fields freely, and rename none.
const formatVersion = 1

// snapshot is some entities that move together. The first is the controller, or the actor that was handed over.
type snapshot struct {
	Entities []storedEntity
	// Outside is set by a server that shares its ids with others. It is a list of ids in the form of package archive: those of
	// the actors and subobjects that the entities refer to, which are numbered on from the last of them.
	Outside []byte
	// Epoch is that server's.
	Epoch uint64
	// Annex is set for a running server that takes the entities over. It is an annex in the form of package archive.
	Annex []byte
}

type storedEntity struct {
	// ID is what the source called it.
	ID wire.NetID
	// Of is the number, from 1, of a subobject's actor, and Static its name if the schema builds it.
	Of     int
	Static string
	// Pawn is the number of the actor that it possesses.
	Pawn int
	// Marker is its rep.Actor or its rep.Subobject.
	Marker     []byte
	Components []storedComponent
	// Settings is a list of storedSetting in the form of package archive, or empty.
	Settings []byte
}

type storedComponent struct {
	Name  string
	Value []byte
	// Target is the number of the entity that a relation points to.
	Target int
}

var snapshotShape = archive.Of[snapshot]()

func readSnapshot(state []byte) (s snapshot, err error) {
	if len(state) == 0 {
		return s, wire.ErrMalformed
	}
	if state[0] != formatVersion {
		return s, fmt.Errorf("%w: this release cannot read it as version %d", wire.ErrVersion, state[0])
	}
	err = snapshotShape.Read(state[1:], &s, nil)
	if err == nil && !s.isValid() {
		err = wire.ErrMalformed
	}
	return s, err
}

// isValid reports whether every subobject follows its actor, and every pawn is another actor than the first.
func (s *snapshot) isValid() bool {
	isActor := func(number, limit int) bool { return number > 0 && number <= limit && s.Entities[number-1].Of == 0 }
	for i, e := range s.Entities {
		if e.Of != 0 && !isActor(e.Of, i) || e.Of == 0 && e.Static != "" ||
			e.Pawn != 0 && (e.Of != 0 || e.Pawn <= i+1 || !isActor(e.Pawn, len(s.Entities))) {
			return false
		}
	}
	return len(s.Entities) > 0 && len(s.Entities) <= maxEntities
}
