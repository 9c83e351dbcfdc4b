package replay

import (
	"cmp"
	"errors"
	"fmt"
	"sort"
	"time"

	"github.com/cellcast/cellcast/internal/codec/frame"
	"github.com/cellcast/cellcast/systems/replay/internal/file"
	"github.com/cellcast/cellcast/systems/replay/internal/host"
	"github.com/cellcast/cellcast/systems/replay/internal/state"
	"github.com/cellcast/cellcast/wire"
)

const (
	// maxBacklog is the bytes after which no more frames are read until the client has taken them.
	maxBacklog = 1 << 20
	// seekLead is how much earlier than its tick a keyframe is dated. A client draws a little in the past, and would
	// otherwise draw nothing after a seek while it is paused.
	seekLead = time.Second
	// A client's clock jumps over a lead of leastLead. In a server's first ticks there is no room for one.
	leastLead = 400 * time.Millisecond
	// maxLeadTicks keeps a lead within what a packet's tick can bridge, however short the ticks are.
	maxLeadTicks = 1 << 16
)

// player gives a file's frames to a host, up to the step that it is asked for. It knows no clock.
type player struct {
	file     *file.Reader
	host     *host.Host
	maxBytes int64

	cursor file.Cursor
	// hasCursor is false after damage with no keyframe beyond it.
	hasCursor bool
	mustSeek  bool
	// isEarly is whether a live file has nothing to show yet, and hasStarted whether the last seek has started the host.
	isEarly, hasStarted bool
	// hasMore is whether the last feed left frames that were due, and hasRestarted is set by each start of the host.
	hasMore, hasRestarted bool
	// lacksLead is set by a start that could not be dated early enough.
	lacksLead bool
	pawn      wire.NetID
	damage    error
	// readErr is set while the source fails. Nothing is read until it is cleared, and then the same read is tried again.
	readErr error
	// shown follows what the host has been given, so that a seek need send only what differs. It may be nil.
	shown           *state.State
	closes, scratch frame.Writer
}

func (p *player) report(err error) {
	if errors.Is(err, file.ErrRead) {
		p.readErr = err
	} else {
		p.damage = cmp.Or(p.damage, err)
	}
}

// isWaiting reports whether running the client again would bring it nothing.
func (p *player) isWaiting() bool {
	return p.isEarly || p.host.IsLoading() || p.readErr != nil && p.host.Backlog() == 0
}

// isBehind reports whether the client has yet to be given something that is due.
func (p *player) isBehind() bool {
	return p.hasMore || p.mustSeek || p.readErr != nil || p.host.Backlog() > 0
}

// hasFailed reports whether damage has left nothing to show.
func (p *player) hasFailed() bool {
	return p.damage != nil && p.host.NeedsStart() && !p.hasCursor && !p.mustSeek
}

// feed queues the frames up to a step.
func (p *player) feed(step int64) {
	p.isEarly = step < 0 || len(p.file.Keys) == 0
	if p.isEarly || p.readErr != nil {
		return
	}
	if p.mustSeek || p.hasStarted && p.host.NeedsStart() {
		p.mustSeek, p.hasStarted = false, false
		p.seek(uint64(step))
	}
	if !p.hasCursor {
		// A live file may have gained a keyframe.
		p.findNextKeyframe()
	}
	p.hasMore = false
	for p.hasCursor && p.readErr == nil {
		f, err := p.cursor.Peek()
		switch {
		case err != nil:
			p.skipDamage(err)
		case f == nil || f.Step > uint64(step):
			return
		case p.host.Backlog() > maxBacklog || f.IsStart && p.host.Backlog() > 0:
			// A start would drop what the client has yet to be given.
			p.hasMore = true
			return
		case f.IsStart:
			p.catchUp(f.Step)
		default:
			p.push(f)
		}
	}
}

func (p *player) push(f *file.Frame) {
	err := p.host.Push(f.Tick, f.Frame)
	if err != nil || p.shown != nil && p.shown.Follow(f.Frame) != nil {
		p.shown = nil
	}
	if err != nil {
		p.skipDamage(blame(p.cursor.Offset, err))
		return
	}
	p.notePawn(f.Frame)
	p.cursor.Skip()
}

// notePawn takes a frame whose events are known to be sound.
func (p *player) notePawn(f frame.Frame) {
	_ = f.EachEvent(func(e frame.Event) error {
		if e.Kind == frame.Pawn {
			p.pawn = wire.NetID(e.Subject)
		}
		return nil
	})
}

// seek starts the host at a step, or before damage at the last frame that can be read.
func (p *player) seek(step uint64) {
	for key := p.file.KeyFor(step); key >= 0; key-- {
		p.cursor, p.hasCursor = p.file.From(p.file.Keys[key]), true
		if p.catchUp(step) {
			return
		}
		if p.readErr != nil {
			p.mustSeek = true
			return
		}
	}
}

// catchUp starts the host from the keyframe at the cursor and the frames after it, up to a step. It reports whether it
// could. The client sees none of those frames but the last, so no hook runs for what has been passed over.
func (p *player) catchUp(step uint64) (started bool) {
	keyframe, room := p.cursor, p.maxBytes
	if p.shown != nil {
		room -= p.shown.Bytes()
	}
	s := state.New(p.file.Head.Rebuilt, room)
	var last *file.Frame
	for last == nil || last.Step < step {
		f, err := p.cursor.Peek()
		if last != nil && !errors.Is(err, file.ErrRead) && (err != nil || f == nil || f.IsStart || f.Step > step) {
			break
		}
		if f == nil {
			p.skipDamage(cmp.Or(err, blame(p.cursor.Offset, frame.ErrMalformed)))
			return false
		}
		if f.IsStart {
			err = s.StartLazily(f.Frame)
		} else {
			err = s.Next(f.Frame, false)
		}
		if errors.Is(err, state.ErrTooLarge) && p.shown != nil {
			p.cursor, p.shown = keyframe, nil
			return p.catchUp(step)
		}
		if err != nil {
			p.skipDamage(blame(p.cursor.Offset, err))
			return false
		}
		last = f
		p.cursor.Skip()
	}
	err := p.start(s, last, last.Step == step)
	if err != nil {
		p.skipDamage(blame(p.cursor.Offset, err))
	}
	return err == nil
}

func (p *player) start(s *state.State, last *file.Frame, withCalls bool) error {
	lead := min(wire.Tick(seekLead/p.file.Head.Interval)+1, last.Tick-1, maxLeadTicks)
	if err := p.show(s, last.Tick-lead); err != nil {
		return err
	}
	p.shown, p.hasStarted, p.hasRestarted = s, true, true
	p.lacksLead = time.Duration(lead)*p.file.Head.Interval < leastLead
	p.notePawn(p.scratch.Frame)
	p.scratch.Reset()
	if withCalls {
		if err := last.CopyCalls(&p.scratch); err != nil {
			return err
		}
	}
	return p.host.Push(last.Tick, p.scratch.Frame)
}

// show brings the client to a state, in place if it can. It leaves in scratch the frame that has the state's pawn.
func (p *player) show(s *state.State, tick wire.Tick) error {
	shown := p.shown
	p.shown = nil
	if shown != nil && p.host.CanSeek() && s.WriteDifference(shown, &p.closes, &p.scratch) {
		return p.host.Seek(tick, p.closes.Frame, p.scratch.Frame)
	}
	if err := s.WriteKeyframe(&p.scratch); err != nil {
		return err
	}
	return p.host.Start(tick, p.scratch.Frame)
}

// blame describes a fault in the frames of the part at an offset.
func blame(offset int64, err error) error {
	kind := ErrCorrupt
	if errors.Is(err, state.ErrTooLarge) {
		kind = ErrTooLarge
	}
	return fmt.Errorf("%w: in the part at byte %d, %w", kind, offset, err)
}

// skipDamage moves the cursor past damage. After a failed read it stays where it is.
func (p *player) skipDamage(err error) {
	p.report(err)
	if p.readErr != nil {
		p.hasMore = true
	} else {
		p.findNextKeyframe()
	}
}

func (p *player) findNextKeyframe() {
	keys := p.file.Keys
	next := sort.Search(len(keys), func(i int) bool { return keys[i].Offset > p.cursor.Offset })
	p.hasCursor = next < len(keys)
	if p.hasCursor {
		p.cursor = p.file.From(keys[next])
	}
}
