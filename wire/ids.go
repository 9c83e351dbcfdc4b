package wire

// NetID names an actor or a subobject on a server and on all its clients. Zero names nothing.
// A server never gives the same id to two objects.
type NetID uint64

// Tick counts a server's sends, from 1.
type Tick uint64
