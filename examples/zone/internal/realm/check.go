package realm

import (
	"github.com/mlange-42/arche/ecs"
	"github.com/mlange-42/arche/generic"

	"github.com/cellcast/cellcast/examples/internal/audit"
	"github.com/cellcast/cellcast/examples/internal/entities"
	"github.com/cellcast/cellcast/examples/zone/internal/game"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server"
)

// installCheck sets up the closing comparison of the bots' worlds with this one. A real game has no need of it.
func (r *Realm) installCheck() {
	r.Audits = audit.NewServer(r.Server, audit.Game{Aspects: game.Aspects(), Expect: r.expect, IsStill: func() bool { return true }})
}

// CheckBots starts the check of each bot that has not had one.
func (r *Realm) CheckBots() {
	for p := range r.Server.Players {
		if isBot(p) {
			r.Audits.Audit(p)
		}
	}
}

// paused reports whether the zone must stand still, for a check.
func (r *Realm) paused() bool { return r.Audits.InProgress() }

// expect states who sees what by brute force, with no help from the replication graph.
func (r *Realm) expect(p *server.Player) map[ecs.Entity]audit.Sight {
	const rounding = 0.02
	sights := map[ecs.Entity]audit.Sight{}
	eye := r.position(p.Pawn())
	for query := generic.NewFilter1[game.Position]().Without(generic.T[game.Stealth]()).Query(r.world); query.Next(); {
		cull := float64(repgraph.DefaultCullDistance)
		if query.Entity() == r.boss {
			cull = bossRules.CullDistance
		}
		if distance := eye.Distance(*query.Get()); distance < cull-rounding {
			sights[query.Entity()] = audit.Seen
		} else if distance < 1.1*cull+rounding {
			sights[query.Entity()] = audit.Either
		}
	}
	party := entities.Value[game.Party](r.world, p.Pawn())
	for query := generic.NewFilter1[game.Party]().Query(r.world); query.Next(); {
		if *query.Get() == party {
			sights[query.Entity()] = audit.Seen
		}
	}
	return sights
}

// ChecksAreOver reports whether each check has ended, and its bot has had the verdict.
func (r *Realm) ChecksAreOver() bool {
	for p := range r.Server.Players {
		if isBot(p) && p.Link().Backlog > 0 {
			return false
		}
	}
	return !r.paused()
}
