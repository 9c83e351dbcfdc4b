package players_test

import (
	"errors"
	"testing"
	"time"

	"github.com/mlange-42/arche/ecs"
	"github.com/stretchr/testify/require"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/rig"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// handoff is a player whose client has logged in to a second server, which has yet to answer.
type handoff struct {
	*rig.Client
	east  *server.Server
	login *server.Login
	// heir is the player on the second server.
	heir     *server.Player
	failures []error
}

func startHandoff(t *testing.T, g *rig.Game) *handoff {
	h := &handoff{Client: joinWithPawn(g), east: secondServer(t, g, "east")}
	pawn := h.Player.Pawn()
	arm := g.Spawn(rep.Subobject{Of: pawn}, score{})
	g.Spawn(place{}, cargo{})
	g.Settle()
	former := []wire.NetID{h.Player.ID(), g.Server.ID(pawn), g.Server.ID(arm)}
	// Its ids are those that the first server gave to other things.
	rig.Create(h.east.World(), rep.Actor{}, far)
	h.east.OnPreLogin(func(l *server.Login) { h.login = l })
	h.east.OnStart(func(p *server.Player) {
		h.heir = p
		arm := rig.Create(h.east.World(), rep.Subobject{Of: p.Pawn()}, score{Points: 5}, bond{p.Pawn()})
		for i, e := range []ecs.Entity{p.Controller(), p.Pawn(), arm} {
			p.Inherit(e, former[i])
		}
		require.NoError(t, server.Call(p, tell, note{}))
	})
	g.Server.OnHandoffFailed(func(f server.HandoffFailure) { h.failures = append(h.failures, f.Err) })
	require.NoError(t, h.Player.Handoff("east", []byte("ticket")))
	g.Until(func() bool { return h.login != nil })
	require.Equal(t, "ticket", string(h.login.Ticket))
	return h
}

// The client keeps its entities and runs no hook of a login, whether the first server lets go early, late or never.
func TestHandoff(t *testing.T) {
	for name, letGo := range map[string]func(*rig.Game, *handoff){
		"early": func(g *rig.Game, h *handoff) { h.Player.CompleteHandoff(); g.Run(5 * time.Second); h.login.Accept(nil) },
		"late":  func(g *rig.Game, h *handoff) { h.login.Accept(nil); g.Steps(3); h.Player.CompleteHandoff() },
		"never": func(_ *rig.Game, h *handoff) { h.login.Accept(nil) },
	} {
		t.Run(name, func(t *testing.T) {
			rough(t, func(t *testing.T, g *rig.Game) {
				h, left := startHandoff(t, g), leaves(g.Server)
				me, told := h.Client.Client.Player(), listen(h.Client.Client)
				controller, pawn, parts := me.Controller(), me.Pawn(), rig.All[rep.Subobject](h.World())
				h.OnJoin(func(*client.Player) { t.Error("the join hook ran") })
				h.OnLeave(func(client.Leave) { t.Error("the leave hook ran") })
				h.OnPossess(func(client.Possession) { t.Error("the possession hook ran") })
				letGo(g, h)
				g.Until(func() bool {
					require.NoError(t, h.Err)
					require.Equal(t, []ecs.Entity{controller, pawn}, []ecs.Entity{me.Controller(), me.Pawn()})
					return h.heir != nil && h.heir.PossessionAcknowledged() && !h.Player.InPlay()
				})
				require.NoError(t, client.Call(h.Client.Client, ask, note{Number: 1}))
				g.Until(told.has(2))
				require.Equal(t, upTo(2), told.numbers)
				require.Equal(t, &place{X: 1}, rig.Get[place](h.World(), pawn))
				require.Nil(t, rig.Get[score](h.World(), pawn))
				require.Equal(t, &bond{pawn}, rig.Get[bond](h.World(), parts[0]))
				require.Equal(t, 3, entityCount(h.World()))
				require.Len(t, *left, 1)
				require.ErrorIs(t, (*left)[0], wire.ErrHandoff)
			})
		})
	}
}

// A handoff that is refused, unanswered or called off leaves the player where it was.
func TestFailedHandoffKeepsThePlayer(t *testing.T) {
	for name, c := range map[string]struct {
		fail   func(*handoff)
		reason error
	}{
		"refused":    {func(h *handoff) { h.login.Refuse("") }, wire.ErrRefused},
		"unanswered": {func(*handoff) {}, wire.ErrTimeout},
		"called off": {func(h *handoff) { h.Player.CancelHandoff() }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			rough(t, func(t *testing.T, g *rig.Game) {
				h, asked := startHandoff(t, g), listenOnServer(g.Server)
				c.fail(h)
				g.Until(func() bool { return h.east.Stats().Connections == 0 })
				require.NoError(t, client.Call(h.Client.Client, ask, note{}))
				g.Until(asked.has(1))
				require.ErrorIs(t, errors.Join(h.failures...), c.reason)
				require.Equal(t, 4, entityCount(h.World()))
			})
		})
	}
}

// A client that has been let go, and is then refused, ends disconnected and with an empty world.
func TestHandoffFailsAfterTheFirstServerLetGo(t *testing.T) {
	rough(t, func(t *testing.T, g *rig.Game) {
		h := startHandoff(t, g)
		h.Player.CompleteHandoff()
		g.Run(3 * time.Second)
		require.ErrorIs(t, client.Call(h.Client.Client, ask, note{}), rep.ErrNotPlaying)
		h.login.Refuse("")
		require.ErrorIs(t, awaitClose(g, h.Client), wire.ErrRefused)
		require.Zero(t, entityCount(h.World()))
	})
}

// A kick during a handoff ends both connections.
func TestKickDuringHandoff(t *testing.T) {
	rough(t, func(t *testing.T, g *rig.Game) {
		h := startHandoff(t, g)
		h.Player.Kick("")
		require.ErrorIs(t, awaitClose(g, h.Client), wire.ErrKicked)
		require.Less(t, elapsed(g, func() { g.Until(func() bool { return h.east.Stats().Connections == 0 }) }), 5*time.Second)
	})
}

func TestBadHandoffs(t *testing.T) {
	g := perfect(t, server.Config{})
	c := g.Join()
	require.Error(t, c.Player.Handoff("", []byte{1}))
	require.Error(t, c.Player.Handoff("east", nil))
	require.Error(t, c.Player.Handoff("east", make([]byte, 4097)))
	addPlayer(g, c, client.Login{})
	require.ErrorContains(t, c.Player.Handoff("east", []byte{1}), "several players")
}
