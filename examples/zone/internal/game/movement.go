package game

import "github.com/cellcast/cellcast/ecs/rep"

// WalkSpeed is in metres a second.
const WalkSpeed = 8

// Input is what a player is doing with the controls.
type Input struct {
	Walking bool
	Heading float64 `net:"angle,bits=8"`
}

// Steer sets a hero's input.
var Steer = rep.NewServerRPC[Input]("steer", rep.Unreliable())
