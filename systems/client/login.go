package client

import (
	"math"
	"slices"
	"time"

	"github.com/cellcast/cellcast/internal/link"
	"github.com/cellcast/cellcast/internal/protocol"
	"github.com/cellcast/cellcast/wire"
)

// Login is Hello, Challenge, Login, Welcome, NetSpeed, and Loaded once the map is there.

func (c *Client) sendMessage(conn *conn) { conn.link.SendReliable(link.Messages, c.writer.Bytes()) }

// sendNumbers sends a control message that is only numbers.
func (c *Client) sendNumbers(conn *conn, kind protocol.Kind, numbers ...uint64) {
	w := kind.Start(&c.writer)
	for _, number := range numbers {
		w.WriteUint(number)
	}
	c.sendMessage(conn)
}

func (c *Client) sendHello(conn *conn) {
	w := protocol.Hello.Start(&c.writer)
	w.WriteUint(protocol.Version)
	c.schema.Manifest().Write(w)
	c.sendMessage(conn)
}

func (c *Client) handleChallenge(conn *conn, r *wire.BitReader) bool {
	conn.challenge = slices.Clone(r.ReadBytes(protocol.ChallengeSize))
	if !protocol.Whole(r) {
		return false
	}
	conn.phase = loggingIn
	c.sendLogin(conn, c.players[0])
	return true
}

func (c *Client) sendLogin(conn *conn, p *Player) {
	var credentials []byte
	if p.login.Credentials != nil {
		credentials = p.login.Credentials(slices.Clone(conn.challenge))
	}
	if p.state = asked; len(credentials) > protocol.MaxCredentials {
		const tooLong = "the credentials are longer than 8 KiB"
		if p.seat == 0 {
			c.hangUp(wire.ErrRefused, tooLong)
		} else {
			p.dismiss(&wire.CloseError{Reason: wire.ErrRefused, Message: tooLong})
		}
		return
	}
	w := protocol.Login.Start(&c.writer)
	w.WriteUint(uint64(p.seat))
	w.WriteBytes(credentials)
	protocol.WriteOptions(w, p.login.Options)
	w.WriteBytes(nil)
	c.sendMessage(conn)
}

func (c *Client) handleWelcome(conn *conn, r *wire.BitReader) bool {
	tick, interval := wire.Tick(r.ReadUint(math.MaxInt64)), time.Duration(r.ReadUint(uint64(time.Second)))
	conn.journey = r.ReadUint(math.MaxUint32)
	name := string(r.ReadBytes(protocol.MaxMapName))
	if !protocol.Whole(r) || interval == 0 {
		return false
	}
	// Until now only the low bits of ticks were known.
	low := uint64(conn.link.NewestTick)
	conn.link.NewestTick = tick
	conn.link.NewestTick = conn.link.ExpandTick(low)
	conn.phase, conn.tickInterval = loading, interval
	conn.link.SetInterval(interval)
	c.sendNumbers(conn, protocol.NetSpeed, uint64(c.config.ByteRate))
	c.journey.Start(c.journey.Map == "", name)
	c.advanceJourney(conn)
	return true
}
