package mirror

import (
	"github.com/cellcast/cellcast/internal/codec/layout"
	"github.com/cellcast/cellcast/wire"
)

// Seek dates all that the mirror holds just before a tick, for a replay that goes on from there.
func (m *Mirror) Seek(tick wire.Tick) {
	m.seekTick, m.placed.travelTick = tick, 0
	for i := range m.slots {
		m.slots[i].tick, m.slots[i].earlier = 0, 0
	}
	for _, o := range m.byID {
		o.Tick, o.OpenedAt = tick-1, tick-1
	}
	for key := range m.placed.removedAt {
		m.placed.removedAt[key] = tick - 1
	}
}

// isSeeking reports whether the record that is being read is of a seek, and so replaces first values too.
func (m *Mirror) isSeeking() bool {
	return m.seekTick != 0 && m.decoder.Ticks.Now == layout.Epoch(m.seekTick)
}
