package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/cellcast/cellcast/ecs"
	"github.com/cellcast/cellcast/ecs/rep"
	"github.com/cellcast/cellcast/systems/client"
	"github.com/cellcast/cellcast/systems/replay/internal/file"
	"github.com/cellcast/cellcast/systems/replay/internal/host"
	"github.com/cellcast/cellcast/wire"
)

// The ways in which a file can be bad. Each comes wrapped in an error that says where.
var (
	ErrNotReplay = file.ErrNotReplay
	ErrVersion   = file.ErrVersion
	ErrCutShort  = file.ErrCutShort
	ErrCorrupt   = file.ErrCorrupt
	ErrTooLarge  = file.ErrTooLarge
)

const (
	// MaxSpeed is the fastest that a replay plays.
	MaxSpeed = 64

	defaultMaxBytes = 1 << 30
	// longestFrame is the most that one of the game's frames counts for. A longer one is a sleep or a hidden tab.
	longestFrame = 5 * time.Second
	// A client's clock counts a frame as at most 250 ms, and jumps once it is as far behind again. So that it does not do each
	// in turn, a frame that plays up to longestSliced is cut into slices. After a longer one it always jumps.
	longestSlice, longestSliced = 200 * time.Millisecond, time.Second
	// maxRounds bounds how often one slice runs the client. A seek with a new login takes four rounds.
	maxRounds = 12
	// viewDelay is the time that a paused client is given, in place of a lead, for its view to come to the actors.
	viewDelay = 200 * time.Millisecond
	// scanInterval is how often a live file is looked at, and a read that has failed is tried again.
	scanInterval = 100 * time.Millisecond
)

// PlayConfig says how a file is read. The zero value is for a recording that is over.
type PlayConfig struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	// Live is for a file that may still be growing. Playback starts near its end, and waits there for more.
	Live bool
	// Delay keeps playback, and any seek, at least this far behind the last tick of a growing file. It implies Live.
	Delay time.Duration
	// MaxBytes is the most memory that a file can make the playback take, besides the client's own. Zero means 1 GiB.
	MaxBytes int64
}

// Playback plays a recording to one client, as its [wire.Dialer]. It belongs to the client's goroutine, on which it
// reads the file.
type Playback struct {
	config PlayConfig
	closer io.Closer
	player player

	position time.Duration
	speed    float64
	isPaused bool
	// isCutOff is whether no keyframe has been found after a damaged header, in a file that has no index.
	isCutOff bool
	// lastFrame is the game's time at its last frame, and lastScan when the file was last looked at.
	lastFrame, lastScan time.Time

	// client is the one that Update was last given, and clock the time by which that runs.
	client     *client.Client
	clock      time.Time
	removeHook func()
	tornOff    []ecs.Entity
}

// Open reads the head of a recording of some size. It fails only if there is nothing to play: damage further on is
// reported by [Playback.Err]. A live file needs only its head, and may grow past the size.
func Open(source io.ReaderAt, size int64, config PlayConfig) (*Playback, error) {
	if config.Delay < 0 || config.MaxBytes < 0 {
		return nil, errors.New("replay: bad config: Delay and MaxBytes must not be negative")
	}
	config.Live, config.MaxBytes = config.Live || config.Delay > 0, cmp.Or(config.MaxBytes, defaultMaxBytes)
	// A part and the actors of a seek are held together, with the keyframe and the packets that are made of those.
	reader, err := file.Open(source, size, config.MaxBytes/4)
	if err != nil {
		return nil, fmt.Errorf("replay: %w", err)
	}
	p := &Playback{config: config, speed: 1}
	p.player = player{file: reader, maxBytes: config.MaxBytes / 2, mustSeek: true}
	p.player.host = host.New(host.Config{
		Interval: reader.Head.Interval, Manifest: reader.Head.Manifest, Description: reader.Head.Schema, BeforeReceive: p.beforeReceive,
	})
	p.scan()
	if p.player.readErr != nil {
		return nil, p.Err()
	}
	if len(reader.Keys) == 0 && p.isOver() {
		return nil, cmp.Or(p.Err(), errors.New("replay: the recording ended before its first tick"))
	}
	if !p.isOver() {
		// The file grows a batch at a time, so any nearer to its end playback would stop and start.
		p.position = max(p.Duration()-batchTime-2*scanInterval, 0)
	}
	return p, nil
}

// OpenFile is [Open] for a file, which [Playback.Close] closes.
func OpenFile(name string, config PlayConfig) (*Playback, error) {
	source, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("replay: %w", err)
	}
	info, err := source.Stat()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("replay: %w", err), source.Close())
	}
	p, err := Open(source, info.Size(), config)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", name, err), source.Close())
	}
	p.closer = source
	return p, nil
}

// Close closes the file, if [OpenFile] opened it. Close the client first.
func (p *Playback) Close() error {
	if p.closer == nil {
		return nil
	}
	return p.closer.Close()
}

// scan looks for the parts that no index lists. A live file's last part may be only half written.
func (p *Playback) scan() {
	for {
		err := p.player.file.Scan()
		if err != nil && (!p.config.Live || !errors.Is(err, ErrCutShort)) {
			p.player.report(err)
		}
		if !errors.Is(err, ErrCorrupt) {
			return
		}
		found, err := p.player.file.SkipDamage()
		if err != nil {
			p.player.report(err)
			return
		}
		p.isCutOff = !found
		if p.isCutOff {
			return
		}
	}
}

// isOver reports whether the file has no more to play, as far as can be told.
func (p *Playback) isOver() bool { return !p.config.Live || p.isCutOff || p.player.file.IsFinished }

// Dial implements [wire.Dialer]. It ignores the target, and ends the connection of any earlier client.
func (p *Playback) Dial(target string) wire.Transport { return p.player.host.Dial(target) }

// Update takes the place of the client's Receive and Send, and returns what Receive does, or [Playback.Err] if
// no keyframe can be read. Call it every frame.
//
// It runs the client by the replay's time, which [client.Client.Now] then gives, so that interpolation pauses and changes
// speed with it. It runs the client several times if need be, so that a seek is over within one frame.
func (p *Playback) Update(cl *client.Client, now time.Time) error {
	if cl != p.client {
		p.attach(cl, now)
	}
	elapsed := p.sinceLastFrame(now)
	count := time.Duration(1)
	if played := p.scale(elapsed); played <= longestSliced && !p.player.isBehind() {
		count += played / longestSlice
	}
	for left := count - 1; left >= 0; left-- {
		p.clock = p.clock.Add(p.advance(now, elapsed*(left+1)/count-elapsed*left/count))
		if err := p.run(cl); err != nil {
			return err
		}
	}
	return nil
}

// run brings the client to the present position.
func (p *Playback) run(cl *client.Client) error {
	for round := 1; ; round++ {
		p.player.feed(p.step())
		if p.player.hasFailed() {
			return p.Err()
		}
		if p.player.hasRestarted {
			p.player.hasRestarted = false
			p.removeTornOff()
		}
		err := cl.Receive(p.clock)
		cl.Send(p.clock)
		switch {
		case err != nil || round == maxRounds || p.player.isWaiting():
			return err
		case p.player.isBehind():
			// A link sends nothing while its clock stands still.
			p.clock = p.clock.Add(time.Millisecond)
		case p.player.lacksLead && p.isStill():
			p.player.lacksLead = false
			p.clock = p.clock.Add(viewDelay)
		default:
			return nil
		}
	}
}

func (p *Playback) attach(cl *client.Client, now time.Time) {
	if p.client != nil {
		p.removeHook()
	}
	p.client, p.clock, p.tornOff = cl, now, nil
	p.removeHook = cl.OnDespawn(func(d client.Despawn) {
		if d.Ending != rep.TornOff {
			return
		}
		if len(p.tornOff) == cap(p.tornOff) {
			p.tornOff = slices.DeleteFunc(p.tornOff, func(e ecs.Entity) bool { return !ecs.Alive(cl.World(), e) })
			p.tornOff = slices.Grow(p.tornOff, len(p.tornOff))
		}
		p.tornOff = append(p.tornOff, d.Entity)
	})
}

// removeTornOff keeps the actors that have become the client's own from piling up as a stretch is played again.
func (p *Playback) removeTornOff() {
	for _, e := range p.tornOff {
		if ecs.Alive(p.client.World(), e) {
			p.client.World().RemoveEntity(e)
		}
	}
	p.tornOff = p.tornOff[:0]
}

// beforeReceive plays to a client that the game runs by its own Receive and Send.
func (p *Playback) beforeReceive(now time.Time) {
	if p.client == nil {
		p.advance(now, p.sinceLastFrame(now))
		p.player.feed(p.step())
	}
}

// sinceLastFrame begins one of the game's frames, and returns how long it counts for.
func (p *Playback) sinceLastFrame(now time.Time) time.Duration {
	elapsed := min(max(now.Sub(p.lastFrame), 0), longestFrame)
	if p.lastFrame.IsZero() {
		elapsed = 0
	}
	p.lastFrame = now
	return elapsed
}

// scale returns how much of the replay plays in some of the game's time.
func (p *Playback) scale(elapsed time.Duration) time.Duration {
	if p.isPaused {
		return 0
	}
	return time.Duration(float64(elapsed) * p.speed)
}

// advance moves the position on by some of the game's time, and returns the time that has passed for the client.
func (p *Playback) advance(now time.Time, elapsed time.Duration) time.Duration {
	if now.Sub(p.lastScan).Abs() >= scanInterval {
		p.lastScan, p.player.readErr = now, nil
		if p.config.Live {
			p.scan()
		}
	}
	switch {
	case p.player.isBehind():
		// The replay waits for a client that is loading, or cannot keep up.
		return elapsed
	case p.isStill():
		return 0
	}
	p.player.lacksLead = false
	passed := p.scale(elapsed)
	p.position = min(p.position+passed, p.Duration())
	return passed
}

func (p *Playback) isStill() bool { return p.isPaused || p.speed == 0 }

// step returns the frame that is due, which is negative until the delay has passed since the first.
func (p *Playback) step() int64 {
	if p.limit() < 0 {
		return -1
	}
	return int64(p.Position() / p.player.file.Head.Interval)
}

func (p *Playback) limit() time.Duration {
	limit := time.Duration(p.player.file.LastStep) * p.player.file.Head.Interval
	// Only the index shows that the game is over. Damage does not lift the delay.
	if !p.player.file.IsFinished {
		limit -= p.config.Delay
	}
	return limit
}

// Duration returns the time from the first tick to the last that may be shown. That of a live file grows.
func (p *Playback) Duration() time.Duration { return max(p.limit(), 0) }

// Released returns how many bytes at the start of the file hold no tick within [PlayConfig.Delay] of the last one. Give
// only those to a viewer who must not see the present. It looks at the file anew, and needs no client.
func (p *Playback) Released() int64 {
	p.scan()
	if p.limit() < 0 {
		return p.player.file.First
	}
	return p.player.file.SizeUpTo(uint64(p.limit() / p.player.file.Head.Interval))
}

// Position returns the time since the first tick.
func (p *Playback) Position() time.Duration { return min(p.position, p.Duration()) }

// Seek goes to a position, or to the nearer end, in the next update. The client then has the actors of that tick, and
// keeps the entities of those that it has had throughout. If it needs another map, or its map as that was loaded, it
// logs in again instead, as in a hard travel. The calls that are passed over do not run.
func (p *Playback) Seek(position time.Duration) {
	p.position, p.player.mustSeek = min(max(position, 0), p.Duration()), true
}

// Speed returns how many seconds play in one.
func (p *Playback) Speed() float64 { return p.speed }

// SetSpeed sets that, within 0 and [MaxSpeed]. NaN is ignored.
func (p *Playback) SetSpeed(speed float64) {
	if !math.IsNaN(speed) {
		p.speed = min(max(speed, 0), MaxSpeed)
	}
}

// Paused reports whether the playback is paused.
func (p *Playback) Paused() bool { return p.isPaused }

// SetPaused pauses the playback, or lets it go on. A paused playback can still seek.
func (p *Playback) SetPaused(paused bool) { p.isPaused = paused }

// Ended reports whether the client has been given the last tick. It stays connected, and a seek starts it again.
func (p *Playback) Ended() bool {
	return p.isOver() && p.Position() == p.Duration() && !p.player.isBehind()
}

// Pawn returns the id of the recorded player's pawn, or for a clip of its subject's, or zero. It is for the camera.
// The client simulates that pawn and does not drive it, so [client.Player.Pawn] gives none.
func (p *Playback) Pawn() wire.NetID { return p.player.pawn }

// Err returns the first damage that has been found in the file, or nil. A file that is cut short plays up to its last
// whole part, and playback waits out a corrupt part until the next keyframe. While the source fails to read, playback
// waits and tries again, and Err returns that failure instead.
func (p *Playback) Err() error {
	err := cmp.Or(p.player.readErr, p.player.damage)
	if err == nil {
		return nil
	}
	return fmt.Errorf("replay: %w", err)
}
