//go:build !purego

#include "textflag.h"

// The bit of a Set element that each high nibble selects; none past ASCII.
DATA nibbleBit<>+0(SB)/8, $0x8040201008040201
DATA nibbleBit<>+8(SB)/8, $0
GLOBL nibbleBit<>(SB), RODATA|NOPTR, $16

DATA lowNibble<>+0(SB)/4, $0x0f0f0f0f
GLOBL lowNibble<>(SB), RODATA|NOPTR, $4

// TABLES loads the set at AX, and the constants that HALF needs.
#define TABLES \
	VBROADCASTI128 (AX), Y4; \
	VBROADCASTI128 nibbleBit<>(SB), Y5; \
	VPBROADCASTD   lowNibble<>(SB), Y6; \
	VPXOR          Y7, Y7, Y7

// HALF sets a bit of mask for each of 32 bytes that, XORed with Y3, is outside the set.
#define HALF(bytes, mask) \
	VPXOR     bytes, Y3, Y0; \
	VPSRLW    $4, Y0, Y1; \
	VPAND     Y6, Y1, Y1; \
	VPSHUFB   Y0, Y4, Y0; \
	VPSHUFB   Y1, Y5, Y1; \
	VPAND     Y0, Y1, Y0; \
	VPCMPEQB  Y7, Y0, Y0; \
	VPMOVMSKB Y0, mask

// OUTSIDE leaves in AX the mask of the 64 bytes at SI.
#define OUTSIDE \
	HALF(0(SI), AX); \
	HALF(32(SI), DX); \
	SHLQ $32, DX; \
	ORQ  DX, AX

// func outside(set *Set, s string, flip byte) uint64
//
// A short string is loaded with what follows it, or with what precedes it if
// what follows might lie on an unmapped page.
TEXT ·outside(SB), NOSPLIT, $0-40
	CMPB ·vectors(SB), $0
	JEQ  portable
	MOVQ set+0(FP), AX
	MOVQ s_base+8(FP), SI
	MOVQ s_len+16(FP), BX
	XORL CX, CX            // bytes loaded from before the string
	TESTQ BX, BX
	JEQ  empty
	MOVL $64, DX
	CMPQ BX, DX
	CMOVQHI DX, BX
	MOVL SI, DI
	ANDL $4095, DI
	CMPL DI, $4032
	JHI  pageEnd

load:
	VPBROADCASTB flip+24(FP), Y3
	TABLES
	OUTSIDE
	VZEROUPPER
	SHRXQ CX, AX, AX
	BZHIQ BX, AX, AX
	MOVQ  AX, ret+32(FP)
	RET

pageEnd:
	MOVL $64, CX
	SUBQ BX, CX
	SUBQ CX, SI
	JMP  load

empty:
	MOVQ $0, ret+32(FP)
	RET

portable:
	JMP ·outsideGeneric(SB)

// TAKE stores the index of the lowest bit of AX, plus R8, and clears that bit.
#define TAKE(to) \
	TZCNTQ AX, DX; \
	ADDL   R8, DX; \
	MOVL   DX, to; \
	BLSRQ  AX, AX

// func findAVX2(set *Set, s string, found []uint32) int
//
// Indexes are stored four at a time whether or not there are so many, since a
// branch for each would be mispredicted. Later stores overwrite the excess.
TEXT ·findAVX2(SB), NOSPLIT, $0-56
	MOVQ set+0(FP), AX
	MOVQ s_base+8(FP), SI
	MOVQ s_len+16(FP), BX
	MOVQ found_base+24(FP), DI
	XORL R8, R8                // index of the window
	XORL R9, R9                // indexes found
	VPXOR Y3, Y3, Y3
	TABLES

window:
	CMPQ    R8, BX
	JGE     done
	OUTSIDE
	NOTQ    AX
	LEAQ    (DI)(R9*4), R10
	POPCNTQ AX, CX
	ADDQ    CX, R9

four:
	TAKE(0(R10))
	TAKE(4(R10))
	TAKE(8(R10))
	TAKE(12(R10))
	LEAQ 16(R10), R10
	JNE  four
	ADDQ $64, SI
	ADDQ $64, R8
	JMP  window

done:
	VZEROUPPER
	MOVQ R9, ret+48(FP)
	RET
