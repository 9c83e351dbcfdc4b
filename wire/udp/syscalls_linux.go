//go:build !cellcast_portable

package udp

import (
	"encoding/binary"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sockaddr is a sockaddr_in or a sockaddr_in6.
//
//	family 2, in host order | port 2 | IPv4 address 4
//	family 2, in host order | port 2 | flow 4 | IPv6 address 16 | scope 4
type sockaddr [unix.SizeofSockaddrInet6]byte

func (s *sockaddr) address() netip.AddrPort {
	port := binary.BigEndian.Uint16(s[2:])
	if binary.NativeEndian.Uint16(s[:]) == unix.AF_INET {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(s[4:])), port)
	}
	return netip.AddrPortFrom(netip.AddrFrom16([16]byte(s[8:])).Unmap(), port)
}

// set writes the address in the socket's family, and returns its size.
func (s *sockaddr) set(a netip.AddrPort, ipv6 bool) uint32 {
	*s = sockaddr{}
	binary.BigEndian.PutUint16(s[2:], a.Port())
	ip := a.Addr().As16()
	if ipv6 {
		binary.NativeEndian.PutUint16(s[:], unix.AF_INET6)
		copy(s[8:], ip[:])
		return unix.SizeofSockaddrInet6
	}
	binary.NativeEndian.PutUint16(s[:], unix.AF_INET)
	copy(s[4:], ip[12:])
	return unix.SizeofSockaddrInet4
}

// messages holds the arguments of recvmmsg or sendmmsg from one call to the next.
type messages struct {
	headers []unix.Mmsghdr
	vectors []unix.Iovec
	names   []sockaddr
}

func newMessages(n int) *messages {
	m := &messages{make([]unix.Mmsghdr, n), make([]unix.Iovec, n), make([]sockaddr, n)}
	for i := range m.headers {
		m.headers[i].Hdr.Iov = &m.vectors[i]
		m.headers[i].Hdr.SetIovlen(1)
	}
	return m
}

func (m *messages) set(i int, data []byte, name *byte, nameSize uint32) {
	m.vectors[i].Base = &data[0]
	m.vectors[i].SetLen(len(data))
	m.headers[i].Hdr.Name, m.headers[i].Hdr.Namelen = name, nameSize
}

// setIncoming is needed only once: the kernel overwrites the name's size, but a socket's names have but one size.
func (m *messages) setIncoming(i int, buffer []byte) {
	m.set(i, buffer, &m.names[i][0], unix.SizeofSockaddrInet6)
}

func (m *messages) setOutgoing(i int, p packet, ipv6 bool) {
	if p.address.IsValid() {
		m.set(i, p.data, &m.names[i][0], m.names[i].set(p.address, ipv6))
	} else {
		m.set(i, p.data, nil, 0)
	}
}

func (m *messages) received(i int) (from netip.AddrPort, size int) {
	return m.names[i].address(), int(m.headers[i].Len)
}

func (m *messages) receive(fd int) (int, unix.Errno) {
	return transfer(unix.SYS_RECVMMSG, fd, m.headers)
}

func (m *messages) send(fd, from, to int) (int, unix.Errno) {
	return transfer(unix.SYS_SENDMMSG, fd, m.headers[from:to])
}

func transfer(call uintptr, fd int, headers []unix.Mmsghdr) (int, unix.Errno) {
	n, _, errno := unix.Syscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&headers[0])), uintptr(len(headers)),
		unix.MSG_DONTWAIT, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

// kernelDrops returns how many packets the kernel has dropped at the socket, or zero if it will not say.
func kernelDrops(fd int) uint64 {
	var info [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(info))
	_, _, _ = unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.SOL_SOCKET, unix.SO_MEMINFO,
		uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&size)), 0)
	return uint64(info[unix.SK_MEMINFO_DROPS])
}
