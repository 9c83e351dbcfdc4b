package cluster

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/cellcast/cellcast/systems/cluster/internal/archive"
	"github.com/cellcast/cellcast/wire"
)

// All that is stored in NATS or sent over it is a version byte, then one of the structs below in the form of package
// archive. The names of their fields are part of the format: add fields freely, and rename none.
const formatVersion = 1

// record says who has authority over a player, or over an actor in transit, and holds its last saved state.
type record struct {
	// Epoch counts the claims.
	Epoch uint64
	// Zone is the owner, and Term the number of its lease. If Term is zero, the record is free and Zone had it last.
	Zone string
	Term uint64
	// Destination is where a handoff leads. Ticket is set once the source has let go.
	Destination string
	Ticket      uint64
	// Write is random, so that a writer who heard no answer can tell whether its write was stored.
	Write uint64
	// State is a snapshot, or empty for a player that has never been saved.
	State []byte
}

// snapshot is some entities that move together. The first is the controller, or the actor that was handed over.
type snapshot struct {
	Entities []storedEntity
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
}

type storedComponent struct {
	Name  string
	Value []byte
	// Target is the number of the entity that an arche relation points to.
	Target int
}

// entry is a zone's lease. It is stored, and then announced with the Revision that the store gave it.
type entry struct {
	Name string
	// Term counts the leases that the name has had. It never goes back, since entries are never deleted.
	Term  uint64
	Ended bool
	Lease time.Duration
	// Write is as in a record.
	Write    uint64
	Revision uint64

	Addresses         []string
	Players, Capacity int
	Schema            uint64
}

// signal is a step of an exchange between two zones. Its kind is the last token of its subject.
type signal struct {
	From string
	// User is zero if the signal is about an actor.
	User, Ticket uint64
	Schema       uint64
	// Timeout is for how long the sender of an offer may still let go.
	Timeout time.Duration
}

// The kinds of signal.
const (
	// kindOffer asks the target for a place. It is answered.
	kindOffer = "offer"
	// kindReady tells the source that the client is waiting at the target.
	kindReady = "ready"
	// kindReleased tells the target that the record is there to be claimed.
	kindReleased = "released"
	// kindCancel tells the target that the source has given up.
	kindCancel = "cancel"
	// kindEvict tells a zone that one of its users has logged in elsewhere. It is answered.
	kindEvict = "evict"
)

// answer is the reply to a signal, or to mail for a player.
type answer struct {
	Verdict    verdict
	DialTarget string
}

type verdict uint8

// The verdicts travel between releases: never renumber one.
const (
	granted verdict = iota + 1
	refusedFull
	refusedSchema
	refusedBusy
	refusedNoLease
	refusedOnline
	refusedAbsent
)

func (v verdict) err() error {
	switch v {
	case granted:
		return nil
	case refusedFull:
		return wire.ErrFull
	case refusedSchema:
		return wire.ErrSchema
	case refusedBusy:
		return ErrBusy
	case refusedNoLease:
		return ErrNoZone
	case refusedOnline:
		return ErrOnline
	case refusedAbsent:
		return ErrOffline
	default:
		return wire.ErrRefused
	}
}

// mail is some of a game's own messages, in the order that they were sent.
type mail struct {
	From string
	// User is zero unless it is for a player.
	User    uint64
	Letters []letter
}

type letter struct {
	Name string
	Body []byte
}

// format reads and writes one of the structs above.
type format[T any] struct {
	shape *archive.Shape
	valid func(*T) bool
}

var (
	recordFormat = format[record]{archive.Of[record](), func(r *record) bool {
		return isName(r.Zone) && (r.Destination == "" || isName(r.Destination))
	}}
	snapshotFormat = format[snapshot]{archive.Of[snapshot](), (*snapshot).isValid}
	entryFormat    = format[entry]{archive.Of[entry](), func(e *entry) bool {
		return isName(e.Name) && e.Term > 0 && e.Lease >= minLease && e.Lease <= maxLease &&
			len(e.Addresses) <= maxAddresses && e.Players >= 0 && e.Capacity > 0
	}}
	signalFormat = format[signal]{archive.Of[signal](), func(s *signal) bool {
		return isName(s.From) && s.Timeout >= 0 && s.Timeout <= time.Hour
	}}
	answerFormat = format[answer]{archive.Of[answer](), func(a *answer) bool { return len(a.DialTarget) <= maxDialTarget }}
	mailFormat   = format[mail]{archive.Of[mail](), func(m *mail) bool { return isName(m.From) && len(m.Letters) <= maxLetters }}
)

func (f format[T]) write(value T) []byte {
	// It cannot fail: the structs are shallow, and their writers keep them under maxTransfer.
	data, _ := f.shape.Append([]byte{formatVersion}, &value, nil)
	return data
}

func (f format[T]) read(data []byte) (value T, err error) {
	switch {
	case len(data) == 0:
		err = wire.ErrMalformed
	case data[0] != formatVersion:
		err = fmt.Errorf("%w: it has version %d, and this release reads %d", wire.ErrVersion, data[0], formatVersion)
	default:
		if err = f.shape.Read(data[1:], &value, nil); err == nil && !f.valid(&value) {
			err = wire.ErrMalformed
		}
	}
	return value, err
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

// random returns a number that cannot be guessed, and is not zero.
func random() uint64 {
	var number [8]byte
	rand.Read(number[:])
	return binary.LittleEndian.Uint64(number[:]) | 1
}
