//go:build !cellcast_portable

package udp

func pumpOf(s socket) *pump { return s.(*linuxSocket).pump }
