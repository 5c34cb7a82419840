//go:build !purego

#include "textflag.h"

// SPREAD fills the register x with the byte that fills AX.
#define SPREAD(x) \
	MOVQ   AX, x; \
	PSHUFD $0, x, x

// MARK adds to BX the bits of the 16 bytes at offset that equal one of X0 to X3.
#define MARK(offset) \
	MOVOU    offset(SI), X4; \
	MOVO     X4, X5;         \
	MOVO     X4, X6;         \
	MOVO     X4, X7;         \
	PCMPEQB  X0, X4;         \
	PCMPEQB  X1, X5;         \
	PCMPEQB  X2, X6;         \
	PCMPEQB  X3, X7;         \
	POR      X5, X4;         \
	POR      X7, X6;         \
	POR      X6, X4;         \
	PMOVMSKB X4, AX;         \
	SHLQ     $offset, AX;    \
	ORQ      AX, BX

// func specialMask(block *[64]byte, delimiter byte) uint64
TEXT ·specialMask(SB), NOSPLIT, $0-24
	MOVQ    block+0(FP), SI
	MOVBLZX delimiter+8(FP), AX
	IMULL   $0x01010101, AX
	SPREAD(X0)
	MOVL    $0x22222222, AX // quote
	SPREAD(X1)
	MOVL    $0x0a0a0a0a, AX // LF
	SPREAD(X2)
	MOVL    $0x0d0d0d0d, AX // CR
	SPREAD(X3)
	XORL    BX, BX
	MARK(0)
	MARK(16)
	MARK(32)
	MARK(48)
	MOVQ    BX, ret+16(FP)
	RET
