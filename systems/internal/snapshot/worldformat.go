package snapshot

import (
	"fmt"
	"math"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/internal/archive"
	"github.com/cellcast/cellcast/wire"
)

// A stored world is this byte, a header and pages, each after its length. docs/worlds.md has the format.
//
// An entity's number is the id that it had, and page n has the numbers from n*pageSize on. So an entity that has not
// changed has the same bytes in the same page of the next save, whatever has become of the others.
const (
	worldVersion = 1
	pageSize     = 128
	// ofCharacter is added to the kind of an entity that belongs to a player who was in play.
	ofCharacter kind = 4
	// numberMemory is what each number counts for against a limit on memory, whether or not an entity has it.
	numberMemory = 16
)

// header is stored in the form of package archive. The names of its fields are part of the format.
type header struct {
	Map string
	// Components gives each its index. Those that the writer only passed on come last.
	Components []headerComponent
	// Ended has the marks of the map's actors that have been destroyed or torn off.
	Ended      []rep.Placed
	Characters []storedCharacter
	// Annex is empty, unless a zone stored the world for the process that replaces it.
	Annex []byte
}

type headerComponent struct {
	Name string
	// IsKnown is whether the writer had the component, and Fields the paths of the fields that it had.
	IsKnown bool
	Fields  []string
}

// storedCharacter has a snapshot with the numbers of its outside entities, or else the number of a controller.
type storedCharacter struct {
	Name       string
	State      []byte
	Outside    []int
	Controller int
}

var headerShape = archive.Of[header]()

// worldEntity is an entity of a page.
type worldEntity struct {
	storedEntity
	slot   int
	kind   kind
	placed rep.Placed
}

// read fills an entity, whose slices are then parts of the page. It reuses the list of components.
func (e *worldEntity) read(r *archive.Fields, h *header) {
	e.slot, e.kind = int(r.Number(pageSize-1)), kind(r.Number(uint64(ofCharacter|subobjectKind)))
	e.ID, e.placed = wire.NetID(r.Number(math.MaxUint64)), rep.Placed(r.Number(math.MaxUint64))
	e.Of, e.Pawn = int(r.Number(math.MaxInt32)), int(r.Number(math.MaxInt32))
	e.Static, e.Settings, e.Marker = string(r.Bytes()), r.Bytes(), r.Bytes()
	e.Components = e.Components[:0]
	for count := r.Number(uint64(len(h.Components))); count > 0 && r.Err() == nil; count-- {
		name := h.Components[r.Number(uint64(len(h.Components)-1))].Name
		e.Components = append(e.Components, storedComponent{Name: name, Target: int(r.Number(math.MaxInt32)), Value: r.Bytes()})
	}
}

// readHeader returns the header of a stored world, and a reader of its pages.
func readHeader(data []byte) (h header, pages archive.Fields, err error) {
	if len(data) == 0 {
		return h, pages, fmt.Errorf("%w: the world is empty", wire.ErrMalformed)
	}
	if data[0] != worldVersion {
		return h, pages, fmt.Errorf("%w: this release cannot read a world of version %d", wire.ErrVersion, data[0])
	}
	pages = archive.NewFields(data[1:])
	if err := headerShape.Read(pages.Bytes(), &h, nil); err != nil {
		return h, pages, fmt.Errorf("the header: %w", err)
	}
	return h, pages, nil
}

// MapOf returns the name of a stored world's map.
func MapOf(data []byte) (string, error) {
	h, _, err := readHeader(data)
	return h.Map, err
}

// Pieces cuts a stored world after its header and after each page. Two worlds are best compared piece by piece.
func Pieces(data []byte) (pieces [][]byte) {
	r := archive.NewFields(data[min(1, len(data)):])
	for len(data) > 0 {
		r.Bytes()
		size := len(data) - len(r.Rest())
		pieces, data = append(pieces, data[:size]), data[size:]
	}
	return pieces
}
