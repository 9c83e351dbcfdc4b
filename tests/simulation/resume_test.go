package simulation_test

import (
	"errors"
	"time"

	"github.com/cellcast/cellcast/wire"
	"github.com/cellcast/cellcast/wire/simnet"
)

// expectClose also holds a machine to RESUME-8: before its challenge, no upset of its path may end a login that has time left.
func (m *machine) expectClose(err error) {
	g, isChallenged := m.game, m.ended != m.session
	hasTimeLeft := g.timeout == 0 && g.net.Now().Sub(m.endedAt) < 5*time.Second
	closed, _ := errors.AsType[*wire.CloseError](err)
	if !isChallenged && hasTimeLeft && closed.Reason == wire.ErrTransport && !closed.Remote {
		failf("machine %d did not dial again: %v", m.number, err)
	}
	g.expectClose(err, !isChallenged || len(m.session.players) == 0)
}

// upsetPath may move a machine, break its connection or narrow its path. The model knows nothing of it: a session that
// resumes owes the same entities, hooks and calls as one that was never interrupted.
func (m *machine) upsetPath(up, down *simnet.Conditions) {
	g := m.game
	if !g.chance(g.storminess) {
		return
	}
	switch g.random.IntN(10) {
	case 0:
		g.tracef("machine %d changes its address", m.number)
		m.link.ChangeAddress()
	case 1, 2:
		g.tracef("machine %d has its connection broken", m.number)
		m.link.Break()
	case 3, 4:
		up.MaxSize, down.MaxSize = oneOf(g, 0, 500, 900), oneOf(g, 500, 700, 1150)
	}
}
