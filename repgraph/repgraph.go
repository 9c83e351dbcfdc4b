// Package repgraph describes a game's replication graph: which actors each connection gets, and how urgently.
// A simple game configures none of it, and every actor is then sent to the players within 150 units of it.
//
//   - Give a kind of actor a cull distance, a priority or an update rate: [Class], in server.Config.
//   - Send a kind of actor to all, to its owner alone, or wherever its owner goes: [Scope].
//   - Send one actor to a team or a player, or keep it from one: [Group] and [Rule], with Server.SetRule.
//   - Decide in your own code: Server.AddNode, Server.AddFilter and Server.OnPriority, with [Sight].
//   - Learn what decided: [Reason], from Player.Explain.
package repgraph

import (
	"time"

	"github.com/cellcast/cellcast/internal/relevancy"
)

// DefaultCullDistance is the cull distance of an actor for which neither it nor its class gives one.
const DefaultCullDistance = 150

// ClassID names a [Class]. The game chooses the numbers, and an actor's is 0 until it is set.
type ClassID uint8

// Class is what a kind of actor has in common. The zero value is the default.
type Class struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	// Scope is who gets the actors.
	Scope Scope
	// CullDistance is how far from a viewer, in the game's units, an actor is relevant.
	// Zero means [DefaultCullDistance].
	CullDistance float64
	// Linger is how long an actor stays once it is out of range, up to a minute. It never delays a filter.
	Linger time.Duration
	// Priority is the actors' share of a connection's budget when not all fit, from 1/256 to 256. Zero means 1.
	Priority float64
	// UpdateRate is the most updates a second. Zero means one a tick. The slowest is one in 255 ticks.
	UpdateRate float64
	// FarUpdateRate is the rate at the cull distance, to which UpdateRate falls evenly. Zero means that it does not.
	FarUpdateRate float64
}

// Scope says which connections get the actors of a class. An owning connection always does.
type Scope uint8

const (
	// Nearby actors go to viewers within their cull distance, or to all if they have no position.
	Nearby = Scope(relevancy.Nearby)
	// Everywhere actors go to every connection.
	Everywhere = Scope(relevancy.Everywhere)
	// OwnerOnly actors go to their owning connection, and wherever they are listed.
	OwnerOnly = Scope(relevancy.OwnerOnly)
	// FollowOwner actors go wherever their owner does. Without an owner they are [Nearby].
	FollowOwner = Scope(relevancy.FollowOwner)
)

// Group names a set of players, such as a party or a team. The game chooses the numbers, below 1<<63; those above
// are the groups that each player has to itself. A connection is in a group if any of its players is.
type Group uint64

// Everyone is the group of all players.
const Everyone Group = 0

// Rule is what one actor is to one [Group].
type Rule uint8

const (
	// NoRule removes the actor's rule for the group.
	NoRule = Rule(relevancy.NoRule)
	// List makes the actor relevant to the group at any distance.
	List = Rule(relevancy.List)
	// Deny keeps the actor from the group.
	Deny = Rule(relevancy.Deny)
	// Restrict keeps the actor from all who are in none of the groups that it is restricted to.
	Restrict = Rule(relevancy.Restrict)
)

// Sight is how an actor lies from the nearest viewer of a connection.
type Sight struct {
	// Distance is zero if the actor or the viewer has no position.
	Distance     float64
	CullDistance float64
	// Ahead is whether the actor is in front of the viewer, which faces the way that it moves unless told otherwise.
	Ahead bool
}

// Scale is the default factor on an actor's priority: 3 at the viewer, 1 at the cull distance, and a quarter more ahead.
func (s Sight) Scale() float64 {
	scale := 1.0
	if s.Distance < s.CullDistance {
		scale = 3 - 2*s.Distance/s.CullDistance
	}
	if s.Ahead {
		scale *= 1.25
	}
	return scale
}
