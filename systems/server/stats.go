package server

import "github.com/cellcast/cellcast/internal/hooks"

// Stage is a part of the tick. Later versions may add stages, and may run them in another order.
type Stage uint8

const (
	// StageGame is the time outside Receive and Send.
	StageGame Stage = iota
	// StageReceive reads packets, and runs the hooks and handlers that they cause.
	StageReceive
	// StageDetect finds and quantises what changed in the world, encodes the ordinary changes, and moves actors in the graph.
	StageDetect
	// StageGraph decides which actors each connection gets, and gives it its calls.
	StageGraph
	// StageEncode encodes the other changed actors.
	StageEncode
	// StagePack builds each connection's packets and hands them to its transport.
	StagePack
)

// String returns the stage's name in lower case.
func (s Stage) String() string {
	if s > StagePack {
		return "unknown"
	}
	return [...]string{"game", "receive", "detect", "graph", "encode", "pack"}[s]
}

// OnStage adds a hook that runs as each stage begins, and so as the one before it ends. It is for timing a tick,
// since the server never reads a clock. It must change nothing, except that at [StagePack] the tick's values have
// been taken, so it may write components for the next.
func (s *Server) OnStage(hook func(Stage)) (remove func()) { return s.onStage.Add(hook) }

func (s *Server) stage(next Stage) { hooks.TryEach(&s.panics, &s.onStage, next) }

// Stats is a server's gauges, and its counters since it started.
type Stats struct {
	// Connections includes those that are logging in or closing.
	Connections, Players int
	// Objects is the number of actors and subobjects.
	Objects int

	PacketsSent, PacketsReceived uint64
	// BytesSent and BytesReceived are before encryption.
	BytesSent, BytesReceived uint64
	// BadPackets counts the malformed or out-of-phase packets and unreliable messages that were dropped.
	BadPackets uint64
	// ThrottledPackets counts those dropped because a connection sent more than 128 for each tick that passed.
	ThrottledPackets uint64
	// Resumes counts the sessions that moved to a new connection, and RefusedResumes the requests that were turned down.
	Resumes, RefusedResumes uint64

	// UnownedCalls counts the calls dropped because their sender does not own the target, or it is gone.
	UnownedCalls uint64
	// InvalidCalls counts the calls dropped because their arguments broke their tags or failed a validator.
	InvalidCalls uint64
	// ThrottledCalls counts the calls and voice frames dropped for passing a rate limit, MaxCallsPerTick or CallByteRate.
	ThrottledCalls uint64
	// HiddenReferences counts the arguments that were read as nil because their sender does not have the target.
	HiddenReferences uint64
	// Faults counts what [Server.OnFault] reports.
	Faults uint64
}

// Stats returns the gauges and counters.
func (s *Server) Stats() Stats {
	stats := s.stats
	stats.Players, stats.Objects = len(s.players.inPlay)-s.players.departed, s.actors.store.Len()
	for i := range s.replicator.workers {
		stats.PacketsSent += s.replicator.workers[i].packets
		stats.BytesSent += s.replicator.workers[i].bytes
	}
	return stats
}
