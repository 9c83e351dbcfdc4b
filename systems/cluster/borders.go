package cluster

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/systems/server"
)

// surveyInterval is how often a zone looks in its directory for new and lost neighbours.
const surveyInterval = 50 * time.Millisecond

// borders keeps a border open to each neighbour that is up, and carries their messages on core NATS. It has a connection of
// its own, so that they never queue ahead of a renewal of the lease. It is nil in a zone that has no region.
type borders struct {
	zone          *Zone
	inbox, outbox chan *nats.Msg
	// neighbours is by name.
	neighbours map[string]*neighbour
	// others has the other zones that have or had regions, in order of name.
	others     []observation
	nextSurvey time.Time
	// isMuted stops the sending for good, and isSending is whether this tick sends.
	isMuted, isSending bool
}

type neighbour struct {
	*server.Border
	region server.Region
	lease  time.Duration
}

func (s *store) borderSubject(to, from string) string { return s.prefix + "border." + to + "." + from }

// openBorders needs the server to have its region.
func (z *Zone) openBorders(ctx context.Context, given *nats.Conn) error {
	conn, err := connectLike(ctx, z.ctx, given)
	if err != nil {
		return err
	}
	b := &borders{
		zone: z, inbox: make(chan *nats.Msg, queueLength), outbox: make(chan *nats.Msg, queueLength), neighbours: map[string]*neighbour{},
	}
	if _, err := conn.ChanSubscribe(z.store.borderSubject(z.config.Name, "*"), b.inbox); err != nil {
		return err
	}
	go func() {
		for {
			select {
			case m := <-b.outbox:
				_ = conn.PublishMsg(m) // The neighbour notices the gap, and asks for it again.
			case <-z.ctx.Done():
				return
			}
		}
	}()
	z.borders = b
	return nil
}

// Neighbours returns the names of the zones whose ghosts this one has now, in order.
func (z *Zone) Neighbours() (names []string) {
	if z.borders == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(z.borders.neighbours)) {
		if z.borders.neighbours[name].IsUp() {
			names = append(names, name)
		}
	}
	return names
}

// ZoneOf returns the name of the zone from which a ghost comes, and the zone's own for any other entity. For a moment after
// an actor has crossed, that may be the zone which it has left.
func (z *Zone) ZoneOf(e ecs.Entity) string {
	if b := z.server.BorderOf(e); b != nil {
		return b.Name()
	}
	return z.config.Name
}

// to returns the border to a zone, or nil if that is no neighbour.
func (b *borders) to(name string) *server.Border {
	if b == nil || b.neighbours[name] == nil {
		return nil
	}
	return b.neighbours[name].Border
}

// receive gives the server the messages that have come. A zone with no lease neither sends nor takes any.
func (b *borders) receive() {
	if b == nil {
		return
	}
	z := b.zone
	if now := time.Now(); now.After(b.nextSurvey) {
		b.nextSurvey = now.Add(surveyInterval)
		b.survey()
	}
	isOpen := z.isOpen() || z.isReadyToLoad()
	b.isSending = isOpen && !b.isMuted
	for _, n := range b.neighbours {
		n.SetPartial(z.standby.isAdmitting())
		n.SetPaused(z.isReadyToLoad())
	}
	for range len(b.inbox) {
		m := <-b.inbox
		from := m.Subject[strings.LastIndexByte(m.Subject, '.')+1:]
		if n := b.neighbours[from]; n != nil && isOpen {
			if err := n.Receive(m.Data); err != nil {
				z.store.warn("a neighbour's ghosts cannot be shown", "zone", z.config.Name, "neighbour", from, "error", err)
			}
		}
	}
}

// survey opens and closes borders as the directory says.
func (b *borders) survey() {
	z := b.zone
	b.others = z.directory.observations(func(s observation) bool { return s.hasRegion() && s.Name != z.config.Name })
	for _, name := range slices.Sorted(maps.Keys(b.neighbours)) {
		n, s := b.neighbours[name], z.directory.find(name)
		if !b.keepsGhostsOf(s) || s.Region != n.region || s.Lease < n.lease {
			n.Close()
			delete(b.neighbours, name)
		}
	}
	for _, s := range b.others {
		// Both zones come to the same answer, whichever sees further.
		isNear := z.config.Region.Grown(max(z.reach, s.Reach)).Overlaps(s.Region)
		if isNear && s.isUp() && b.neighbours[s.Name] == nil {
			b.open(s)
		}
	}
}

// keepsGhostsOf is true too between the two leases of a replacement.
func (b *borders) keepsGhostsOf(s observation) bool {
	return s.isUp() || s.IsSucceeded && time.Since(s.seen) < s.Lease
}

func (b *borders) open(s observation) {
	z := b.zone
	subject := z.store.borderSubject(s.Name, z.config.Name)
	send := func(message []byte) {
		if b.isSending && len(b.outbox) < cap(b.outbox) {
			b.outbox <- &nats.Msg{Subject: subject, Data: bytes.Clone(message)}
		}
	}
	// The last quarter of the lease is for the last message's way here, and for the tick that removes the ghosts.
	border, err := z.server.OpenBorder(server.BorderConfig{Name: s.Name, Region: s.Region, Timeout: s.Lease - s.Lease/4, Send: send})
	if err != nil {
		z.store.warn("a border cannot be opened", "zone", z.config.Name, "neighbour", s.Name, "error", err)
		return
	}
	b.neighbours[s.Name] = &neighbour{border, s.Region, s.Lease}
}

// zoneAt returns the other zone whose region has a point, or if none is up one whose region had it.
func (b *borders) zoneAt(x, y float64) (name string) {
	for i := range b.others {
		if s := &b.others[i]; s.Region.Contains(x, y) && (name == "" || s.isUp()) {
			name = s.Name
		}
	}
	return name
}
