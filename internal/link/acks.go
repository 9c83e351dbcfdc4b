package link

import "github.com/cellcast/cellcast/wire"

const (
	// ackWindow is how far behind the newest packet another can be and still count.
	ackWindow = 256
	// ackRepeats is the number of sends that repeat an acknowledgement.
	ackRepeats = 8
)

// window is a set of the last ackWindow sequence numbers.
type window [ackWindow / 64]uint64

func (w *window) has(sequence uint64) bool { return w[sequence%ackWindow/64]>>(sequence%64)&1 != 0 }
func (w *window) add(sequence uint64)      { w[sequence%ackWindow/64] |= 1 << (sequence % 64) }
func (w *window) remove(sequence uint64)   { w[sequence%ackWindow/64] &^= 1 << (sequence % 64) }

// inbox remembers which packets came. Sequence numbers start at 1.
type inbox struct {
	newest uint64
	// A packet whose state came too late is seen but not accepted, so that the sender repairs it.
	seen, accepted window
	// lastGap is the newest packet that was, at some time, known to be missing.
	lastGap uint64
	// reported holds the low bits of newest at each of the last sends.
	reported [ackRepeats]uint16
	sends    uint8
	owesAck  bool
}

func (in *inbox) isNew(sequence uint64) bool {
	return sequence > in.newest || sequence > 0 && in.newest-sequence < ackWindow && !in.seen.has(sequence)
}

func (in *inbox) record(sequence uint64, accepted bool) {
	if sequence > in.newest+1 {
		in.lastGap = sequence - 1
		for missing := in.newest + 1; missing < sequence && missing <= in.newest+ackWindow; missing++ {
			in.seen.remove(missing)
			in.accepted.remove(missing)
		}
	}
	in.newest = max(in.newest, sequence)
	in.seen.add(sequence)
	in.accepted.add(sequence)
	if !accepted {
		in.accepted.remove(sequence)
		in.lastGap = max(in.lastGap, sequence)
	}
	in.owesAck = true
}

func (in *inbox) writeAcks(w *wire.BitWriter) {
	if in.newest == 0 {
		w.WriteBool(false)
		return
	}
	w.WriteBits(in.newest<<1|1, 1+sequenceBits)
	w.WriteBool(uint16(in.newest) != in.reported[(in.sends-1)%ackRepeats])
	count := min(uint64(uint16(in.newest)-in.reported[in.sends%ackRepeats]), ackWindow-1, in.newest-1)
	w.WriteUint(count)
	all := in.lastGap+count < in.newest
	w.WriteBool(all)
	for back := uint64(1); !all && back <= count; back++ {
		w.WriteBool(in.accepted.has(in.newest - back))
	}
}

func (in *inbox) endSend() {
	in.reported[in.sends%ackRepeats] = uint16(in.newest)
	in.sends++
	in.owesAck = false
}

// acks is the acknowledgements of one packet. A newest of zero means none.
type acks struct {
	newest, count uint64
	all, prompt   bool
	delivered     window
}

func (a *acks) read(r *wire.BitReader, lastSent uint64) {
	if !r.ReadBool() {
		return
	}
	back := uint64(uint16(lastSent - r.ReadBits(sequenceBits)))
	if back >= lastSent {
		r.Fail()
		return
	}
	a.newest, a.prompt = lastSent-back, r.ReadBool()
	a.count = r.ReadUint(min(ackWindow, a.newest) - 1)
	a.all = r.ReadBool()
	for back := uint64(1); !a.all && back <= a.count; back++ {
		if r.ReadBool() {
			a.delivered.add(a.newest - back)
		}
	}
}

func (a *acks) has(sequence uint64) bool {
	return sequence == a.newest ||
		sequence < a.newest && a.newest-sequence <= a.count && (a.all || a.delivered.has(sequence))
}
