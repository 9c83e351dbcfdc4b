package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// attemptTimeout bounds one request. One that was sent to a server as it stopped is never answered.
	attemptTimeout = time.Second
	retryPause     = 25 * time.Millisecond
	maxRetryPause  = 400 * time.Millisecond
	// maxTransfer bounds a state or a message even if NATS would take more, in bytes.
	maxTransfer = 8 << 20
	// envelopeSize is room for the headers of a NATS message and the fields around a state or a message.
	envelopeSize = 1024
	maxRequests  = 256
)

// errSuperseded means that a compare-and-set lost: the key has another writer's value, or has been deleted.
var errSuperseded = errors.New("the record has been taken")

// store is a world's part of NATS: a prefix of subjects, and one stream that keeps the last value of each key.
//
// It is not a key-value bucket, because a bucket is read from any replica, and so often a moment late. Every method
// may block, since nats.go writes to its socket under the connection's lock: none is called in the tick.
type store struct {
	conn   *nats.Conn
	js     jetstream.JetStream
	stream jetstream.Stream
	prefix string
	// limit is the most bytes of a state or a message.
	limit int
	// turns has an element for each request about a record that is under way. Leases do not queue behind them.
	turns chan struct{}

	logger     *slog.Logger
	lastLogged atomic.Int64
}

// stored is a key's value. Its revision is zero if the key has none.
type stored struct {
	data     []byte
	revision uint64
	written  time.Time
}

func openStore(ctx context.Context, conn *nats.Conn, world string, replicas int, logger *slog.Logger) (*store, error) {
	if conn == nil {
		return nil, errors.New("the NATS connection is nil")
	}
	if err := errors.Join(checkName("World", world), checkRange("Replicas", replicas, 0, 5)); err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	s := &store{conn: conn, js: js, prefix: "cellcast." + world + ".", logger: cmp.Or(logger, slog.Default())}
	s.turns = make(chan struct{}, maxRequests)
	config := jetstream.StreamConfig{
		Name: "cellcast-" + world, Subjects: []string{s.subjectOf(">")}, MaxMsgsPerSubject: 1,
		Discard: jetstream.DiscardNew, Storage: jetstream.FileStorage, Replicas: replicas,
	}
	var refusal error
	err = s.retry(ctx, func(ctx context.Context) (err error) {
		if s.stream, err = js.Stream(ctx, config.Name); errors.Is(err, jetstream.ErrStreamNotFound) {
			s.stream, err = js.CreateStream(ctx, config)
		}
		if isLasting(err) {
			refusal, err = err, nil
		}
		return err
	})
	if err = cmp.Or(refusal, err); err != nil {
		return nil, fmt.Errorf("opening the stream %s: %w", config.Name, err)
	}
	config = s.stream.CachedInfo().Config
	if config.MaxAge != 0 || config.Discard != jetstream.DiscardNew || config.DiscardNewPerSubject || config.AllowDirect ||
		config.MaxMsgsPerSubject != 1 || config.Storage != jetstream.FileStorage {
		return nil, fmt.Errorf("the stream %s could drop or misreport records; give it file storage, one message per subject, "+
			"the discard policy new but not per subject, no maximum age and no direct get", config.Name)
	}
	if s.limit = int(min(conn.MaxPayload(), maxTransfer)); config.MaxMsgSize > 0 {
		s.limit = min(s.limit, int(config.MaxMsgSize))
	}
	s.limit -= envelopeSize
	return s, nil
}

// isLasting reports whether an error in opening a stream comes from how NATS is set up, so that waiting will not help.
func isLasting(err error) bool {
	const replicasNotSupported = 10074
	refusal, isRefusal := errors.AsType[*jetstream.APIError](err)
	return errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) ||
		errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) || isRefusal && refusal.ErrorCode == replicasNotSupported
}

func zoneKey(name string) string       { return "zone." + name }
func playerKey(user uint64) string     { return "player." + strconv.FormatUint(user, 10) }
func actorPrefix(target string) string { return "actor." + target + "." }
func actorKey(target string, ticket uint64) string {
	return actorPrefix(target) + strconv.FormatUint(ticket, 10)
}

func (s *store) subjectOf(key string) string { return s.prefix + "store." + key }

// warn logs at most a line a second.
func (s *store) warn(message string, details ...any) {
	if now := time.Now().Unix(); s.lastLogged.Swap(now) != now {
		s.logger.Warn("cellcast: "+message, details...)
	}
}

// retry makes attempts until one succeeds, the context ends or the connection is closed for good.
func (s *store) retry(ctx context.Context, attempt func(context.Context) error) error {
	for wait := retryPause; ctx.Err() == nil; wait = min(2*wait, maxRetryPause) {
		bounded, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := attempt(bounded)
		cancel()
		if err == nil || errors.Is(err, errSuperseded) || errors.Is(err, nats.ErrConnectionClosed) {
			return err
		}
		if !pause(ctx, wait) {
			return fmt.Errorf("%w, after: %w", context.Cause(ctx), err)
		}
		if wait == maxRetryPause {
			s.warn("NATS keeps failing a request", "error", err)
		}
	}
	return context.Cause(ctx)
}

// pause reports whether the time passed before the context ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (s *store) get(ctx context.Context, key string) (value stored, err error) {
	err = s.retry(ctx, func(ctx context.Context) (err error) {
		value, err = s.getOnce(ctx, key)
		return err
	})
	return value, err
}

func (s *store) getOnce(ctx context.Context, key string) (stored, error) {
	message, err := s.stream.GetLastMsgForSubject(ctx, s.subjectOf(key))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return stored{}, nil
	} else if err != nil {
		return stored{}, err
	}
	return stored{message.Data, message.Sequence, message.Time}, nil
}

// swap stores data, which no other write may equal, if the key is still at a revision. It returns the new revision.
//
// A write that is not answered may still be stored, even much later out of a buffer for reconnection. So swap repeats
// it until it knows, and an error other than errSuperseded leaves the outcome open.
func (s *store) swap(ctx context.Context, key string, data []byte, revision uint64) (next uint64, err error) {
	err = s.retry(ctx, func(ctx context.Context) error {
		ack, refusal := s.js.Publish(ctx, s.subjectOf(key), data,
			jetstream.WithExpectLastSequencePerSubject(revision), jetstream.WithRetryAttempts(0))
		if refusal == nil {
			next = ack.Sequence
			return nil
		}
		if !isWrongRevision(refusal) {
			return refusal
		}
		switch found, err := s.getOnce(ctx, key); {
		case err != nil:
			return err
		case bytes.Equal(found.data, data):
			next = found.revision
			return nil
		case found.revision > revision || found.revision == 0 && revision != 0:
			return errSuperseded
		default:
			// A cluster gives the same refusal while another write to the key, perhaps this one, is still in flight.
			return refusal
		}
	})
	return next, err
}

func isWrongRevision(err error) bool {
	refusal, isRefusal := errors.AsType[*jetstream.APIError](err)
	return isRefusal && (refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence ||
		refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant)
}

// takeTurn waits for a turn, and returns what ends it. If the context ends first, the request will fail at once.
func (s *store) takeTurn(ctx context.Context) (end func()) {
	select {
	case s.turns <- struct{}{}:
		return func() { <-s.turns }
	case <-ctx.Done():
		return func() {}
	}
}

// getRecord returns a record and its revision, both zero if there is none.
func (s *store) getRecord(ctx context.Context, key string) (record, uint64, error) {
	defer s.takeTurn(ctx)()
	found, err := s.get(ctx, key)
	if err != nil || found.revision == 0 {
		return record{}, 0, err
	}
	r, err := recordFormat.read(found.data)
	if err != nil {
		return record{}, 0, fmt.Errorf("the record %s: %w", key, err)
	}
	return r, found.revision, nil
}

func (s *store) swapRecord(ctx context.Context, key string, r record, revision uint64) (uint64, error) {
	defer s.takeTurn(ctx)()
	r.Write = random()
	return s.swap(ctx, key, recordFormat.write(r), revision)
}

// discard tries once to delete a value. What it leaves behind is swept up later.
func (s *store) discard(ctx context.Context, revision uint64) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	_ = s.stream.DeleteMsg(ctx, revision)
}

// keys returns, in order, the keys that are one token longer than a prefix.
func (s *store) keys(ctx context.Context, prefix string) (keys []string, err error) {
	err = s.retry(ctx, func(ctx context.Context) error {
		info, err := s.stream.Info(ctx, jetstream.WithSubjectFilter(s.subjectOf(prefix+"*")))
		if err == nil {
			keys = slices.Sorted(maps.Keys(info.State.Subjects))
		}
		return err
	})
	for i := range keys {
		keys[i] = strings.TrimPrefix(keys[i], s.subjectOf(""))
	}
	return keys, err
}

func (s *store) signalSubject(zone, kind string) string {
	return s.prefix + "signal." + zone + "." + kind
}
func (s *store) mailSubject(zone string) string { return s.prefix + "mail." + zone }
func (s *store) broadcastSubject() string       { return s.prefix + "all" }
func (s *store) beatSubject() string            { return s.prefix + "beat" }

// ask sends a request once. If nobody is listening for it, the error is ErrNoZone.
func (s *store) ask(ctx context.Context, subject string, data []byte) (answer, error) {
	reply, err := s.conn.RequestWithContext(ctx, subject, data)
	if errors.Is(err, nats.ErrNoResponders) {
		return answer{}, ErrNoZone
	} else if err != nil {
		return answer{}, err
	}
	return answerFormat.read(reply.Data)
}
