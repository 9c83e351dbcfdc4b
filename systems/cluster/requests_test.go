package cluster_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/cluster"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

var (
	appraise       = rep.NewRequestRPC[struct{}, Coins]("appraise", rep.Timeout(time.Hour))
	appraiseSchema = rep.NewSchema("appraisals/1", items, appraise)
)

// appraisal is a zone whose player has made a request, which the zone has read and not answered.
type appraisal struct {
	*world
	source *zone
	reply  server.Reply[Coins]
	// results has the error of the request, once it has ended.
	results []error
}

func startAppraisal(t *testing.T, s setup) *appraisal {
	a, isRead := &appraisal{world: newWorld(t, 1)}, false
	a.schema = appraiseSchema
	a.source = a.start("a", s)
	server.AnswerLater(a.source.server, appraise, func(_ server.Request, _ struct{}, reply server.Reply[Coins]) { a.reply, isRead = reply, true })
	b := a.join(7, a.source)
	require.NoError(t, client.Ask(b.Client, appraise, struct{}{}, func(_ Coins, err error) { a.results = append(a.results, err) }))
	a.until("the request has been read", func() bool { return isRead })
	return a
}

// REQ-6
func TestAZoneAnswersBeforeItLetsGo(t *testing.T) {
	for name, move := range map[string]func(*appraisal){
		"handoff": func(a *appraisal) {
			a.start("b", setup{})
			require.NoError(a.tb, a.source.Handoff(a.source.Player(7), "b"))
		},
		"replacement": func(a *appraisal) { a.startSuccessor("a", successorOf(setup{}, "second")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := startAppraisal(t, setup{})
			p := a.source.Player(7)
			move(a)
			a.until("the client is dialling", p.IsHandingOff)
			answerAt := a.source.server.Now().Add(1500 * time.Millisecond)
			a.until("the answer is ready", func() bool { return a.source.server.Now().After(answerAt) })
			require.True(t, a.reply.Send(Coins{}, nil))
			require.NoError(t, a.departure(a.source).Err)
			a.until("the request has ended", func() bool { return len(a.results) > 0 })
			require.Equal(t, []error{nil}, a.results)
		})
	}
}

// REQ-6: the zone's Timeout is no longer than the wait for answers.
func TestAnOpenRequestDoesNotFailAHandoff(t *testing.T) {
	t.Parallel()
	a := startAppraisal(t, setup{Config: cluster.Config{Timeout: 3 * time.Second}})
	a.start("b", setup{})
	require.NoError(t, a.source.Handoff(a.source.Player(7), "b"))
	require.NoError(t, a.departure(a.source).Err)
	a.until("the request has ended", func() bool { return len(a.results) > 0 })
	require.ErrorIs(t, a.results[0], wire.ErrHandoff)
}
