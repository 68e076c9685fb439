//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The 16 bytes at keep<>+16-n are n bytes of ones, then zeros.
DATA keep<>+0(SB)/8, $-1
DATA keep<>+8(SB)/8, $-1
DATA keep<>+16(SB)/8, $0
DATA keep<>+24(SB)/8, $0
GLOBL keep<>(SB), RODATA|NOPTR, $32

// func locate(l *layout, keys []string, probes []probe)
//
// A short key is loaded with the bytes after it and masked, which needs no
// branch on its length, unless those bytes might lie on an unmapped page.
TEXT ·locate(SB), NOSPLIT, $16-56
	MOVQ  l+0(FP), R8
	MOVQ  keys_base+8(FP), SI
	MOVQ  keys_len+16(FP), R9
	MOVQ  probes_base+32(FP), DI
	MOVQ  layout_seeds+0(R8), R10
	MOVQ  layout_seeds+8(R8), R11
	MOVQ  $const_spread, R12
	LEAQ  keep<>+16(SB), R13
	TESTQ R9, R9
	JEQ   done

key:
	MOVQ 0(SI), BX
	MOVQ 8(SI), CX
	LEAQ -1(CX), AX
	CMPQ AX, $const_maxInline
	JCC  longOrEmpty
	MOVL BX, AX
	ANDL $4095, AX
	CMPL AX, $4080
	JHI  copy

short:
	MOVQ R13, R14
	SUBQ CX, R14
	MOVQ 0(BX), AX
	MOVQ 8(BX), DX
	ANDQ 0(R14), AX
	ANDQ 8(R14), DX
	INCQ CX
	SHLQ $const_tagShift, CX
	ORQ  CX, DX
	MOVQ AX, probe_lo(DI)
	MOVQ DX, probe_hi(DI)
	XORQ R10, AX
	XORQ R11, DX
	MULQ DX
	XORQ DX, AX

home:
	IMULQ      R12, AX
	MULQ       layout_slots(R8)
	IMULQ      layout_slotSize(R8), DX
	ADDQ       layout_base(R8), DX
	MOVQ       DX, probe_home(DI)
	PREFETCHT0 (DX)
	PREFETCHT0 40(DX)                  // the next slot, which a collision goes on to
	ADDQ       $16, SI
	ADDQ       $probe__size, DI
	DECQ       R9
	JNE        key

done:
	RET

copy:
	XORL AX, AX

copyByte:
	CMPQ AX, CX
	JEQ  copied
	MOVB (BX)(AX*1), DX
	MOVB DX, (SP)(AX*1)
	INCQ AX
	JMP  copyByte

copied:
	MOVQ SP, BX
	JMP  short

longOrEmpty:
	TESTQ CX, CX
	JEQ   copied
	MOVQ  R11, AX
	XORQ  CX, AX
	LEAQ  -16(BX)(CX*1), CX // the last 16 bytes

piece:
	CMPQ    BX, CX
	CMOVQHI CX, BX
	MOVQ    0(BX), DX
	XORQ    R10, DX
	XORQ    8(BX), AX
	MULQ    DX
	XORQ    DX, AX
	CMPQ    BX, CX
	LEAQ    16(BX), BX
	JNE     piece

	MOVQ $const_longTag, DX
	SHLQ $const_tagShift, DX
	ORQ  AX, DX
	MOVQ $0, probe_lo(DI)
	MOVQ DX, probe_hi(DI)
	JMP  home

// func prefetchKeys(arena []byte, entries []entry)
TEXT ·prefetchKeys(SB), NOSPLIT, $0-48
	MOVQ  arena_base+0(FP), BX
	MOVQ  entries_base+24(FP), SI
	MOVQ  entries_len+32(FP), CX
	TESTQ CX, CX
	JEQ   done

next:
	MOVL       entry_offset(SI), AX
	PREFETCHT0 (BX)(AX*1)
	MOVL       entry_keyLen(SI), DX
	LEAQ       (DX)(AX*2), DI
	SHRQ       $1, DI
	PREFETCHT0 (BX)(DI*1)            // the middle
	ADDQ       DX, AX
	PREFETCHT0 (BX)(AX*1)
	ADDQ       $entry__size, SI
	DECQ       CX
	JNE        next

done:
	RET
