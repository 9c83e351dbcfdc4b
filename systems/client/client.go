package client

import (
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/column"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/codec/rpc"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/internal/hooks"
	"github.com/cellcast/cellcast/systems/client/internal/mirror"
	"github.com/cellcast/cellcast/systems/internal/loop"
	"github.com/cellcast/cellcast/wire"
)

// Client is one world's end of a game. It outlives its connections.
type Client struct {
	*core
	// Each part uses only those before it.
	actors  *actorTable
	conns   *connTable
	players *roster
	calls   *callRunner
	travel  *travel
	session *session

	beforeReceive, afterReceive, beforeSend hooks.List[func()]
}

// core is what every part of a client uses.
type core struct {
	config    Config
	schema    *schema.Schema
	versions  versions
	world     *column.World
	ecsWorld  *ecs.World
	mirror    *mirror.Mirror
	clock     loop.Clock
	panics    hooks.Panics
	lifecycle loop.Lifecycle
	stats     Stats
	// writer holds the one message that is being written.
	writer wire.BitWriter
}

// New makes a client, and starts to connect it to the dialer's server. It registers the schema's components in the
// world, which must be unlocked. It fails if the world has another server or client that is not closed.
func New(world *ecs.World, s *rep.Schema, dialer wire.Dialer, config Config) (*Client, error) {
	if world == nil || s == nil || dialer == nil {
		return nil, errors.New("client: New needs a world, a schema and a dialer")
	}
	if err := config.complete(); err != nil {
		return nil, fmt.Errorf("client: bad config: %w", err)
	}
	bound, err := column.Open(world)
	if err != nil {
		return nil, fmt.Errorf("client: %w", err)
	}
	c := &Client{core: &core{ecsWorld: world, world: bound, schema: (*schema.Schema)(s), config: config}}
	c.versions = newVersions(c.schema)
	c.actors = &actorTable{core: c.core}
	c.conns = &connTable{core: c.core, dialer: dialer}
	c.players = &roster{core: c.core, conns: c.conns}
	c.calls = &callRunner{core: c.core, players: c.players}
	c.travel = newTravel(c.actors)
	c.session = &session{core: c.core, conns: c.conns, players: c.players, calls: c.calls, travel: c.travel}
	c.world.MustBeUnlocked("client.New")
	markers := mirror.Markers{
		Proxy: reflect.TypeFor[rep.Proxy](), Subobject: reflect.TypeFor[rep.Subobject](), Placed: reflect.TypeFor[rep.Placed](),
	}
	c.actors.proxyID, c.actors.subobjectID = c.world.Register(markers.Proxy), c.world.Register(markers.Subobject)
	c.actors.placedID = c.world.Register(markers.Placed)
	c.mirror = mirror.New(c.world, c.binding(), markers, config.MaxStateBytes, c.actors)
	c.mirror.SetPanics(&c.panics)
	c.calls.table = rpc.NewTable[Request](c.schema, c.calls.identify, c.mirror.Resolve, &c.panics)
	c.lifecycle.Init(&c.clock, &c.panics, bound, world, config.Logger, c.shutDown)
	c.players.seats[0] = &Player{client: c, login: config.Login}
	c.conns.dial("")
	bound.Claim()
	return c, nil
}

// Receive takes in what the server has sent, writes the world and runs the hooks. It never blocks.
//
// It returns nil while the client is connecting or connected. Once the connection has ended, the server's entities
// are gone and it returns a [*wire.CloseError], until [Client.Connect]. It panics if the world is locked.
//
// If a hook panics, the client finishes its work and runs the other hooks, and Receive then panics with the same value.
// A game that recovers can go on, or close the client.
func (c *Client) Receive(now time.Time) error {
	if c.lifecycle.IsClosed() {
		return net.ErrClosed
	}
	c.lifecycle.Enter("client.Receive", now)
	defer c.lifecycle.Unwind()
	hooks.TryAll(&c.panics, &c.beforeReceive)
	c.mirror.Tidy()
	c.session.applyRequest()
	if c.conns.current != nil {
		c.session.receive(c.conns.current)
	}
	if c.conns.next != nil {
		c.session.receive(c.conns.next)
	}
	c.conns.leaving = slices.DeleteFunc(c.conns.leaving, c.session.hasLeft)
	c.calls.expireRequests()
	hooks.TryAll(&c.panics, &c.afterReceive)
	c.world.KeepPointers()
	_ = c.lifecycle.Finish()
	return c.conns.err
}

// Send sends the calls made since the last Send, and acknowledges what has come. It never blocks.
// Call it every frame, at any frame rate.
func (c *Client) Send(now time.Time) {
	if c.lifecycle.IsClosed() {
		return
	}
	c.lifecycle.Enter("client.Send", now)
	defer c.lifecycle.Unwind()
	hooks.TryAll(&c.panics, &c.beforeSend)
	c.conns.sendAll()
	_ = c.lifecycle.Finish()
}

// Connect leaves the present server, if any, and logs all the local players in at another, in the next Receive.
// The target is in the dialer's terms; an empty one is the dialer's own server.
func (c *Client) Connect(target string) { c.session.wanted = &request{dial: true, target: target} }

// Disconnect leaves the server, in the next Receive. If the game keeps ticking, the reliable calls that it has
// made are delivered first, unless the server takes none for 15 s. A client that has made any, and is in a handoff,
// leaves when that has ended.
func (c *Client) Disconnect() { c.session.wanted = &request{} }

// Disconnecting reports whether the client has yet to finish leaving a server. To be sure that the last calls arrive
// before a program exits, call [Client.Disconnect], keep ticking while this is true, and then close.
func (c *Client) Disconnecting() bool {
	return !c.lifecycle.IsClosed() && (c.session.wanted != nil || len(c.conns.leaving) > 0)
}

// World returns the client's world.
func (c *Client) World() *ecs.World { return c.ecsWorld }

// Schema returns the client's schema.
func (c *Client) Schema() *rep.Schema { return (*rep.Schema)(c.schema) }

// Now returns the time last passed to Receive or Send.
func (c *Client) Now() time.Time { return c.clock.Now }

// ServerTick returns the newest tick heard of, or zero before the server has welcomed the client.
func (c *Client) ServerTick() wire.Tick {
	if c.conns.current == nil || c.conns.current.phase < loading {
		return 0
	}
	return c.conns.current.link.NewestTick()
}

// TickInterval returns the time between the server's ticks, or zero before it has welcomed the client.
func (c *Client) TickInterval() time.Duration {
	if c.conns.current == nil {
		return 0
	}
	return c.conns.current.tickInterval
}

// BeforeReceive adds a hook that runs at the start of each Receive, before any packet is read.
func (c *Client) BeforeReceive(hook func()) (remove func()) { return c.beforeReceive.Add(hook) }

// AfterReceive adds a hook that runs at the end of each Receive, for a package that works beside the client.
func (c *Client) AfterReceive(hook func()) (remove func()) { return c.afterReceive.Add(hook) }

// BeforeSend adds a hook that runs at the start of each Send.
func (c *Client) BeforeSend(hook func()) (remove func()) { return c.beforeSend.Add(hook) }

// Close sends the calls that the server may still lack, ends the connection, and removes the server's entities. It does not
// wait to hear that they arrived, as [Client.Disconnect] does. Later calls to Receive return [net.ErrClosed].
// Called from a hook, it takes effect when Receive or Send returns.
//
// It works after a panic, and while one unwinds. For that it unlocks the world: a query that was open must not be used again.
func (c *Client) Close() error { return c.lifecycle.Close() }

func (c *Client) shutDown() error {
	c.mirror.Tidy()
	if c.conns.current != nil {
		c.session.hangUp(c.conns.current, wire.ErrLeft, "")
	}
	c.conns.abortLeaving()
	return nil
}

// Try runs a game's callback as the client runs a hook, for a package that works beside it, and reports whether the
// callback returned. Inside Receive or Send a panic is caught, the world is unlocked, and the panic is raised again when
// that call has finished its work. Anywhere else the panic goes straight on.
func (c *Client) Try(callback func()) (returned bool) { return c.lifecycle.Try(callback) }
