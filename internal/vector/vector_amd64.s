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

// func prefetchEach(base unsafe.Pointer, size uintptr, indices *int32, count int)
// It asks for the first and the last line of each element.
TEXT ·prefetchEach(SB), NOSPLIT, $0-32
	MOVQ base+0(FP), AX
	MOVQ size+8(FP), BX
	MOVQ indices+16(FP), SI
	MOVQ count+24(FP), CX

element:
	MOVLQSX    (SI), DX
	IMULQ      BX, DX
	ADDQ       AX, DX
	PREFETCHT0 (DX)
	PREFETCHT0 -1(DX)(BX*1)
	ADDQ       $4, SI
	DECQ       CX
	JNZ        element
	RET

// func gatherBitsAVX2(set *uint64, lastHalfWord uint32, indices *[64]int32) uint64
// It takes eight indices at a time, from the last, and clamps each so that no load leaves the set.
TEXT ·gatherBitsAVX2(SB), NOSPLIT, $0-32
	MOVQ         set+0(FP), SI
	MOVL         lastHalfWord+8(FP), AX
	MOVQ         indices+16(FP), DI
	VMOVD        AX, X6
	VPBROADCASTD X6, Y6
	VPCMPEQD     Y5, Y5, Y5
	VPSRLD       $27, Y5, Y5      // 31 in each lane
	XORQ         AX, AX
	MOVQ         $224, CX

eight:
	VMOVDQU    (DI)(CX*1), Y0
	VPSRLD     $5, Y0, Y1
	VPMINUD    Y6, Y1, Y1
	VPCMPEQD   Y2, Y2, Y2
	VPXOR      Y3, Y3, Y3
	VPGATHERDD Y2, (SI)(Y1*4), Y3
	VPANDN     Y5, Y0, Y0         // 31 less the bit's number, which shifts it to the sign
	VPSLLVD    Y0, Y3, Y3
	VMOVMSKPS  Y3, BX
	SHLQ       $8, AX
	ORQ        BX, AX
	SUBQ       $32, CX
	JGE        eight
	VZEROUPPER
	MOVQ       AX, ret+24(FP)
	RET
