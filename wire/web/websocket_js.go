package web

import (
	"context"
	"errors"
	"io"
	"sync"
	"syscall/js"
	"time"
)

// maxBuffered is the most bytes left with a browser, which would buffer without limit.
const maxBuffered = 16 << 10

// browserSocket is a pipe over a browser's WebSocket.
type browserSocket struct {
	socket js.Value
	// messages is closed when the socket is, after those that came before.
	messages chan []byte
	opened   chan struct{}
	listener js.Func
	closed   bool
	closing  sync.Once
}

var socketEvents = [...]string{"open", "message", "close"}

func openWebSocket(ctx context.Context, url string) (pipe, error) {
	s := &browserSocket{messages: make(chan []byte, clientBurst), opened: make(chan struct{})}
	if err := try(func() { s.socket = js.Global().Get("WebSocket").New(url) }); err != nil {
		return nil, errors.New("the browser forbids it") // its own message quotes the URL, which may hold credentials
	}
	s.socket.Set("binaryType", "arraybuffer")
	s.listener = js.FuncOf(s.handle)
	for _, name := range socketEvents {
		s.socket.Call("addEventListener", name, s.listener)
	}
	select {
	case <-s.opened:
		return s, nil
	case <-s.messages:
	case <-ctx.Done():
	}
	s.close()
	return nil, errors.New("it did not open")
}

func (s *browserSocket) handle(_ js.Value, arguments []js.Value) any {
	switch event := arguments[0]; event.Get("type").String() {
	case "open":
		close(s.opened)
	case "close":
		s.close()
	default:
		if data := event.Get("data"); data.Type() == js.TypeObject && len(s.messages) < cap(s.messages) {
			s.messages <- fromJS(nil, js.Global().Get("Uint8Array").New(data))
		}
	}
	return nil
}

func (s *browserSocket) read() ([]byte, error) {
	if packet, open := <-s.messages; open {
		return packet, nil
	}
	return nil, io.EOF
}

func (s *browserSocket) write(packet []byte) error {
	// No event says that the buffer has drained.
	for !s.closed && s.socket.Get("bufferedAmount").Int() > maxBuffered {
		time.Sleep(10 * time.Millisecond)
	}
	if s.closed {
		return io.ErrClosedPipe
	}
	return try(func() { s.socket.Call("send", toJS(packet)) })
}

func (s *browserSocket) close() {
	s.closing.Do(func() {
		for _, name := range socketEvents {
			s.socket.Call("removeEventListener", name, s.listener)
		}
		s.listener.Release()
		s.socket.Call("close")
		s.closed = true
		close(s.messages)
	})
}
