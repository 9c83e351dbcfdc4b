package web

import (
	"context"
	"errors"
	"io"
	"sync"
	"syscall/js"
)

// browserSession is a pipe over a browser's WebTransport.
type browserSession struct {
	framer
	session, datagrams, reader, writer js.Value
	datagram                           []byte
	closing                            sync.Once
}

func openWebTransport(ctx context.Context, url string, certificates [][]byte) (pipe, error) {
	constructor := js.Global().Get("WebTransport")
	if constructor.IsUndefined() {
		return nil, errors.New("this browser lacks it, or the page is neither HTTPS nor on localhost")
	}
	options := map[string]any{"congestionControl": "low-latency"}
	if len(certificates) > 0 {
		var hashes []any
		for _, hash := range certificates {
			hashes = append(hashes, map[string]any{"algorithm": "sha-256", "value": toJS(hash)})
		}
		options["serverCertificateHashes"] = hashes
	}
	s := new(browserSession)
	if err := try(func() { s.session = constructor.New(url, options) }); err != nil {
		return nil, err
	}
	// A rejection that nothing handles is logged as an error of the page.
	go func() { _, _ = settle(s.session.Get("closed")) }()
	stop := context.AfterFunc(ctx, s.close)
	if err := s.open(); !stop() || err != nil {
		s.close()
		return nil, errors.Join(ctx.Err(), err)
	}
	return s, nil
}

func (s *browserSession) open() error {
	if _, err := settle(s.session.Get("ready")); err != nil {
		return err
	}
	stream, err := await(s.session, "createBidirectionalStream")
	if err != nil {
		return err
	}
	return try(func() {
		s.stream = &browserStream{reader: stream.Get("readable").Call("getReader"), writer: stream.Get("writable").Call("getWriter")}
		s.datagrams = s.session.Get("datagrams")
		// A browser keeps as few as one datagram unless told otherwise. The settings have had two names.
		for name, count := range map[string]int{
			"incomingHighWaterMark": clientBurst, "incomingMaxBufferedDatagrams": clientBurst,
			"outgoingHighWaterMark": 32, "outgoingMaxBufferedDatagrams": 32,
		} {
			s.datagrams.Set(name, count)
		}
		writable := s.datagrams.Get("writable")
		if writable.IsUndefined() {
			writable = s.datagrams.Call("createWritable")
		}
		s.reader, s.writer = s.datagrams.Get("readable").Call("getReader"), writable.Call("getWriter")
	})
}

func (s *browserSession) readDatagram() (_ []byte, err error) {
	s.datagram, err = readChunk(s.datagram[:0], s.reader)
	return s.datagram, err
}

func (s *browserSession) writeDatagram(data []byte) (fits bool, err error) {
	if limit := s.datagrams.Get("maxDatagramSize"); limit.Type() == js.TypeNumber && len(data) > limit.Int() {
		return false, nil
	}
	_, err = await(s.writer, "write", toJS(data))
	return true, err
}

func (s *browserSession) close() {
	s.closing.Do(func() { _ = try(func() { s.session.Call("close") }) }) // it throws only if closed already
}

// browserStream is a stream of a browser's WebTransport.
type browserStream struct {
	reader, writer js.Value
	chunk, unread  []byte
}

func (s *browserStream) Read(buffer []byte) (n int, err error) {
	if len(s.unread) == 0 {
		s.chunk, err = readChunk(s.chunk[:0], s.reader)
		s.unread = s.chunk
	}
	n = copy(buffer, s.unread)
	s.unread = s.unread[n:]
	return n, err
}

func (s *browserStream) Write(data []byte) (int, error) {
	if _, err := await(s.writer, "write", toJS(data)); err != nil {
		return 0, err
	}
	return len(data), nil
}

// readChunk appends a reader's next chunk to buffer.
func readChunk(buffer []byte, reader js.Value) ([]byte, error) {
	result, err := await(reader, "read")
	if err != nil {
		return buffer, err
	}
	if result.Get("done").Bool() {
		return buffer, io.EOF
	}
	return fromJS(buffer, result.Get("value")), nil
}
