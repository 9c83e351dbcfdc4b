package realm

import (
	"github.com/mlange-42/arche/generic"

	"github.com/cellcast/cellcast/examples/internal/entities"
	"github.com/cellcast/cellcast/examples/zone/internal/game"
	"github.com/cellcast/cellcast/systems/server"
)

func (r *Realm) installMovement() {
	server.Handle(r.Server, game.Steer, func(request server.Request, input game.Input) {
		*entities.Get[game.Input](r.world, request.Player.Pawn()) = input
	})
}

func (r *Realm) moveHeroes() {
	for query := generic.NewFilter2[game.Position, game.Input]().Query(r.world); query.Next(); {
		if at, input := query.Get(); input.Walking {
			*at = at.Toward(input.Heading, game.WalkSpeed*r.Server.TickInterval().Seconds())
		}
	}
}
