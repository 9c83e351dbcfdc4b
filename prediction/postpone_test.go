package prediction_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/scenario"
	"github.com/cellcast/cellcast/wire/simnet"
)

// KEY-14: shots that an outage delivers together run a reload apart. With no outage, one that is too soon is rejected.
func TestPostponedRequests(t *testing.T) {
	const errReloading = prediction.FirstGameReason
	g := scenario.New(t, rep.NewSchema("shots/1", loose), 1, scenario.Slow)
	var lastShot time.Duration
	var shots []time.Time
	prediction.Handle(prediction.NewServer(g.Server), loose, func(w *prediction.Window, _ struct{}) error {
		if w.Time()-lastShot < reload {
			w.Postpone()
			return errReloading
		}
		lastShot = w.Time()
		shots = append(shots, g.Net.Now())
		return nil
	})
	cl := scenario.Dial(g)
	end := prediction.NewClient(cl.Client)
	g.Await(cl).ServerPlayer.Possess(g.Spawn())
	g.Run(2 * time.Second)

	cl.Link.SetConditions(simnet.Conditions{Cut: true}, scenario.Slow)
	shoot := func() *prediction.Window {
		w, err := prediction.Do(end, loose, cl.Player().Pawn(), struct{}{})
		require.NoError(t, err)
		return w
	}
	for range 5 {
		shoot()
		g.Run(400 * time.Millisecond)
	}
	cl.Link.SetConditions(scenario.Slow, scenario.Slow)
	g.Until(func() bool { return end.Stats().Pending == 0 })
	require.Len(t, shots, 5)
	for i := 1; i < len(shots); i++ {
		require.GreaterOrEqual(t, shots[i].Sub(shots[i-1]), reload-50*time.Millisecond)
	}

	g.Run(6 * time.Second)
	first, second := shoot(), shoot()
	g.Run(time.Second)
	require.Equal(t, []error{nil, errReloading}, []error{first.Err(), second.Err()})
}
