package cluster_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/mlange-42/arche/ecs"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/rig"
	"github.com/cellcast/cellcast/systems/cluster"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// audit plays a game in which each player mints a coin a tick and shuffles its coins among four entities, and keeps
// its own books to hold the zones to.
type audit struct {
	tb       testing.TB
	random   *rand.Rand
	latest   map[uint64]*session
	byPlayer map[*server.Player]*session

	sessions, handoffs, stayed, checkpoints, rollbacks, leasesLost int
}

// session is one stay of a player in a zone.
type session struct {
	number int
	zone   *zone
	epoch  uint64
	tick   wire.Tick
	// minted is the player's gold, and safe how much of it a zone has said is stored.
	first, minted, safe int64
	next                *session
}

func newAudit(tb testing.TB, random *rand.Rand) *audit {
	return &audit{tb: tb, random: random, latest: map[uint64]*session{}, byPlayer: map[*server.Player]*session{}}
}

func (a *audit) String() string {
	return fmt.Sprintf("%d handoffs made, %d given up with the player in place, %d logins, %d checkpoints, %d leases lost, %d returns to a checkpoint",
		a.handoffs, a.stayed, a.sessions-a.handoffs, a.checkpoints, a.leasesLost, a.rollbacks)
}

func (a *audit) zoneOf(user uint64) *zone {
	if s := a.latest[user]; s != nil {
		return s.zone
	}
	return nil
}

func (a *audit) watch(z *zone) {
	z.OnArrive(func(arrival cluster.Arrival) { a.arrive(z, arrival) })
	z.OnDepart(func(d cluster.Departure) {
		switch s := a.byPlayer[d.Player]; {
		case d.Err == nil:
			a.confirm(s, s.minted)
		case d.Stayed:
			a.stayed++
		}
	})
	z.OnLease(func(c cluster.LeaseChange) {
		if !c.Held {
			a.leasesLost++
		}
	})
}

func (a *audit) arrive(z *zone, arrival cluster.Arrival) {
	ledger := rig.Get[Ledger](z.world, arrival.Actor)
	require.NotNil(a.tb, ledger)
	user := arrival.Player.Peer().UserID
	require.Equal(a.tb, user, ledger.User)
	a.sessions++
	s := &session{number: a.sessions, zone: z, epoch: arrival.Epoch, first: ledger.Minted, minted: ledger.Minted, safe: ledger.Minted}
	if last := a.latest[user]; last != nil {
		require.GreaterOrEqual(a.tb, s.first, last.safe, "user %d lost coins that were stored", user)
		require.LessOrEqual(a.tb, s.first, last.minted, "user %d has coins that it never had", user)
		require.Greater(a.tb, s.epoch, last.epoch)
		if s.first > last.first {
			require.Equal(a.tb, last.number, ledger.Session, "user %d has the state of a zone that had lost it", user)
		}
		if arrival.Handoff {
			require.Equal(a.tb, last.minted, s.first, "user %d lost coins in a handoff", user)
			a.handoffs++
		} else if s.first < last.minted {
			a.rollbacks++
		}
		last.next = s
	}
	ledger.Session, a.latest[user], a.byPlayer[arrival.Player] = s.number, s, s
}

// confirm notes that a zone says that some gold is stored. It may say so after the player has arrived elsewhere.
func (a *audit) confirm(s *session, gold int64) {
	if s.safe = max(s.safe, gold); s.next != nil {
		require.GreaterOrEqual(a.tb, s.next.first, gold, "coins were confirmed that the next zone did not get")
	}
}

// confirmAll notes that a zone has closed in good order, with the players that it had in its last tick.
func (a *audit) confirmAll(z *zone) {
	for _, s := range a.latest {
		if s.zone == z && s.tick == z.server.Tick()-1 {
			a.confirm(s, s.minted)
		}
	}
}

// tick is the game's system. It goes by the entities in the world, whatever the zone says of its players.
func (a *audit) tick(z *zone) {
	purses := map[*server.Player][]*Coins{}
	for _, e := range rig.All[Coins](z.world) {
		p := z.server.OwningPlayer(e)
		require.NotNil(a.tb, p, "coins were left behind in zone %s", z.Name())
		purses[p] = append(purses[p], rig.Get[Coins](z.world, e))
	}
	for _, controller := range rig.All[Ledger](z.world) {
		ledger, p := rig.Get[Ledger](z.world, controller), z.server.OwningPlayer(controller)
		s := a.latest[ledger.User]
		require.Equal(a.tb, s.number, ledger.Session, "zones %s and %s both act for user %d", z.Name(), s.zone.Name(), ledger.User)
		require.Len(a.tb, purses[p], 4)
		a.checkReferences(z.world, p.Pawn())
		gold := int64(0)
		for _, purse := range purses[p] {
			gold += purse.Count
		}
		require.Equal(a.tb, s.minted, gold)

		from, to := purses[p][a.random.IntN(4)], purses[p][a.random.IntN(4)]
		moved := from.Count / 2
		from.Count -= moved
		to.Count += moved + 1
		ledger.Minted++
		s.minted, s.tick = s.minted+1, z.server.Tick()
		if a.random.IntN(20) == 0 {
			a.checkpoint(z, p, s)
		}
	}
}

func (a *audit) checkReferences(world *ecs.World, hero ecs.Entity) {
	mule := rig.Get[Hero](world, hero).Mule
	require.Equal(a.tb, hero, rig.Get[Mule](world, mule).Master)
	require.Equal(a.tb, hero, rig.Get[rep.Actor](world, mule).Owner)
}

func (a *audit) checkpoint(z *zone, p *server.Player, s *session) {
	gold := s.minted
	err := z.Checkpoint(p, func(err error) {
		if err == nil {
			a.checkpoints++
			a.confirm(s, gold)
		}
	})
	require.True(a.tb, err == nil || errors.Is(err, cluster.ErrNoLease), err)
}
