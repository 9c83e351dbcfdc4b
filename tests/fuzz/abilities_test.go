package fuzz_test

import (
	"github.com/mlange-42/arche/ecs"

	"github.com/cellcast/cellcast/prediction"
)

var abilityItems = prediction.Items()

func serveAbilities(*prediction.End) func(ecs.Entity)        { return func(ecs.Entity) {} }
func predictAbilities(*prediction.End) func(ecs.Entity, int) { return func(ecs.Entity, int) {} }
