package realm

import (
	"math"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/examples/internal/entities"
	"github.com/cellcast/cellcast/examples/zone/internal/game"
	"github.com/cellcast/cellcast/repgraph"
)

const (
	bossClass repgraph.ClassID = 1
	bossOrbit                  = 48
	bossSpeed                  = 2.5
)

// The boss is seen from a kilometre away, and updated less often the further off it is.
var bossRules = repgraph.Class{CullDistance: 1000, Priority: 4, UpdateRate: 30, FarUpdateRate: 2}

func (r *Realm) spawnBoss() {
	r.boss = r.spawn(game.Boss, rep.Actor{Class: bossClass}, game.Position{X: bossOrbit}, game.NewName("Old Cinder"))
}

// moveBoss walks it round the town.
func (r *Realm) moveBoss() {
	if at := entities.Get[game.Position](r.world, r.boss); at != nil {
		var town game.Position
		*at = town.Toward(town.Bearing(*at)+bossSpeed/bossOrbit*r.Server.TickInterval().Seconds(), bossOrbit)
		at.Facing += math.Pi / 2
	}
}
