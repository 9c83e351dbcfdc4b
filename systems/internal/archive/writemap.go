package archive

import (
	"bytes"
	"reflect"
	"slices"
)

// cursor is the memory for walking one map, whose keys and values must be copied out to be addressable.
type cursor struct {
	iterator  reflect.MapIter
	key, elem reflect.Value
	pairs     []span
}

// span is a range of the encoder's output.
type span struct{ start, end int }

func (w *Encoder) takeCursor(s *Shape) *cursor {
	free := w.cursors[s]
	if len(free) == 0 {
		return &cursor{key: reflect.New(s.key.typ).Elem(), elem: reflect.New(s.elem.typ).Elem()}
	}
	w.cursors[s] = free[:len(free)-1]
	return free[len(free)-1]
}

func (w *Encoder) returnCursor(s *Shape, c *cursor) {
	c.iterator.Reset(reflect.Value{})
	c.key.SetZero()
	c.elem.SetZero()
	c.pairs = c.pairs[:0]
	if w.cursors == nil {
		w.cursors = map[*Shape][]*cursor{}
	}
	w.cursors[s] = append(w.cursors[s], c)
}

// pairs writes a map in the order of its bytes, so that the same value always gives the same ones.
func (w *Encoder) pairs(s *Shape, v reflect.Value, u *Unknown, depth int) {
	if v.IsNil() && u == nil {
		w.out = append(w.out, tagZero)
		return
	}
	start, c := w.open(tagMap), w.takeCursor(s)
	if w.Copies != nil {
		copied := w.Copies.contentOf(s, v)
		for i := 0; i < copied.count && w.err == nil; i++ {
			c.pairs = append(c.pairs, w.pair(s, s.key.Row(copied.keys, i), s.elem.Row(copied.elems, i), u, depth))
		}
	} else {
		c.iterator.Reset(exported(v))
		for w.err == nil && c.iterator.Next() {
			c.key.SetIterKey(&c.iterator)
			c.elem.SetIterValue(&c.iterator)
			c.pairs = append(c.pairs, w.pair(s, c.key, c.elem, u, depth))
		}
	}
	w.sortPairs(start+headSize, c.pairs)
	count := len(c.pairs) + w.extra(u)
	w.returnCursor(s, c)
	w.memory += s.memoryOf(count)
	if u != nil && w.err == nil {
		u.forgetUnseen()
	}
	if v.IsNil() {
		w.closeOrZero(start, count)
	} else {
		w.close(start, count)
	}
}

func (w *Encoder) pair(s *Shape, key, elem reflect.Value, u *Unknown, depth int) span {
	start, unknown := len(w.out), w.entryOf(s, key, u, depth)
	w.value(s.key, key, nil, depth+1)
	w.value(s.elem, elem, unknown, depth+1)
	return span{start, len(w.out)}
}

// sortPairs sorts the pairs that fill the output from an offset on.
func (w *Encoder) sortPairs(offset int, pairs []span) {
	out, end := w.out, len(w.out)
	slices.SortFunc(pairs, func(a, b span) int { return bytes.Compare(out[a.start:a.end], out[b.start:b.end]) })
	for _, pair := range pairs {
		w.out = append(w.out, out[pair.start:pair.end]...)
	}
	w.out = append(w.out[:offset], w.out[end:]...)
}

// entryOf returns the unknown data of the value under a key, and notes that the key is still there.
func (w *Encoder) entryOf(s *Shape, key reflect.Value, u *Unknown, depth int) *Unknown {
	if u == nil || len(u.entries) == 0 {
		return nil
	}
	sum, _ := w.digest(s.key, key, depth+1)
	found := u.entries[sum]
	if found == nil {
		return nil
	}
	found.isSeen = true
	return found.unknown
}

func (u *Unknown) forgetUnseen() {
	for sum, e := range u.entries {
		if !e.isSeen {
			delete(u.entries, sum)
		}
		e.isSeen = false
	}
}
