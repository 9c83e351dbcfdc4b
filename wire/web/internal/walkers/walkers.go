// Package walkers is the small game that the tests play, natively and in a browser.
package walkers

import "github.com/cellcast/cellcast/ecs/rep"

// Position is where a walker is.
type Position struct {
	X, Y float64 `net:"step=0.01"`
}

// Step is a move.
type Step struct {
	DX int8 `net:"min=-1,max=1"`
}

// Parcel is large enough to fill whole datagrams.
type Parcel struct {
	Text string `net:"len=8000"`
}

// The game's calls, and its schema. The server returns each parcel that it is sent.
var (
	Walk   = rep.NewServerRPC[Step]("walk")
	Post   = rep.NewServerRPC[Parcel]("post")
	Return = rep.NewClientRPC[Parcel]("return")
	Schema = rep.NewSchema("walkers/1", rep.Component[Position]("position", rep.Locates("X", "Y")), Walk, Post, Return)
)
