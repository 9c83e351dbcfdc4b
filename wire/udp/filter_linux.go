//go:build !cellcast_portable

package udp

import (
	"encoding/binary"
	"math"
	"net/netip"

	"golang.org/x/sys/unix"
)

// Offsets in a classic BPF filter on a UDP socket. Zero is the start of the UDP header.
const (
	sourcePortOffset = 0
	ipHeaderOffset   = 1<<32 - 0x100000 // SKF_NET_OFF
	ipv4SourceOffset = ipHeaderOffset + 12
	ipv6SourceOffset = ipHeaderOffset + 8
)

// muteFilter returns a socket filter that drops the packets of these addresses and accepts all others.
func muteFilter(addresses []netip.AddrPort) []unix.SockFilter {
	var program []unix.SockFilter
	for _, a := range addresses {
		program = append(program, dropFrom(a)...)
	}
	return append(program, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: math.MaxUint32})
}

// dropFrom returns instructions that drop the address's packets. Any other packet jumps past their end.
func dropFrom(a netip.AddrPort) []unix.SockFilter {
	const jumpIfEqual = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	version, sourceOffset := uint32(6), uint32(ipv6SourceOffset)
	if a.Addr().Is4() {
		version, sourceOffset = 4, ipv4SourceOffset
	}
	block := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_H | unix.BPF_ABS, K: sourcePortOffset},
		{Code: jumpIfEqual, K: uint32(a.Port())},
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: ipHeaderOffset},
		{Code: unix.BPF_ALU | unix.BPF_RSH | unix.BPF_K, K: 4},
		{Code: jumpIfEqual, K: version},
	}
	ip := a.Addr().AsSlice()
	for i := 0; i < len(ip); i += 4 {
		block = append(block,
			unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: sourceOffset + uint32(i)},
			unix.SockFilter{Code: jumpIfEqual, K: binary.BigEndian.Uint32(ip[i:])})
	}
	block = append(block, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: 0})
	for i := range block {
		if block[i].Code == jumpIfEqual {
			block[i].Jf = uint8(len(block) - 1 - i)
		}
	}
	return block
}
