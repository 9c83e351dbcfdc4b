package save

import (
	"errors"
	"slices"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/internal/snapshot"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// errUnreadable is all that a client is told.
var errUnreadable = errors.New("the saved character cannot be opened")

// characters keeps those of [Config.Character] between their players' visits. At any moment a character's things are either
// in the world or in its state, so a save has each of them once.
type characters struct {
	server    *server.Server
	snapshots *snapshot.Snapshotter
	config    Config

	// all is a slice, which a save can copy quickly. byName has each one's index in it.
	all    []snapshot.Character
	byName map[string]int
	inPlay map[*server.Player]*visit
	// removeLeave removes the leave hook from the server.
	removeLeave func()
}

// visit is a character that is in play.
type visit struct {
	index int
	// restored is the entities that its login made.
	restored []ecs.Entity
}

func newCharacters(srv *server.Server, snapshots *snapshot.Snapshotter, config Config) *characters {
	c := &characters{server: srv, snapshots: snapshots, config: config, byName: map[string]int{}, inPlay: map[*server.Player]*visit{}}
	if config.Character != nil {
		c.removeLeave = srv.OnLeave(c.leave)
		srv.OnLogin(c.login)
		srv.OnLoginRefused(c.loginRefused)
		srv.BeforeReceive(c.moveLeaveHookLast)
		srv.AfterSend(c.moveLeaveHookLast)
		// What a character owns must outlive the map, or the next save would record its loss.
		srv.OnKeep(func(k rep.Keep) bool { return c.inPlay[srv.OwningPlayer(k.Entity)] != nil })
	}
	return c
}

// moveLeaveHookLast has a character saved with what the game's own leave hooks have done to it.
func (c *characters) moveLeaveHookLast() {
	c.removeLeave()
	c.removeLeave = c.server.OnLeave(c.leave)
}

// replace takes the characters of a loaded world. A saver that restores none still passes them on to its saves.
func (c *characters) replace(all []snapshot.Character) {
	c.all = all
	clear(c.byName)
	for index, character := range all {
		c.byName[character.Name] = index
	}
}

func (c *characters) login(p *server.Player) error {
	name := c.config.Character(p)
	if name == "" {
		return nil
	}
	index, isKnown := c.byName[name]
	if !isKnown {
		index = len(c.all)
		c.byName[name], c.all = index, append(c.all, snapshot.Character{Name: name})
	}
	character, v := &c.all[index], &visit{index: index}
	if !character.Controller.IsZero() {
		// A client that has crashed would otherwise keep its user out until it had timed out.
		if holder := c.server.OwningPlayer(character.Controller); holder != nil && holder.Interrupted() {
			holder.Kick("logged in from elsewhere")
		}
		return ErrInPlay
	}
	if character.State != nil {
		var err error
		v.restored, err = c.snapshots.RestoreCharacter(*character, p)
		if err != nil {
			c.config.Logger.Error("cellcast: a saved character cannot be opened, and is kept", "character", name, "error", err)
			return errUnreadable
		}
	}
	character.Controller, c.inPlay[p] = p.Controller(), v
	return nil
}

// loginRefused saves a character that the login hooks may have traded with. One that has never been saved stays new.
func (c *characters) loginRefused(p *server.Player) {
	v := c.inPlay[p]
	if v != nil && v.restored != nil {
		c.takeOut(p, v, false)
	} else if v != nil {
		c.forget(p, v)
	}
}

func (c *characters) leave(l *server.Leave) {
	if v := c.inPlay[l.Player]; v != nil {
		// A pawn that stayed in a map which is ending would be lost.
		l.KeepPawn = l.KeepPawn && !errors.Is(l.Err, wire.ErrTravel) || c.snapshots.IsPlaced(l.Player.Pawn())
		if !c.takeOut(l.Player, v, l.KeepPawn) {
			l.KeepPawn = c.snapshots.IsPlaced(l.Player.Pawn())
		}
	}
}

// takeOut moves a character from the world to its state. It reports false if the character keeps the state that it had.
func (c *characters) takeOut(p *server.Player, v *visit, keepPawn bool) bool {
	defer c.forget(p, v)
	entities, err := c.snapshots.GatherPlayer(p, keepPawn)
	var state []byte
	var outside snapshot.Outside
	if err == nil {
		defer c.snapshots.Destroy(entities, p.Controller(), p.Pawn())
		state, outside, err = c.snapshots.CaptureCharacter(entities, p, c.config.MaxBytes)
	}
	if err != nil {
		c.config.Logger.Error("cellcast: a character was not saved, and goes back to its last login",
			"character", c.all[v.index].Name, "error", err)
		c.snapshots.DestroyUnlessGiven(v.restored, p)
		return false
	}
	c.all[v.index].State, c.all[v.index].Outside = state, outside
	return true
}

// forget ends a visit. A character that has no state takes no room, so refused logins cannot fill the list.
func (c *characters) forget(p *server.Player, v *visit) {
	delete(c.inPlay, p)
	character := &c.all[v.index]
	character.Controller = ecs.Entity{}
	if character.State == nil && v.index == len(c.all)-1 {
		delete(c.byName, character.Name)
		c.all = slices.Delete(c.all, v.index, v.index+1)
	}
}
