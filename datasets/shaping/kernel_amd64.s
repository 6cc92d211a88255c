//go:build !purego

#include "textflag.h"

// AX counts numbers up to CX.
#define ARGUMENTS \
	MOVQ dst+0(FP), DI; \
	MOVQ raw+8(FP), SI; \
	MOVQ dark+16(FP), R8; \
	MOVQ gain+24(FP), R9; \
	MOVQ n+32(FP), CX; \
	XORQ AX, AX

// SINGLES corrects and stores the 16 floats in Y0 and Y1. Subtracting and
// multiplying round one after the other, as they do in NumPy.
#define SINGLES \
	VSUBPS  (R8)(AX*4), Y0, Y0; \
	VSUBPS  32(R8)(AX*4), Y1, Y1; \
	VMULPS  (R9)(AX*4), Y0, Y0; \
	VMULPS  32(R9)(AX*4), Y1, Y1; \
	VMOVUPS Y0, (DI)(AX*4); \
	VMOVUPS Y1, 32(DI)(AX*4); \
	ADDQ    $16, AX; \
	CMPQ    AX, CX

#define INTEGERS \
	VCVTDQ2PS Y0, Y0; \
	VCVTDQ2PS Y1, Y1; \
	SINGLES

TEXT ·correctUint8(SB), NOSPLIT, $0-40
	ARGUMENTS

loop:
	VPMOVZXBD (SI)(AX*1), Y0
	VPMOVZXBD 8(SI)(AX*1), Y1
	INTEGERS
	JLT       loop
	VZEROUPPER
	RET

TEXT ·correctInt16(SB), NOSPLIT, $0-40
	ARGUMENTS

loop:
	VPMOVSXWD (SI)(AX*2), Y0
	VPMOVSXWD 16(SI)(AX*2), Y1
	INTEGERS
	JLT       loop
	VZEROUPPER
	RET

TEXT ·correctUint16(SB), NOSPLIT, $0-40
	ARGUMENTS

loop:
	VPMOVZXWD (SI)(AX*2), Y0
	VPMOVZXWD 16(SI)(AX*2), Y1
	INTEGERS
	JLT       loop
	VZEROUPPER
	RET

TEXT ·correctFloat32(SB), NOSPLIT, $0-40
	ARGUMENTS

loop:
	VMOVUPS (SI)(AX*4), Y0
	VMOVUPS 32(SI)(AX*4), Y1
	SINGLES
	JLT     loop
	VZEROUPPER
	RET

TEXT ·correctFloat64(SB), NOSPLIT, $0-40
	ARGUMENTS

loop:
	VMOVUPD (SI)(AX*8), Y0
	VMOVUPD 32(SI)(AX*8), Y1
	VSUBPD  (R8)(AX*8), Y0, Y0
	VSUBPD  32(R8)(AX*8), Y1, Y1
	VMULPD  (R9)(AX*8), Y0, Y0
	VMULPD  32(R9)(AX*8), Y1, Y1
	VMOVUPD Y0, (DI)(AX*8)
	VMOVUPD Y1, 32(DI)(AX*8)
	ADDQ    $8, AX
	CMPQ    AX, CX
	JLT     loop
	VZEROUPPER
	RET
