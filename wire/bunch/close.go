package bunch

import (
	"math"
	"strings"
	"time"

	"github.com/cellcast/cellcast/wire"
)

const (
	// MaxCloseMessage is the length of the longest message that goes with a close.
	MaxCloseMessage = 1000
	// StragglerWait is how long an end goes on reading after an abrupt close, unless the transport's connection ends first.
	StragglerWait = 250 * time.Millisecond

	// A closing link first delivers its reliable messages, until its peer takes none for drainTime, which outlasts an
	// outage that an open link would. It then has lingerTime to give its reason.
	drainTime, lingerTime = 15 * time.Second, 2 * time.Second
	// leastDrainRate, in bytes a second, bounds the delivery for a peer that reads as slowly as it can.
	leastDrainRate = MinRate / 4
	// finalCopies is how many times a link that cannot wait sends its messages and its reason. With those of the reason,
	// finalPackets makes no more than one send may have.
	finalCopies  = 3
	finalPackets = maxPacketsPerSend - finalCopies
	reasonBits   = 7
	// closeOverhead is the bytes of a close besides its message.
	closeOverhead = 4
)

type closing struct {
	reason  wire.Reason
	message string
	// until is when the present phase ends, and latest when the delivery does at the latest.
	until, latest time.Duration
	// backlog is what was left to deliver at the last send.
	backlog int
	// repeatUntil is when it stops repeating the reason, and heard how many packets had come when it last did so.
	repeatUntil time.Duration
	heard       uint64
	drained     bool
	isPatient   bool
	// isAbrupt is set if the reason follows messages that have not been acknowledged.
	isAbrupt bool
}

// Close starts an orderly close: later sends deliver what is queued on [Messages], unless the peer takes none of it
// for 15 s, and then repeat the reason. With [wire.ErrTimeout] or [wire.ErrOverflow] they skip the delivery. The link reads
// no more messages. Keep ticking until the peer hangs up or [Link.Finished]. A longer message than [MaxCloseMessage] is cut,
// and a second call does nothing. It panics if the reason is zero.
func (l *Link) Close(now time.Duration, reason wire.Reason, message string) {
	if reason == 0 {
		panic("cellcast: a link was closed with no reason; pass one, such as wire.ErrLeft")
	}
	if l.closing != nil {
		return
	}
	message = cutText(message, MaxCloseMessage)
	backlog := l.Backlog(Messages)
	latest := now + drainTime + time.Duration(backlog)*(time.Second/leastDrainRate)
	l.closing = &closing{reason: reason, message: message, until: now + drainTime, latest: latest, backlog: backlog}
	l.StopReading()
	if reason == wire.ErrOverflow || reason == wire.ErrTimeout {
		l.closing.drained, l.closing.until, l.closing.repeatUntil = true, now+lingerTime, now+lingerTime
	}
}

// AwaitHangUp has a link that has just been closed wait as long for its peer to take the reason as it would for a message.
// It is for an owner whose peer may be away, and come back.
func (l *Link) AwaitHangUp() {
	if l.closing != nil {
		l.closing.isPatient = true
	}
}

// GivesReason reports whether a closing link is past its messages, so that its peer may have had the reason.
func (l *Link) GivesReason() bool { return l.closing != nil && l.closing.drained }

// Finished reports whether a closing link has waited long enough for its peer to hang up.
func (l *Link) Finished(now time.Duration) bool {
	return l.closing != nil && l.closing.drained && now >= l.closing.until
}

// CloseMessageRoom returns the length of the longest message that a close can carry over the link's path.
func (l *Link) CloseMessageRoom() int { return min(MaxCloseMessage, l.PacketSize()-closeOverhead) }

// Abort is for an end that will not send again. Whatever its rate, it sends what the peer has not acknowledged of
// [Messages], three times over if 61 packets hold that, and then the reason for closing.
func (l *Link) Abort(reason wire.Reason, conn wire.ConnID, out *Outbox) {
	l.Close(0, reason, "")
	if !l.GivesReason() {
		l.closing.isAbrupt = l.Backlog(Messages) > 0 || l.messages.unreliable.waiting()
		l.sendBacklog(conn, out)
	}
	for range finalCopies {
		l.writeClose(l.PacketSize(), conn, out)
	}
}

// sendBacklog puts what has never been sent before any repeat, which guards only against loss.
func (l *Link) sendBacklog(conn wire.ConnID, out *Outbox) {
	f := &l.sent.flights
	tick, end := wire.Tick(f.at(f.next-1).tick), f.next+finalPackets
	l.budget.credit = math.Inf(1)
	for range finalCopies {
		for f.next < end && !f.full() && (l.messages.isStreamWaiting(Messages) || l.messages.unreliable.waiting()) {
			l.sendData(l.lastSent, tick, conn, out)
		}
		f.loseUnresolved(l.resolve)
	}
}

// sendClose reports whether the link has nothing left to send but its reason.
func (l *Link) sendClose(now time.Duration, conn wire.ConnID, out *Outbox) bool {
	c := l.closing
	if c == nil {
		return false
	}
	if !c.drained && l.Backlog(Messages) < c.backlog {
		c.backlog = l.Backlog(Messages)
		c.until = min(now+drainTime, c.latest)
	}
	if !c.drained && (c.backlog == 0 || now >= c.until) {
		c.drained, c.repeatUntil = true, now+lingerTime
		if c.isPatient {
			c.until = max(c.until, now) + lingerTime
		} else {
			c.until = c.repeatUntil
		}
	}
	if c.drained {
		l.repeatReason(now, conn, out)
	}
	return c.drained
}

// repeatReason sends the reason for lingerTime, and then again only to a peer that is heard from.
func (l *Link) repeatReason(now time.Duration, conn wire.ConnID, out *Outbox) {
	c := l.closing
	if c.isPatient && now >= c.repeatUntil {
		if l.in.packets == c.heard {
			return
		}
		c.repeatUntil = now + lingerTime
	}
	c.heard = l.in.packets
	size := l.PacketSize()
	if c.repeatUntil-now < lingerTime/2 {
		// The peer has not hung up, which may be because its path is narrow.
		size = minPacketSize
	}
	if l.budget.canAfford(0) {
		l.writeClose(size, conn, out)
	}
}

// writeClose cuts the message to fit a packet's size, unless it is the target of a travel.
func (l *Link) writeClose(size int, conn wire.ConnID, out *Outbox) {
	message := l.closing.message
	if l.closing.reason != wire.ErrTravel {
		message = cutText(message, size-closeOverhead)
	}
	w := &out.header
	w.Reset()
	w.WriteBits(packetClose, typeBits)
	w.WriteBits(uint64(l.closing.reason), reasonBits)
	w.WriteBool(l.closing.isAbrupt)
	w.WriteBytes([]byte(message))
	l.finish(out, conn, out.start()[:len(w.Bytes())])
}

func cutText(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "")
}

func readClose(r *wire.BitReader) (closed *wire.CloseError, isAbrupt bool) {
	reason, isAbrupt := wire.Reason(r.ReadBits(reasonBits)), r.ReadBool()
	message := r.ReadBytes(MaxCloseMessage)
	if reason == 0 {
		r.Fail()
	}
	return &wire.CloseError{Reason: reason, Message: string(message), Remote: true}, isAbrupt
}
