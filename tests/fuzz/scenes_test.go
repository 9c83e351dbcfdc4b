package fuzz_test

import (
	"slices"
	"time"
)

// deeds is the set of things that the game does in one tick, at one end. A script chooses those of the real end.
type deeds uint16

// stall makes a tick of either end come late, which brings timeouts within a few ticks' reach.
const stall deeds = 1 << 15

// The server's deeds.
const (
	showTime deeds = 1 << iota
	callPlayers
	bless
	stir
	inscribe
	restrict
	reshape
	tearOff
	breakDoor
	lookAway
	lookBack
	travel
	kill
	dismiss
	handOff
)

// The client's deeds.
const (
	callServer deeds = 1 << iota
	speak
	ramble
	ask
	walk
	shoot
	cast
	addPlayer
	dropPlayer
)

func (d deeds) duration() time.Duration {
	if d&stall != 0 {
		return 1500 * time.Millisecond
	}
	return interval
}

// cue is one tick of a scene: a frame of the client's, and then a tick of the server's.
type cue struct{ client, server deeds }

// loginTicks is how long each scene waits for its client to be in play.
const loginTicks = 3

// scene is a short game. Each execution replays the start of one, so their lengths decide how fast the fuzzers run.
type scene struct {
	// A script takes over at any of the cues, and never in the lead-in before them.
	leadIn, cues []cue
	// isWatched gives the server an honest client too. That takes a third of the time, so only some scenes have one.
	isWatched bool
}

var login = make([]cue, loginTicks)

// scenes together use every kind of message.
var scenes = []scene{
	// A login, by a client that cannot wait.
	{nil, []cue{{callServer | speak | ask | walk | shoot | cast, 0}, {0, callPlayers}, {}, {}}, false},
	// A login to a server that is busy, and then travels.
	{nil, []cue{{0, stir}, {0, stir | travel}, {0, stir}, {}, {}, {}}, true},
	// Calls.
	{login, []cue{{callServer, callPlayers | showTime}, {speak, 0}, {ramble, 0}, {}}, true},
	// Requests that are answered, refused and left open.
	{login, []cue{{ask, 0}, {ask, 0}, {ask, 0}, {stall, 0}}, false},
	// Moves and keys, with a correction.
	{login, []cue{{walk, 0}, {walk | shoot, 0}, {walk | shoot, 0}, {walk | shoot, 0}, {walk, 0}, {walk, 0}}, true},
	// Abilities that the client starts, and that the server does.
	{login, []cue{{cast, 0}, {cast, 0}, {cast, bless}, {cast, 0}, {cast, 0}, {cast, 0}, {}}, false},
	// A split screen.
	{login, []cue{{addPlayer, 0}, {dropPlayer, 0}, {addPlayer, 0}, {0, dismiss}, {}}, true},
	// A pawn dies in the middle of its abilities, and its player goes on.
	{login, []cue{{}, {cast | walk, bless}, {shoot | walk, kill}, {speak | shoot | walk, 0}, {}}, false},
	// The ways in which an actor leaves a client.
	{login, []cue{{0, stir}, {0, restrict | breakDoor}, {0, lookAway | reshape}, {0, lookBack}, {0, tearOff}, {}}, false},
	// A travel and a handoff, each with messages in flight.
	{login, []cue{{walk, travel}, {walk | shoot, 0}, {walk | ask, 0}, {walk, 0}, {}}, false},
	{login, []cue{{walk, handOff}, {walk | cast | ask, 0}, {walk | callServer | ask, 0}, {walk | ask, 0}, {walk | shoot, 0}, {walk, 0}, {walk, 0}}, false},
	// Steady movement, for long enough that the server trusts the link with predicted records.
	{slices.Concat(login, slices.Repeat([]cue{{walk, showTime}}, 24)), []cue{{walk, showTime}}, false},
	// Deltas, and a record that is too large for a packet.
	{login, []cue{{0, stir}, {0, stir | reshape}, {0, stir | inscribe}, {0, stir}, {0, stir | stall}, {}}, false},
}
