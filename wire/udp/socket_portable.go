//go:build !linux || cellcast_portable

package udp

import (
	"errors"
	"net"
	"os"
	"time"
)

// writePatience is how long a write may wait for room in the system's buffer. Package net cannot write without waiting.
const writePatience = 2 * time.Millisecond

// portableSocket uses only package net. The build tag cellcast_portable selects it on Linux too, to test it.
type portableSocket struct {
	*pump
}

// openSocket takes over conn.
func openSocket(conn *net.UDPConn, options socketOptions) (socket, error) {
	growBuffers(conn, options.buffer)
	return portableSocket{startPump(conn, options.buffer)}, nil
}

func (s portableSocket) newWriter() writer { return s.write }

func (s portableSocket) write(batch []packet) (packets, bytes int) {
	s.extendDeadline()
	for _, p := range batch {
		err := s.writeOne(p)
		// The deadline also passes during a long batch or a pause, when nothing is full.
		for retry := 0; retry < 2 && errors.Is(err, os.ErrDeadlineExceeded); retry++ {
			s.extendDeadline()
			err = s.writeOne(p)
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
		if err == nil {
			packets++
			bytes += len(p.data)
		}
	}
	return packets, bytes
}

func (s portableSocket) extendDeadline() {
	_ = s.conn.SetWriteDeadline(time.Now().Add(writePatience)) // fails only once closed, and then so does the write
}

func (s portableSocket) writeOne(p packet) (err error) {
	if p.address.IsValid() {
		_, err = s.conn.WriteToUDPAddrPort(p.data, p.address)
	} else {
		_, err = s.conn.Write(p.data)
	}
	return err
}
