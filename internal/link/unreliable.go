package link

import (
	"encoding/binary"
	"slices"
)

const (
	// maxUnreliableQueue is the most unreliable bytes that wait for one send.
	maxUnreliableQueue = 128 << 10
	// A longer message is split into fragments of this size.
	fragmentSize = 1100
	maxFragments = (MaxMessage + fragmentSize - 1) / fragmentSize

	groupBits, fragmentBits = 8, 6
	// maxAssemblies is how many split messages can be incomplete at once. One more evicts the oldest.
	maxAssemblies = 4
)

// unreliableQueue holds messages, each after its length, until the next send.
type unreliableQueue struct {
	bytes []byte
	// read is where the first unsent message starts, and fragment the next of its fragments to send.
	read, fragment int
	group          uint8
}

const lengthPrefix = 4

func (q *unreliableQueue) push(message []byte) bool {
	if len(q.bytes)+len(message) > maxUnreliableQueue {
		return false
	}
	q.bytes = append(binary.LittleEndian.AppendUint32(q.bytes, uint32(len(message))), message...)
	return true
}

func (q *unreliableQueue) waiting() bool { return q.read < len(q.bytes) }

func (q *unreliableQueue) first() []byte {
	rest := q.bytes[q.read:]
	return rest[lengthPrefix : lengthPrefix+binary.LittleEndian.Uint32(rest)]
}

func (q *unreliableQueue) pop() {
	q.read += lengthPrefix + len(q.first())
	q.fragment = 0
}

// clear empties the queue and returns how many messages it drops.
func (q *unreliableQueue) clear() (dropped uint64) {
	for ; q.waiting(); q.pop() {
		dropped++
	}
	q.bytes, q.read = q.bytes[:0], 0
	return dropped
}

// reassembler joins the fragments of unreliable messages.
type reassembler struct {
	assemblies []assembly
}

type assembly struct {
	// first is the sequence number of the packet with its first fragment. Fragments travel in consecutive packets,
	// so that tells messages apart even when their group numbers have wrapped.
	first   uint64
	group   uint8
	missing uint64
	count   int
	bytes   []byte
}

// add returns the whole message if this fragment completes it.
func (r *reassembler) add(sequence uint64, piece *bunch) []byte {
	first := sequence - uint64(piece.index)
	at := slices.IndexFunc(r.assemblies, func(a assembly) bool {
		return a.first == first && a.group == piece.group && a.count == piece.count
	})
	if at < 0 {
		if len(r.assemblies) == maxAssemblies {
			r.assemblies = slices.Delete(r.assemblies, 0, 1)
		}
		at = len(r.assemblies)
		r.assemblies = append(r.assemblies, assembly{
			first: first, group: piece.group, count: piece.count, missing: 1<<piece.count - 1,
		})
	}
	a := &r.assemblies[at]
	start := piece.index * fragmentSize
	if end := start + len(piece.data); end > len(a.bytes) {
		a.bytes = slices.Grow(a.bytes, end-len(a.bytes))[:end]
	}
	copy(a.bytes[start:], piece.data)
	if a.missing &^= 1 << piece.index; a.missing != 0 {
		return nil
	}
	whole := a.bytes
	r.assemblies = slices.Delete(r.assemblies, at, at+1)
	return whole
}
