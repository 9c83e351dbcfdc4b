// Package game is what the zone's server, its bots and its browser client share: the components, the calls, and the
// rules that run on both ends. It builds for js/wasm too.
package game

import (
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/examples/internal/audit"
)

// Schema is all that the zone replicates.
var Schema = rep.NewSchema("zone/1",
	rep.Component[Position]("position", rep.Locates("X", "Y")),
	rep.Component[Look]("look"),
	rep.Component[Name]("name"),
	rep.Component[Party]("party"),
	rep.Component[Stealth]("stealth"),
	rep.Component[Latch]("latch"),
	rep.Component[Inventory]("inventory", rep.When(rep.OwnerOnly)),
	rep.Component[Gear]("gear"),
	Steer, Sneak, Use, ChestOpened, Say, Hear,
	audit.Items(),
)

// Aspects is what the closing check compares. Each end needs its own.
func Aspects() []audit.Aspect {
	return []audit.Aspect{
		audit.Public[Position](), audit.Public[Look](), audit.Public[Name](), audit.Public[Party](),
		audit.Public[Stealth](), audit.Public[Latch](), audit.Private[Inventory](), audit.Public[Gear](),
	}
}

// The options that a client logs in with.
const (
	// NameOption is the player's name.
	NameOption = "name"
	// BotOption is set by a bot, which takes part in the closing check.
	BotOption = "bot"
)
