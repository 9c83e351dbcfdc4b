package archive

import (
	"reflect"

	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/wire"
)

// blockBytes is the least that a cloner allocates at a time.
const blockBytes = 64 << 10

// Cloner makes copies of values that another goroutine can encode while the originals change. It keeps its memory from one
// use to the next. The zero value is ready.
type Cloner struct {
	// words has the copies of flat values. The collector does not look there, and no pointer in them is ever read.
	words blocks
	// typed has the copies of each other shape.
	typed map[*Shape]*blocks

	// A copy still points to the original's maps, and to whatever its custom values point to, so an encoder must not read
	// those. It finds what they held in contents, through byPlace, which is filled when it first asks.
	contents  []content
	byPlace   map[place]int
	encodings []byte
	iterator  reflect.MapIter
	bits      wire.BitWriter
}

// place names a value in a copy. A struct and its first field have one address.
type place struct {
	at    Address
	shape *Shape
}

// content is what a map or a custom value held: count keys and elements, or count bytes of encodings from start.
type content struct {
	place
	keys, elems  Address
	start, count int
}

// blocks is slices of one type, which are given out piece by piece.
type blocks struct {
	all []reflect.Value
	// all[next] is the one in use, of which the first used elements are taken.
	next, used int
}

// IsCopyable reports whether a [Cloner] can copy values of the shape.
func (s *Shape) IsCopyable() bool { return s.isCopyable }

// Reset ends all copies. It frees the memory that they did not need.
func (c *Cloner) Reset() {
	clear(c.contents)
	clear(c.byPlace)
	c.contents, c.encodings = c.contents[:0], c.encodings[:0]
	c.iterator.Reset(reflect.Value{})
	c.words.reset()
	for _, b := range c.typed {
		b.reset()
		for _, block := range b.all {
			block.Clear()
		}
	}
}

func (b *blocks) reset() {
	needed := min(len(b.all), b.next+1)
	clear(b.all[needed:])
	*b = blocks{all: b.all[:needed]}
}

// take returns a block, and where in it count elements are free.
func (b *blocks) take(element reflect.Type, count int) (block reflect.Value, start int) {
	if b.used > 0 && b.all[b.next].Len()-b.used < count {
		b.next++
		b.used = 0
	}
	if b.next == len(b.all) {
		b.all = append(b.all, reflect.Value{})
	}
	if !b.all[b.next].IsValid() || b.all[b.next].Len() < count {
		// The margin lets a column grow a little before its block must be replaced.
		length := max(count+count/8, blockBytes/max(1, int(element.Size())))
		b.all[b.next] = reflect.MakeSlice(reflect.SliceOf(element), length, length)
	}
	b.used += count
	return b.all[b.next], b.used - count
}

// takeWords returns the first of some words.
func (c *Cloner) takeWords(count int) reflect.Value {
	block, start := c.words.take(reflect.TypeFor[uint64](), count)
	return block.Index(start)
}

// takeTyped returns a block of values of a shape, and where in it count of them are free.
func (c *Cloner) takeTyped(s *Shape, count int) (block reflect.Value, start int) {
	if c.typed[s] == nil {
		if c.typed == nil {
			c.typed = map[*Shape]*blocks{}
		}
		c.typed[s] = new(blocks)
	}
	return c.typed[s].take(s.typ, count)
}

// copyEntries lays a map's keys and elements out in rows, which is much quicker than making another map.
func (c *Cloner) copyEntries(s *Shape, at Address) {
	original := at.Value(s.typ)
	copied := content{place: place{at, s}, count: original.Len()}
	if copied.count > 0 {
		keys, firstKey := c.takeTyped(s.key, copied.count)
		elems, firstElem := c.takeTyped(s.elem, copied.count)
		c.iterator.Reset(original)
		for i := 0; i < copied.count && c.iterator.Next(); i++ {
			keys.Index(firstKey + i).SetIterKey(&c.iterator)
			elems.Index(firstElem + i).SetIterValue(&c.iterator)
		}
		copied.keys, copied.elems = addressOf(keys.Index(firstKey)), addressOf(elems.Index(firstElem))
		c.detachAll(s.key, copied.keys, copied.count)
		c.detachAll(s.elem, copied.elems, copied.count)
	}
	c.contents = append(c.contents, copied)
}

// encodeCustom cannot be left to another goroutine, since only the type's own method can read what it points to.
func (c *Cloner) encodeCustom(s *Shape, at Address) {
	encoding := encodeCustom(&c.bits, at.Value(s.typ))
	c.contents = append(c.contents, content{place: place{at, s}, start: len(c.encodings), count: len(encoding)})
	c.encodings = append(c.encodings, encoding...)
}

// encodeCustom returns an addressable value's own encoding, in a writer's memory.
func encodeCustom(bits *wire.BitWriter, v reflect.Value) []byte {
	bits.Reset()
	exported(v).Addr().Interface().(rep.Custom).EncodeNet(bits)
	return bits.Bytes()
}

// contentOf takes a map or a custom value of a copy.
func (c *Cloner) contentOf(s *Shape, v reflect.Value) *content {
	if c.byPlace == nil {
		c.byPlace = make(map[place]int, len(c.contents))
	}
	if len(c.byPlace) == 0 {
		for i := range c.contents {
			c.byPlace[c.contents[i].place] = i
		}
	}
	return &c.contents[c.byPlace[place{addressOf(v), s}]]
}
