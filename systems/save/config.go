package save

import (
	"log/slog"
	"strconv"

	"github.com/cellcast/cellcast/systems/internal/snapshot"
	"github.com/cellcast/cellcast/systems/server"
)

// Config sets up a [Saver]. The zero value saves the world as it would be if every player had left: all the actors but the
// players' controllers and pawns, with the components of the schema.
type Config struct {
	// Carry lists the components that do not replicate, yet are saved. An entity that has one is saved even if it is no actor.
	Carry []Carried
	// Character, if it is set, has each player's character kept in the world's save, so that goods which move between the
	// two always add up. It returns the name to keep it under, or "" for a player who is not to be kept, and runs among the
	// login hooks. See [ByUser].
	//
	// A character is the controller, with all that it owns. It leaves the world with its player, and is back by the time
	// that the join hooks run, with its references to the world.
	// A second login for a character that is in play is refused with [ErrInPlay].
	Character func(*server.Player) string
	// KeepPawn, if it is set, reports whether a player's pawn is saved with the world, unpossessed. It is for a game whose
	// leave hooks set [server.Leave.KeepPawn], and is not asked about a character. It must only read the world.
	KeepPawn func(*server.Player) bool
	// MaxBytes is the most that a save may take, in its file and again as components in memory. Zero means 1 GiB.
	MaxBytes int
	// Logger gets a line for each save that fails or is late, and for each character that cannot be saved or loaded.
	// Nil means [slog.Default].
	Logger *slog.Logger
}

const defaultMaxBytes = 1 << 30

// ByUser is a [Config.Character] that names a character by the user id of the player's token. It does not keep user 0,
// whom no token vouches for.
func ByUser(p *server.Player) string {
	if p.Peer().UserID == 0 {
		return ""
	}
	return strconv.FormatUint(p.Peer().UserID, 10)
}

// Carried is an entry of [Config.Carry]. Package cluster takes the same entries.
type Carried = snapshot.Carried

// Carry has the component T saved under a name, which no component of the schema may have. If a field of T is a pointer, an
// interface, a function or a channel, [New] panics unless it is tagged `cluster:"-"`.
func Carry[T any](name string) Carried { return snapshot.Carry[T](name) }

// Drop discards, from each save that is loaded, a component or a field that the game has stopped storing, as in "pet" or
// "wallet.Gems". Without it, all that this build does not know is kept for the next save, since a newer build may have
// written it. [New] panics if the path names something that the game still stores.
func Drop(path string) Carried { return snapshot.Drop(path) }

// Transient is a component for an entity that is not worth saving, such as a projectile. No save has the entity or its
// subobjects, a load leaves it alone, and it stays behind when its owner's character leaves.
type Transient = snapshot.Transient
