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

// func prefetchLine(at Hint)
TEXT ·prefetchLine(SB), NOSPLIT, $0-8
	MOVQ       at+0(FP), AX
	PREFETCHT0 (AX)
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

// func differingRows(live, shadow *byte, size, rows int) uint64
// It takes the rows from the last, and each in pieces of 16 bytes from its end. The first piece may overlap the second.
TEXT ·differingRows(SB), NOSPLIT, $0-40
	MOVQ  live+0(FP), SI
	MOVQ  shadow+8(FP), DI
	MOVQ  size+16(FP), BX
	MOVQ  rows+24(FP), CX
	IMULQ BX, CX
	XORQ  AX, AX

row:
	LEAQ    -16(CX), DX
	SUBQ    BX, CX
	MOVOU   (SI)(CX*1), X0
	MOVOU   (DI)(CX*1), X1
	PCMPEQB X1, X0

piece:
	MOVOU    (SI)(DX*1), X1
	MOVOU    (DI)(DX*1), X2
	PCMPEQB  X2, X1
	PAND     X1, X0
	SUBQ     $16, DX
	CMPQ     DX, CX
	JG       piece
	PMOVMSKB X0, DX
	CMPL     DX, $0xffff  // sets the carry unless every byte was equal
	ADCQ     AX, AX
	TESTQ    CX, CX
	JNZ      row
	MOVQ     AX, ret+32(FP)
	RET
