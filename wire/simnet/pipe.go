package simnet

import (
	"slices"
	"time"

	"github.com/cellcast/cellcast/wire"
)

// maxInFlight bounds a pipe.
const maxInFlight = 4096

type datagram struct {
	arrival time.Time
	data    []byte
}

// pipe holds one direction of a connection's datagrams in order of arrival, and reuses their buffers.
type pipe struct {
	flying []datagram
	lent   []datagram
	free   [][]byte
}

// put adds a copy of data, unless the pipe is full.
func (p *pipe) put(arrival time.Time, data []byte) {
	if len(p.flying) >= maxInFlight {
		return
	}
	var buffer []byte
	if n := len(p.free); n > 0 {
		buffer, p.free = p.free[n-1], p.free[:n-1]
	} else {
		buffer = make([]byte, 0, wire.MaxDatagram)
	}
	i := len(p.flying)
	for i > 0 && p.flying[i-1].arrival.After(arrival) {
		i--
	}
	p.flying = slices.Insert(p.flying, i, datagram{arrival, append(buffer, data...)})
}

// take removes and returns what has arrived by now. The result is valid until the next take.
func (p *pipe) take(now time.Time) []datagram {
	for _, d := range p.lent {
		p.free = append(p.free, d.data[:0])
	}
	n := 0
	for n < len(p.flying) && !p.flying[n].arrival.After(now) {
		n++
	}
	p.lent = append(p.lent[:0], p.flying[:n]...)
	p.flying = slices.Delete(p.flying, 0, n)
	return p.lent
}

// lastArrival returns when the pipe will be empty, or the zero time if it is.
func (p *pipe) lastArrival() time.Time {
	if len(p.flying) == 0 {
		return time.Time{}
	}
	return p.flying[len(p.flying)-1].arrival
}

func sendable(data []byte) bool { return len(data) > 0 && len(data) <= wire.MaxDatagram }
