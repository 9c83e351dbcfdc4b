//go:build !linux || cellcast_portable

package udp

func pumpOf(s socket) *pump { return s.(portableSocket).pump }
