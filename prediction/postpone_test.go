package prediction_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/prediction"
	"github.com/cellcast/cellcast/prediction/internal/scenario"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/systems/simtest"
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

// KEY-14: a request that is postponed every time is rejected after about as long as the outage, and after 30 s at most.
func TestPostponementIsBounded(t *testing.T) {
	const errReloading = prediction.FirstGameReason
	for outage, longest := range map[time.Duration]time.Duration{2 * time.Second: 3 * time.Second, 40 * time.Second: 31 * time.Second} {
		g := simtest.New(t, rep.NewSchema("shots/1", loose), simtest.Config{Conditions: scenario.Slow, Server: server.Config{Timeout: time.Minute}})
		var tries []time.Time
		isLoaded := true
		prediction.Handle(prediction.NewServer(g.Server), loose, func(w *prediction.Window, _ struct{}) error {
			if isLoaded {
				isLoaded = false
				return nil
			}
			tries = append(tries, g.Net.Now())
			w.Postpone()
			return errReloading
		})
		cl := g.DialAs(1, client.Config{Timeout: time.Minute})
		end := prediction.NewClient(cl.Client)
		g.Await(cl).ServerPlayer.Possess(g.Spawn())
		g.Run(2 * time.Second)
		shoot := func() *prediction.Window {
			w, err := prediction.Do(end, loose, cl.Player().Pawn(), struct{}{})
			require.NoError(t, err)
			return w
		}
		shoot()
		g.Run(time.Second)

		isLoaded = true
		cl.Link.SetConditions(simnet.Conditions{Cut: true}, scenario.Slow)
		shoot()
		g.Run(outage)
		last := shoot()
		cl.Link.SetConditions(scenario.Slow, scenario.Slow)
		g.Run(longest + 2*time.Second)
		require.ErrorIs(t, last.Err(), errReloading)
		require.InDelta(t, longest.Seconds()-1, tries[len(tries)-1].Sub(tries[0]).Seconds(), 1)
	}
}
