package server

import (
	"fmt"
	"slices"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/internal/layout"
	"github.com/cellcast/cellcast/internal/link"
	"github.com/cellcast/cellcast/internal/protocol"
	"github.com/cellcast/cellcast/internal/store"
)

// placement is the actors of the present map, by their keys.
type placement struct {
	// placed has zero for a key whose actor is gone, and unplaced lists those keys.
	placed   map[uint64]store.Index
	unplaced []uint64
	// newlyUnplaced is those that clients have yet to be told of.
	newlyUnplaced []uint64
}

// trackPlaced notes a map's actors as soon as they are placed, so that none can be destroyed unnoticed.
func (s *Server) trackPlaced() {
	for _, e := range s.world.Entities(s.placedID) {
		s.track(e)
	}
}

// place gives a new actor its key, if it is part of the map.
func (s *Server) place(index store.Index) {
	e := s.store.Entity(index)
	mark := layout.At[rep.Placed](s.world.Get(e, s.placedID))
	if mark == nil || *mark == 0 {
		return
	}
	key := uint64(*mark)
	other, known := s.placed[key]
	if other != 0 && other != index && s.actor(s.store.Entity(other)) != nil {
		s.fault(e, func() error { return fmt.Errorf("%w: two actors of the map have one name", rep.ErrBadValue) })
		return
	}
	if known && other == 0 {
		s.unplaced = slices.DeleteFunc(s.unplaced, func(gone uint64) bool { return gone == key })
	}
	if s.placed == nil {
		s.placed = map[uint64]store.Index{}
	}
	s.placed[key] = index
	s.store.SetKey(index, key)
}

func (s *Server) unplace(index store.Index) {
	if key := s.store.Key(index); key != 0 && s.placed[key] == index {
		s.placed[key], s.unplaced, s.newlyUnplaced = 0, append(s.unplaced, key), append(s.newlyUnplaced, key)
	}
}

// announceUnplaced tells every client of the map's actors that have ended, since each has a copy from its own loading.
func (s *Server) announceUnplaced() {
	if len(s.newlyUnplaced) == 0 {
		return
	}
	for _, c := range s.conns {
		if c != nil && c.phase == playing && !c.isLoading {
			s.sendUnplaced(c, s.newlyUnplaced)
		}
	}
	s.newlyUnplaced = s.newlyUnplaced[:0]
}

func (s *Server) sendUnplaced(c *conn, keys []uint64) {
	for _, key := range keys {
		w := protocol.Unplace.Start(&s.writer)
		w.WriteBits(uint64(s.frame.Tick), link.TickBits)
		w.WriteBits(key, 64)
		s.sendMessage(c)
	}
}
