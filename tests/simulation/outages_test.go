package simulation_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/ability"
	"github.com/cellcast/cellcast/prediction/movement"
	"github.com/cellcast/cellcast/systems/simtest"
	"github.com/cellcast/cellcast/wire/simnet"
)

const bang = ability.Cue("bang")

func fireCue(cast *ability.Cast, _ struct{}) error {
	cast.Cue(bang)
	return nil
}

var (
	pistol = ability.New("pistol", ability.Spec[struct{}]{Cooldown: 300 * time.Millisecond, Run: fireCue})
	cannon = ability.New("cannon", ability.Spec[struct{}]{Cooldown: 1700 * time.Millisecond, Run: fireCue})
	daze   = &ability.Effect{Name: "daze", Duration: 150 * time.Millisecond, Cue: "stars"}

	duelRules  = ability.NewRules(speed, bang, pistol, cannon, daze)
	duelSchema = rep.NewSchema("duel/1", duelRules, walking)
)

// duellist counts what one client has cast and heard.
type duellist struct {
	*simtest.Client
	casts, bangs, stars int
}

// GAS-14, GAS-20, GAS-21: through loss and outages of up to a second, no honest cast is rejected, every client hears each
// one-shot cue once, and each lasting cue that starts also stops.
func TestDuels(t *testing.T) {
	seeds := uint64(10)
	if testing.Short() {
		seeds = 4
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { playDuel(t, seed) })
	}
}

func playDuel(t *testing.T, seed uint64) {
	g := simtest.New(t, duelSchema, simtest.Config{Seed: seed, Conditions: simtest.Rough})
	end, isCalm := prediction.NewServer(g.Server), true
	atServer := ability.NewSystem(end, duelRules)
	movement.NewServer(end, walking)
	duellists := []*duellist{newDuellist(g, &isCalm), newDuellist(g, &isCalm)}
	pawns := []ecs.Entity{g.Spawn(gait{}), g.Spawn()}
	for i, pawn := range pawns {
		duellists[i].ServerPlayer.Possess(pawn)
		atServer.Give(pawn, nil, pistol, cannon)
	}
	g.Run(3 * time.Second)

	isCalm = false
	for range 8 {
		link, ways := duellists[g.Random.IntN(2)].Link, []simnet.Conditions{{Cut: true}, {Cut: true}, simtest.Rough}
		link.SetConditions(ways[g.Random.IntN(3)], ways[g.Random.IntN(3)])
		g.Steps(g.Random.IntN(30))
		link.SetConditions(simtest.Rough, simtest.Rough)
		atServer.Of(pawns[g.Random.IntN(2)]).Apply(daze)
		g.Steps(30 + g.Random.IntN(30))
	}
	isCalm = true
	g.Run(5 * time.Second)
	for _, d := range duellists {
		require.Greater(t, d.casts, 10)
		require.Equal(t, duellists[0].casts+duellists[1].casts, d.bangs)
		require.Zero(t, d.stars)
	}
}

func newDuellist(g *simtest.Game, isCalm *bool) *duellist {
	d := &duellist{Client: g.Join()}
	end := prediction.NewClient(d.Client.Client)
	system, moves := ability.NewSystem(end, duelRules), movement.NewClient(end, walking)
	system.OnReject(func(r ability.Rejection) { g.TB.Errorf("%s was rejected: %v", r.Ability.Name(), r.Err) })
	system.OnCue(func(e ability.CueEvent) {
		switch e.Phase {
		case ability.Fired:
			d.bangs++
		case ability.Stopped:
			d.stars--
		default:
			d.stars++
		}
	})
	d.Update = func(elapsed time.Duration) {
		pawn := d.Player().Pawn()
		allow(moves.Move(pawn, stride{1}, elapsed), prediction.ErrUnavailable, movement.ErrStalled)
		for _, weapon := range []*ability.Ability[struct{}]{pistol, cannon} {
			if !*isCalm && weapon.Activate(system.Of(pawn), struct{}{}) == nil {
				d.casts++
			}
		}
	}
	return d
}
