package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/cellcast/cellcast/systems/internal/snapshot"
	"github.com/cellcast/cellcast/systems/server"
)

// Config sets up a [Zone]. Only Name must be set.
type Config struct {
	// World keeps apart games that share a NATS account. Empty means "world". It is spelled as Name is.
	World string
	// Replicas is on how many NATS servers the world is stored, if this call creates it. Zero means 1; use 3 on a
	// cluster.
	Replicas int
	// Domain is the JetStream domain that stores the world. Empty means that of the server which the connection reaches.
	Domain string

	// Name is unique in the world: 1 to 64 ASCII letters, digits, '-' and '_'.
	Name string
	// Replace has this process take the zone over from a running one of the same Name, with its players and actors. [Join]
	// then returns with no lease, and the takeover happens as the server ticks. Its error is wire.ErrSchema or wire.ErrFull
	// if the players could not come, and [ErrBusy] if another process is taking over. With no zone running it does nothing.
	Replace bool
	// PublicAddresses are where clients reach the zone. A [Door] puts them in tokens, as in udp.Config.
	PublicAddresses []string
	// DialTarget is what a client's dialer is given for a handoff to this zone, in up to 1,000 bytes. Empty means
	// "?zone=" and the name, which a udp.Dialer resolves against the URL of [Door.TokenHandler].
	DialTarget string
	// Capacity is the most players, counting those on their way in. Zero means 16,384.
	Capacity int

	// Region is the part of the world that the zone has. With one, its players see the actors of the zones around it, and
	// players and actors are handed over as they cross. It must not overlap that of a running zone. Zero means none.
	Region server.Region
	// Hysteresis is how far past the edge of the region an actor goes before it is handed over, and Margin how much further
	// a player may get meanwhile. Zero means a thirtieth and a tenth of the cull distance of class 0: by default 5 and 15.
	Hysteresis, Margin float64

	// Carry lists the components that do not replicate, yet are saved and moved with their entities. A crossing and a
	// replacement move the others too, but nothing saves those.
	Carry []Carried
	// SaveActors has each checkpoint hold the zone's other actors too, and any entity with a component of Carry, as package
	// save would write them. The next zone of this name loads them in place of its own; see [Zone.OnRestore].
	SaveActors bool
	// RefuseSecondLogin has a player in this zone keep its place when its user logs in again. By default the second
	// login takes over.
	RefuseSecondLogin bool
	// CheckpointInterval is how often the zone saves what has changed in its players, unasked, and so how much play a
	// crash can undo. Zero means 1 s, and less than zero never.
	CheckpointInterval time.Duration

	// Lease is how long the zone plays on after it last reached NATS, from 100 ms to 10 minutes. Other zones take its
	// players after a quarter as long again. Zero means 15 s, which outlasts an election among the NATS servers.
	Lease time.Duration
	// Timeout bounds a handoff up to the moment that the source lets go, and the delivery of a message to a player.
	// Keep it below the Timeout of the server. Zero means 5 s.
	Timeout time.Duration
	// LoginTimeout is how long a login may take, with the reading of its record and the loading of the map, before
	// the record is given back. The server's Timeout does not cut the reading short. Zero means 90 s.
	LoginTimeout time.Duration

	// Logger gets at most one line a second, about trouble with NATS or a record. Nil means [slog.Default].
	Logger *slog.Logger
}

// Carried is a component for [Config.Carry].
type Carried = snapshot.Carried

// Carry has the component T saved and moved under a name, which no component of the schema may have.
// If a field of T is a pointer, an interface, a function or a channel, [Join] panics unless it is tagged `cluster:"-"`.
func Carry[T any](name string) Carried { return snapshot.Carry[T](name) }

// Drop is an entry for [Config.Carry] that discards, from each record that the zone opens, something that the game has
// stopped storing. Without it, a zone keeps all that it does not know, since a newer build may have written it.
//
// The path is a component's name, as in "pet", or that and the stored names of fields, as in "wallet.Gems". It passes
// through arrays, slices and maps, as in "bag.Items.Curse". A path to an array that has become shorter drops the
// elements beyond its end. [Join] panics if the path names anything else that the game still stores.
func Drop(path string) Carried { return snapshot.Drop(path) }

const (
	defaultWorld  = "world"
	maxName       = 64
	maxAddresses  = 32
	maxDialTarget = 1000
	minLease      = 100 * time.Millisecond
	maxLease      = 10 * time.Minute

	defaultCheckpointInterval = time.Second
)

func (c *Config) complete() error {
	c.World = cmp.Or(c.World, defaultWorld)
	c.DialTarget = cmp.Or(c.DialTarget, "?zone="+c.Name)
	c.Capacity = cmp.Or(c.Capacity, 16384)
	c.CheckpointInterval = cmp.Or(c.CheckpointInterval, defaultCheckpointInterval)
	c.Lease = cmp.Or(c.Lease, 15*time.Second)
	c.Timeout = cmp.Or(c.Timeout, 5*time.Second)
	c.LoginTimeout = cmp.Or(c.LoginTimeout, 90*time.Second)
	return errors.Join(
		checkName("Name", c.Name),
		c.checkRegion(),
		checkRange("the number of PublicAddresses", len(c.PublicAddresses), 0, maxAddresses),
		checkRange("the length of DialTarget", len(c.DialTarget), 1, maxDialTarget),
		checkRange("Capacity", c.Capacity, 1, 1<<24),
		checkRange("Lease", c.Lease, minLease, maxLease),
		checkRange("Timeout", c.Timeout, time.Millisecond, time.Hour),
		checkRange("LoginTimeout", c.LoginTimeout, time.Millisecond, time.Hour),
	)
}

func checkRange[T cmp.Ordered](what string, value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("%s is %v; make it from %v to %v", what, value, least, most)
	}
	return nil
}

func checkName(what, name string) error {
	if !isName(name) {
		return fmt.Errorf("%s is %.80q; make it 1 to %d ASCII letters, digits, '-' and '_'", what, name, maxName)
	}
	return nil
}

// isName reports whether a text is safe as one token of a NATS subject and in a URL.
func isName(name string) bool {
	return name != "" && len(name) <= maxName && !strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
	})
}
