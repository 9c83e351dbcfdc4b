package simulation_test

import (
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/repgraph"
	"github.com/cellcast/cellcast/systems/server"
)

// addDeciders gives the tower each kind of hook, after one of that kind which never decides.
func (w *tower) addDeciders() {
	w.Server.AddNode(func(*server.Gather) {})
	w.Server.AddNode(w.listQuarry)
	w.Server.AddFilter(func(server.Candidate) bool { return true })
	w.Server.AddFilter(w.hideStalker)
	w.Server.AddSightFilter(sightTicks, func(server.Sightline) bool { return true })
	w.Server.AddSightFilter(sightTicks, stopAtTheWall)
}

func (w *tower) watcherOf(p *server.Player) *watcher {
	if i := slices.IndexFunc(w.watchers, func(player *watcher) bool { return player.ServerPlayer == p }); i >= 0 {
		return w.watchers[i]
	}
	return &watcher{}
}

func (w *tower) listQuarry(g *server.Gather) {
	if quarry := w.watcherOf(g.Player).quarry; !quarry.IsZero() {
		g.List(quarry)
	}
}

func (w *tower) hideStalker(c server.Candidate) bool { return c.Actor != w.watcherOf(c.Player).stalker }

func stopAtTheWall(line server.Sightline) bool { return isClear(line.From.X, line.To.X) }

// checkDecider holds the name that the server gives to the hook that did decide. Until the game is at rest, a sight
// filter's answer may be a few ticks old, and then no hook is named.
func (w *tower) checkDecider(player *watcher, e ecs.Entity, atRest bool) {
	reason, name := player.ServerPlayer.Explain(e).Reason, player.ServerPlayer.DecidedBy(e)
	want := ""
	switch {
	case reason == repgraph.ListedByNode && e == player.quarry:
		want = "simulation_test.(*tower).listQuarry"
	case reason == repgraph.FilteredByHook && e == player.stalker:
		want = "simulation_test.(*tower).hideStalker"
	case reason == repgraph.FilteredByHook && len(player.views) > 0 && (atRest || name != ""):
		want = "simulation_test.stopAtTheWall"
	}
	if name != want {
		w.TB.Fatalf("for %v, whose reason is that %v, the server names %q and not %q", e, reason, name, want)
	}
}
