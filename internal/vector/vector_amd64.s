//go:build !purego

#include "textflag.h"

// func prefetch(start unsafe.Pointer, size uintptr)
TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), AX
	MOVQ size+8(FP), BX
	ADDQ AX, BX
	ANDQ $-64, AX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JB         line
	RET

// func prefetchRows(base unsafe.Pointer, size uintptr, indices *int32, rows uint64)
TEXT ·prefetchRows(SB), NOSPLIT, $0-32
	MOVQ base+0(FP), AX
	MOVQ size+8(FP), BX
	MOVQ indices+16(FP), SI
	MOVQ rows+24(FP), CX

row:
	BSFQ       CX, DX
	MOVLQSX    (SI)(DX*4), DX
	IMULQ      BX, DX
	PREFETCHT0 (AX)(DX*1)
	LEAQ       -1(CX), DX
	ANDQ       DX, CX
	JNZ        row
	RET

// GATHER shifts into AX the bit of the set at SI that the index at offset names.
#define GATHER(offset) \
	MOVL offset(DI)(CX*1), BX \
	MOVL BX, DX               \
	SHRL $6, DX               \
	MOVQ (SI)(DX*8), DX       \
	BTQ  BX, DX               \
	ADCQ AX, AX

// func gatherBits(set *uint64, indices *[64]int32) uint64
// The carry flag does this faster than AVX2's gather.
TEXT ·gatherBits(SB), NOSPLIT, $0-24
	MOVQ set+0(FP), SI
	MOVQ indices+8(FP), DI
	XORQ AX, AX
	MOVQ $224, CX

eight:
	GATHER(28)
	GATHER(24)
	GATHER(20)
	GATHER(16)
	GATHER(12)
	GATHER(8)
	GATHER(4)
	GATHER(0)
	SUBQ $32, CX
	JGE  eight
	MOVQ AX, ret+16(FP)
	RET
