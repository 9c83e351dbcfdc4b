package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// ZoneInfo is a zone as the directory lists it. It is at most a tenth of the zone's lease old.
type ZoneInfo struct {
	Name            string
	PublicAddresses []string
	// Players counts those in play and those on their way in.
	Players, Capacity int
	// Fingerprint covers the schema and [Config.Carry]. It is the same for two zones that can hand each other players.
	Fingerprint uint64
}

// maxZones bounds the names that a directory remembers.
const maxZones = 1 << 16

// directory is what this process knows of the zones' leases. It is safe for concurrent use.
//
// No two clocks are ever compared. A zone stops one lease after it sent its last stored renewal. Anyone else waits a
// quarter longer, from when it first saw that revision, and then ends the lease by a compare-and-set on it.
type directory struct {
	store *store
	beats *nats.Subscription

	mu    sync.Mutex
	zones map[string]sighting
}

type sighting struct {
	entry
	seen time.Time
}

func (s sighting) isUp() bool {
	return s.Term != 0 && !s.Ended && time.Since(s.seen) < s.Lease+s.Lease/4
}

func openDirectory(ctx context.Context, s *store) (*directory, error) {
	d := &directory{store: s, zones: map[string]sighting{}}
	var err error
	d.beats, err = s.conn.Subscribe(s.beatSubject(), func(m *nats.Msg) {
		if e, err := entryFormat.read(m.Data); err == nil {
			d.note(e)
		}
	})
	if err != nil {
		return nil, err
	}
	keys, err := s.keys(ctx, zoneKey(""))
	for i := 0; i < len(keys) && err == nil; i++ {
		_, err = d.refresh(ctx, strings.TrimPrefix(keys[i], zoneKey("")))
	}
	if err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *directory) close() { _ = d.beats.Unsubscribe() } // It fails only if the connection is gone too.

func (d *directory) note(e entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if known, isKnown := d.zones[e.Name]; e.Revision > known.Revision && (isKnown || len(d.zones) < maxZones) {
		d.zones[e.Name] = sighting{e, time.Now()}
	}
}

func (d *directory) find(name string) sighting {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.zones[name]
}

// sightings returns those that a test holds for, in order of name.
func (d *directory) sightings(test func(sighting) bool) (found []sighting) {
	d.mu.Lock()
	for _, s := range d.zones {
		if test(s) {
			found = append(found, s)
		}
	}
	d.mu.Unlock()
	slices.SortFunc(found, func(a, b sighting) int { return strings.Compare(a.Name, b.Name) })
	return found
}

func (d *directory) list() (zones []ZoneInfo) {
	for _, s := range d.sightings(sighting.isUp) {
		zones = append(zones, s.info())
	}
	return zones
}

func (e entry) info() ZoneInfo {
	return ZoneInfo{e.Name, slices.Clone(e.Addresses), e.Players, e.Capacity, e.Schema}
}

// refresh reads a zone's entry from the store, in case a beat was missed.
func (d *directory) refresh(ctx context.Context, name string) (sighting, error) {
	found, err := d.store.get(ctx, zoneKey(name))
	if err != nil || found.revision == 0 {
		return d.find(name), err
	}
	e, err := entryFormat.read(found.data)
	if err == nil {
		e.Revision = found.revision
		d.note(e)
	}
	return d.find(name), err
}

// put replaces the entry that has e's revision, and announces it.
func (d *directory) put(ctx context.Context, e entry) (_ entry, err error) {
	revision := e.Revision
	e.Write, e.Revision = random(), 0
	if e.Revision, err = d.store.swap(ctx, zoneKey(e.Name), entryFormat.write(e), revision); err == nil {
		d.note(e)
		_ = d.store.conn.Publish(d.store.beatSubject(), entryFormat.write(e)) // The next beat makes up for it.
	}
	return e, err
}

// hasEnded reports whether a zone's term is over for good, and ends it if its lease has run out.
// A stale view can only make it say no.
func (d *directory) hasEnded(ctx context.Context, name string, term uint64) (_ bool, err error) {
	s := d.find(name)
	if s.Term < term {
		if s, err = d.refresh(ctx, name); err != nil {
			return false, err
		}
	}
	if s.Term == term && !s.Ended && !s.isUp() {
		s.Ended = true
		if _, err = d.put(ctx, s.entry); errors.Is(err, errSuperseded) {
			s, err = d.refresh(ctx, name)
		}
	}
	return err == nil && (s.Term > term || s.Term == term && s.Ended), err
}

// reap ends the leases that have run out, so that a process which starts later need not wait them out again.
func (d *directory) reap(ctx context.Context) {
	for _, s := range d.sightings(func(s sighting) bool { return !s.Ended && !s.isUp() }) {
		if _, err := d.hasEnded(ctx, s.Name, s.Term); err != nil {
			return
		}
	}
}

// keeperOf returns the running zone that owns a record, or to which it is on its way.
func (d *directory) keeperOf(r record) (zone string, isHeld bool) {
	if r.Ticket != 0 {
		return r.Destination, d.find(r.Destination).isUp()
	}
	s := d.find(r.Zone)
	return r.Zone, s.isUp() && s.Term == r.Term
}
