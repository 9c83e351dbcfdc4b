package client

import (
	"math"

	"github.com/cellcast/cellcast/internal/codec/protocol"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/wire"
)

// handleSeek takes a second Welcome, which only a replay may send. It has just a tick, which may be an earlier one. The
// client keeps its actors, and the records of that tick bring them to it.
func (s *session) handleSeek(conn *conn, r *wire.BitReader) bool {
	_, isRecording := conn.transport.(recording)
	tick := wire.Tick(r.ReadUint(math.MaxInt64))
	if !isRecording || tick == 0 || !protocol.Whole(r) {
		return false
	}
	conn.link.SetTick(tick)
	conn.complete = completeTicks{sequence: conn.complete.sequence}
	s.mirror.Seek(tick)
	hooks.TryEach(&s.panics, &s.onServerChange, ServerChange{Handoff: true, Seek: true})
	return true
}
