package client

import (
	"math"
	"time"

	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/wire"
)

// Login is Hello, Challenge, Login, Welcome, NetSpeed, and Loaded once the map is there.

// ServerChange says that the client has started on a server.
type ServerChange struct {
	// Handoff is whether the server took over from another, so that the client has kept its world and its map.
	Handoff bool
	// Crossing is set in a handoff between two servers that share their ids and their ticks. The client has then kept
	// every entity under its id, and its clocks and predictions go on.
	Crossing bool
	// CallsInDoubt is set in a handoff whose first server was lost before it had let go. The reliable calls that were
	// then on their way, in either direction, have run once or not at all, as when any connection is lost.
	CallsInDoubt bool
	// Seek is set, with Handoff, when a replay has gone to another tick and the client keeps its entities and their ids.
	Seek bool
}

// OnServerChange adds a hook that runs when the client starts on a server, the first included, before any of that
// server's state. Except in a crossing, ticks start afresh and the entities that the client kept have new ids.
func (c *Client) OnServerChange(hook func(ServerChange)) (remove func()) {
	return c.session.onServerChange.Add(hook)
}

func (t *connTable) sendHello(conn *conn) {
	w := protocol.Hello.Start(&t.writer)
	w.WriteUint(protocol.Version)
	t.schema.Manifest().Write(w)
	conn.send(w)
}

func (s *session) handleChallenge(conn *conn, r *wire.BitReader) bool {
	key, description := r.ReadBytes(protocol.ChallengeSize), readDescription(r)
	if !protocol.Whole(r) || len(key) != protocol.ChallengeSize {
		return false
	}
	if !s.adapt(conn, description) {
		return true
	}
	conn.key = new(protocol.Key(key))
	conn.phase = loggingIn
	if err := s.players.sendLogin(conn, s.players.seats[0]); err != nil {
		s.hangUp(conn, err.Reason, err.Message)
	}
	return true
}

// sendLogin asks the server to let a player in, or returns why it cannot.
func (r *roster) sendLogin(conn *conn, p *Player) *wire.CloseError {
	var credentials []byte
	ask := func() { credentials = p.login.Credentials(Challenge{Data: conn.key.Challenge()}) }
	returned := p.login.Credentials == nil || r.panics.Try(ask)
	if conn == r.conns.current {
		p.state = asked
	}
	if !returned {
		return &wire.CloseError{Reason: wire.ErrRefused, Message: "the hook that gives the credentials panicked"}
	}
	if len(credentials) > protocol.MaxCredentials {
		return &wire.CloseError{Reason: wire.ErrRefused, Message: "the credentials are longer than 8 KiB"}
	}
	w := protocol.Login.Start(&r.writer)
	w.WriteUint(uint64(p.seat))
	w.WriteBytes(credentials)
	protocol.WriteOptions(w, p.login.Options)
	w.WriteBytes(conn.ticket)
	if p.seat == 0 && conn.adaptation != r.versions.own {
		w.WriteBytes(conn.adaptation.lacks)
	}
	conn.send(w)
	return nil
}

// readWelcome takes in the server's clock, and returns its map.
func (conn *conn) readWelcome(r *wire.BitReader) (mapName string) {
	tick, interval := wire.Tick(r.ReadUint(math.MaxInt64)), time.Duration(r.ReadUint(uint64(time.Second)))
	conn.mapNumber = r.ReadUint(math.MaxUint32)
	if interval == 0 {
		r.Fail()
		return ""
	}
	conn.link.SyncTick(tick)
	conn.tickInterval = interval
	conn.link.SetInterval(interval)
	return string(r.ReadBytes(protocol.MaxMapName))
}

func (s *session) handleWelcome(conn *conn, r *wire.BitReader) bool {
	name := conn.readWelcome(r)
	if !protocol.Whole(r) {
		return false
	}
	conn.phase = loading
	s.adopt(conn)
	s.conns.sendNumbers(conn, protocol.NetSpeed, uint64(s.config.ByteRate))
	hooks.TryEach(&s.panics, &s.onServerChange, ServerChange{})
	s.travel.journey.Start(s.travel.journey.Map == "", name)
	s.advanceJourney(conn)
	return true
}
