// Package intmap is a hash table from integers to indices. Unlike Go's map it leaves no tombstones, so steady churn
// never allocates, and its order depends only on the calls made.
package intmap

import (
	"math/bits"

	"github.com/cellcast/cellcast/internal/vector"
)

// Map maps keys to values other than zero. The zero Map is empty.
type Map[K ~int32 | ~uint64] struct {
	entries []entry[K]
	count   int32
	shift   uint8
}

type entry[K any] struct {
	key   K
	value int32
}

// Len returns the number of keys.
func (m *Map[K]) Len() int { return int(m.count) }

// Get returns the key's value, or zero.
func (m *Map[K]) Get(key K) int32 {
	if m.count == 0 {
		return 0
	}
	return m.entries[m.find(key)].value
}

// Prefetch asks for the memory that looking a key up will read.
func (m *Map[K]) Prefetch(key K) {
	if m.count > 0 {
		vector.Prefetch(&m.entries[m.home(key)])
	}
}

// Reserve makes room for a number of keys.
func (m *Map[K]) Reserve(count int) {
	for count*4 > len(m.entries)*3 {
		m.grow()
	}
}

// Set stores a value, which must not be zero.
func (m *Map[K]) Set(key K, value int32) {
	m.Reserve(m.Len() + 1)
	found := &m.entries[m.find(key)]
	if found.value == 0 {
		m.count++
	}
	*found = entry[K]{key, value}
}

// Delete removes a key if it is there.
func (m *Map[K]) Delete(key K) {
	if m.Get(key) == 0 {
		return
	}
	// Later entries of the run move up, unless that would put one before its home.
	mask := len(m.entries) - 1
	hole := m.find(key)
	for next := (hole + 1) & mask; m.entries[next].value != 0; next = (next + 1) & mask {
		if (next-m.home(m.entries[next].key))&mask >= (next-hole)&mask {
			m.entries[hole] = m.entries[next]
			hole = next
		}
	}
	m.entries[hole] = entry[K]{}
	m.count--
}

// All yields every key and value. The map must not change meanwhile.
func (m *Map[K]) All(yield func(K, int32) bool) {
	for _, e := range m.entries {
		if e.value != 0 && !yield(e.key, e.value) {
			return
		}
	}
}

func (m *Map[K]) home(key K) int {
	const goldenRatio = 0x9E3779B97F4A7C15
	return int(uint64(key) * goldenRatio >> (m.shift & 63))
}

// find returns the position of the key, or of the free entry where it belongs.
func (m *Map[K]) find(key K) int {
	at := m.home(key)
	for m.entries[at].value != 0 && m.entries[at].key != key {
		at = (at + 1) & (len(m.entries) - 1)
	}
	return at
}

func (m *Map[K]) grow() {
	old := m.entries
	m.entries = make([]entry[K], max(16, 2*len(old)))
	m.shift = uint8(64 - bits.TrailingZeros(uint(len(m.entries))))
	for _, e := range old {
		if e.value != 0 {
			m.entries[m.find(e.key)] = e
		}
	}
}
