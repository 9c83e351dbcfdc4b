package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/cellcast/cellcast/internal/codec/frame"
	"github.com/cellcast/cellcast/internal/codec/schema"
	"github.com/cellcast/cellcast/systems/replay/internal/file"
	"github.com/cellcast/cellcast/systems/server"
	"github.com/cellcast/cellcast/wire"
)

// ErrSlow means that the output fell so far behind that some ticks were left out of a recording.
var ErrSlow = errors.New("the output is too slow")

const (
	defaultMaxBuffer = 64 << 20
	// A batch holds at most batchTime of ticks, which is what a crash may lose. maxBatches may wait for the output.
	batchTime, maxBatches = time.Second, 4096
	maxNote               = 64 << 10
	// maxCloseWait is how long after a recording stops the server's Close still waits for it. A disk may hang for ever.
	maxCloseWait = 5 * time.Second
)

// Config says what a [Recorder] records. The zero value is the whole world, less what is private.
type Config struct {
	_ [0]func() // Not comparable, so that it can gain a field of any type.

	// Player has it record what that player is sent, with the player's own fields and calls, until the player leaves.
	Player *server.Player
	// Region has it record the actors in a rectangle.
	Region *server.Region
	// Private adds, to a region or the whole world, the actors, subobjects and fields that are hidden, or kept to an
	// owner or a group.
	Private bool
	// Note is up to 64 KiB of the game's own text for the head of the file.
	Note string
	// MaxBuffer is the most bytes that wait for the output. Past it ticks are left out until the output has caught up.
	// Zero means 64 MiB.
	MaxBuffer int
	// Logger is told of each gap, and of a failure to write. Nil means [slog.Default].
	Logger *slog.Logger
}

func (c *Config) complete() error {
	c.MaxBuffer, c.Logger = cmp.Or(c.MaxBuffer, defaultMaxBuffer), cmp.Or(c.Logger, slog.Default())
	switch r := c.Region; {
	case c.Player != nil && (r != nil || c.Private):
		return errors.New("a Player cannot go with a Region or with Private")
	case c.Player != nil && c.Player.Controller().IsZero():
		return errors.New("the Player is not in play")
	case c.MaxBuffer < 0 || len(c.Note) > maxNote:
		return errors.New("MaxBuffer is negative, or the Note is over 64 KiB")
	case r != nil:
		return r.Check()
	default:
		return nil
	}
}

func (c *Config) scope() string {
	scope := "world"
	switch {
	case c.Player != nil:
		scope = "player"
	case c.Region != nil:
		scope = "region"
	}
	if c.Private {
		scope += ", private"
	}
	return scope
}

// Recorder writes a replay. The tick only encodes it: a goroutine of its own compresses and writes.
// Its methods belong to the server's goroutine, unless they say otherwise.
type Recorder struct {
	server      *server.Server
	config      Config
	removeHooks []func()
	// watcher is nil during a gap, and once the recorder has stopped.
	watcher *server.Watcher
	// stoppedAt is zero until it has stopped.
	stoppedAt time.Time
	batch     batch
	// startsAfresh is whether the next frame is the watcher's first.
	startsAfresh bool
	dropped      int

	batches  chan batch
	done     chan struct{}
	buffered atomic.Int64
	written  atomic.Int64
	failure  atomic.Pointer[error]
}

// batch is some frames, one after another.
type batch struct {
	data   []byte
	frames []batched
}

type batched struct {
	tick    wire.Tick
	size    int
	isStart bool
}

// Record starts to record from the next Send. It does not close the output. It fails if the config is wrong, or the
// schema is too large to describe, and panics if the player is another server's.
func Record(srv *server.Server, out io.Writer, config Config) (*Recorder, error) {
	head, err := prepare(srv, &config)
	if err != nil {
		return nil, err
	}
	return start(srv, config, head, out, func() error { return nil }), nil
}

// RecordFile is [Record] to a new file, which only its owner may read. It fails if the file exists.
func RecordFile(srv *server.Server, name string, config Config) (*Recorder, error) {
	head, err := prepare(srv, &config)
	if err != nil {
		return nil, err
	}
	out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, fmt.Errorf("replay: %w", err)
	}
	return start(srv, config, head, out, func() error { return errors.Join(out.Sync(), out.Close()) }), nil
}

func prepare(srv *server.Server, config *Config) (file.Head, error) {
	if err := config.complete(); err != nil {
		return file.Head{}, fmt.Errorf("replay: bad config: %w", err)
	}
	head, err := file.NewHead((*schema.Schema)(srv.Schema()), srv.TickInterval(), config.Private)
	if err != nil {
		return head, fmt.Errorf("replay: %w", err)
	}
	head.Scope, head.Note = config.scope(), config.Note
	return head, nil
}

func start(srv *server.Server, config Config, head file.Head, out io.Writer, closeOut func() error) *Recorder {
	if config.Region != nil {
		config.Region = new(*config.Region)
	}
	r := &Recorder{server: srv, config: config, batches: make(chan batch, maxBatches), done: make(chan struct{})}
	r.watch()
	r.removeHooks = []func(){srv.AfterSend(r.afterSend), srv.OnLeave(r.onLeave), srv.OnClose(r.onClose)}
	go func() {
		defer close(r.done)
		r.fail(r.write(out, head))
		r.fail(closeOut())
	}()
	return r
}

func (r *Recorder) watch() {
	r.startsAfresh = true
	r.watcher = r.server.Watch(server.WatchConfig{Player: r.config.Player, Region: r.config.Region, Private: r.config.Private}, r.take)
}

func (r *Recorder) take(f server.Frame) {
	r.batch.data = append(r.batch.data, f.Data...)
	r.batch.frames = append(r.batch.frames, batched{f.Tick, len(f.Data), r.startsAfresh})
	r.startsAfresh = false
}

func (r *Recorder) onLeave(l *server.Leave) {
	if l.Player == r.config.Player {
		r.Stop()
	}
}

// onClose waits for the output, since the process may end next.
func (r *Recorder) onClose() {
	r.Stop()
	select {
	case <-r.done:
	case <-time.After(time.Until(r.stoppedAt.Add(maxCloseWait))):
		if !r.isDone() {
			r.config.Logger.Warn("cellcast: the server has closed, and a replay is still being written; wait for it with Recorder.Close")
		}
	}
}

func (r *Recorder) isDone() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *Recorder) afterSend() {
	switch {
	case !r.stoppedAt.IsZero() && r.isDone():
		for _, remove := range r.removeHooks {
			remove()
		}
	case !r.stoppedAt.IsZero():
	case r.failure.Load() != nil || r.watcher != nil && r.watcher.IsClosed():
		r.Stop()
	case r.watcher == nil:
		r.dropped++
		if r.buffered.Load() == 0 {
			r.watch()
		}
	case len(r.batch.data) >= file.PartBytes || len(r.batch.frames) >= int(batchTime/r.server.TickInterval()):
		r.handOver()
	}
}

// handOver gives the batch to the writer, or else begins a gap. A batch of any size is taken while none waits.
func (r *Recorder) handOver() {
	full, waiting := r.batch, int(r.buffered.Load())
	r.batch = batch{make([]byte, 0, min(len(full.data)*9/8, 2*file.PartBytes)), make([]batched, 0, len(full.frames))}
	if len(r.batches) < maxBatches && (waiting == 0 || waiting+len(full.data) <= r.config.MaxBuffer) {
		r.buffered.Add(int64(len(full.data)))
		r.batches <- full
		return
	}
	r.dropped += len(full.frames)
	r.watcher.Close()
	r.watcher = nil
	r.config.Logger.Warn("cellcast: a replay's output is too slow, and ticks are left out until it catches up", "waiting", waiting)
}

// write runs on the recorder's own goroutine.
func (r *Recorder) write(out io.Writer, head file.Head) error {
	w, err := file.NewWriter(out, head)
	if err != nil {
		return err
	}
	for b := range r.batches {
		if err := b.writeTo(w); err != nil {
			return err
		}
		r.written.Store(w.Written())
		r.buffered.Add(-int64(len(b.data)))
	}
	err = w.Close()
	r.written.Store(w.Written())
	return err
}

func (b batch) writeTo(w *file.Writer) error {
	for _, place := range b.frames {
		f, err := frame.Split(b.data[:place.size])
		if err != nil {
			return err
		}
		if err := w.Add(place.tick, f, place.isStart); err != nil {
			return err
		}
		b.data = b.data[place.size:]
	}
	return w.Flush()
}

func (r *Recorder) fail(err error) {
	if err != nil && r.failure.CompareAndSwap(nil, &err) {
		r.config.Logger.Error("cellcast: a replay cannot be written, and has stopped", "error", err)
	}
}

// Stop ends the recording after the last Send, and returns at once. [Recorder.Done] says when the file is whole.
// A player's recording stops by itself when the player leaves, and any recording when a write fails or the server
// closes. The server's Close waits up to 5 s for the file to be whole.
func (r *Recorder) Stop() {
	if !r.stoppedAt.IsZero() {
		return
	}
	r.stoppedAt = time.Now()
	if len(r.batch.frames) > 0 {
		r.handOver()
	}
	if r.watcher != nil {
		r.watcher.Close()
	}
	r.watcher, r.batch = nil, batch{}
	close(r.batches)
}

// Done returns a channel that is closed once nothing more will be written. Any goroutine may call it.
func (r *Recorder) Done() <-chan struct{} { return r.done }

// Close stops the recording, waits until it is written, and returns [Recorder.Err]. It may come after the server's Close.
func (r *Recorder) Close() error {
	r.Stop()
	<-r.done
	return r.Err()
}

// Err returns why the recording is not whole: the error of a write, or else [ErrSlow]. It is nil while all is well.
func (r *Recorder) Err() error {
	if failure := r.failure.Load(); failure != nil {
		return fmt.Errorf("replay: writing: %w", *failure)
	}
	if r.dropped > 0 {
		return fmt.Errorf("replay: %w: %d ticks were left out", ErrSlow, r.dropped)
	}
	return nil
}

// Stats is how a recording is going.
type Stats struct {
	// Written is the bytes that the output has taken, and Buffered those that wait for it, before compression.
	Written, Buffered int64
	// DroppedTicks counts the ticks that were left out because the output was too slow.
	DroppedTicks int
}

// Stats returns the gauges and counters.
func (r *Recorder) Stats() Stats { return Stats{r.written.Load(), r.buffered.Load(), r.dropped} }
