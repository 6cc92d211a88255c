//go:build !purego

#include "textflag.h"

// One turn of a loop loads 2n rows of 16 bytes into n registers: the first n
// rows into the low halves, and the others into the high ones. Interleaving
// register i with register i + n/2, log2(n) times over, transposes each half.

// BEGIN leaves in R10 the bytes from a low row to its high one.
#define BEGIN(N) \
	MOVQ   dst+0(FP), DI        \
	MOVQ   src+8(FP), SI        \
	MOVQ   dstStride+16(FP), R8 \
	MOVQ   srcStride+24(FP), R9 \
	MOVQ   rows+32(FP), CX      \
	IMUL3Q $N, R9, R10          \
loop:                           \
	MOVQ   DI, BX

#define NEXT(ROWS, OUT) \
	ADDQ R10, SI   \
	ADDQ $OUT, DI  \
	SUBQ $ROWS, CX \
	JG   loop      \
	VZEROUPPER     \
	RET

#define LOAD(X, Y) \
	VMOVDQU     (SI), X               \
	VINSERTI128 $1, (SI)(R10*1), Y, Y \
	ADDQ        R9, SI

#define LOAD4 LOAD(X0, Y0); LOAD(X1, Y1); LOAD(X2, Y2); LOAD(X3, Y3)
#define LOAD8 LOAD4; LOAD(X4, Y4); LOAD(X5, Y5); LOAD(X6, Y6); LOAD(X7, Y7)

#define STORE(Y) \
	VMOVDQU Y, (BX) \
	ADDQ    R8, BX

// STORE_TWO stores a register that holds two rows of 16 bytes, half of each in each half.
#define STORE_TWO(X, Y) \
	VPERMQ       $0xd8, Y, Y       \
	VMOVDQU      X, (BX)           \
	VEXTRACTI128 $1, Y, (BX)(R8*1) \
	LEAQ         (BX)(R8*2), BX

#define MIX(LOW, HIGH, A, B, C, D) \
	LOW  B, A, C \
	HIGH B, A, D

// MIX8 interleaves Y0 to Y7 three times, and leaves them in Y8 to Y15.
#define MIX8(L, H) \
	MIX(L, H, Y0, Y4, Y8, Y9); MIX(L, H, Y1, Y5, Y10, Y11); MIX(L, H, Y2, Y6, Y12, Y13); MIX(L, H, Y3, Y7, Y14, Y15) \
	MIX(L, H, Y8, Y12, Y0, Y1); MIX(L, H, Y9, Y13, Y2, Y3); MIX(L, H, Y10, Y14, Y4, Y5); MIX(L, H, Y11, Y15, Y6, Y7) \
	MIX(L, H, Y0, Y4, Y8, Y9); MIX(L, H, Y1, Y5, Y10, Y11); MIX(L, H, Y2, Y6, Y12, Y13); MIX(L, H, Y3, Y7, Y14, Y15)

TEXT ·transpose1(SB), NOSPLIT, $0-40
	BEGIN(8)
	LOAD8
	MIX8(VPUNPCKLBW, VPUNPCKHBW)
	STORE_TWO(X8, Y8); STORE_TWO(X9, Y9); STORE_TWO(X10, Y10); STORE_TWO(X11, Y11)
	STORE_TWO(X12, Y12); STORE_TWO(X13, Y13); STORE_TWO(X14, Y14); STORE_TWO(X15, Y15)
	NEXT(16, 16)

TEXT ·transpose2(SB), NOSPLIT, $0-40
	BEGIN(8)
	LOAD8
	MIX8(VPUNPCKLWD, VPUNPCKHWD)
	STORE(Y8); STORE(Y9); STORE(Y10); STORE(Y11); STORE(Y12); STORE(Y13); STORE(Y14); STORE(Y15)
	NEXT(16, 32)

TEXT ·transpose4(SB), NOSPLIT, $0-40
	BEGIN(4)
	LOAD4
	MIX(VPUNPCKLDQ, VPUNPCKHDQ, Y0, Y2, Y4, Y5); MIX(VPUNPCKLDQ, VPUNPCKHDQ, Y1, Y3, Y6, Y7)
	MIX(VPUNPCKLDQ, VPUNPCKHDQ, Y4, Y6, Y0, Y1); MIX(VPUNPCKLDQ, VPUNPCKHDQ, Y5, Y7, Y2, Y3)
	STORE(Y0); STORE(Y1); STORE(Y2); STORE(Y3)
	NEXT(8, 32)

TEXT ·transpose8(SB), NOSPLIT, $0-40
	BEGIN(2)
	LOAD(X0, Y0); LOAD(X1, Y1)
	MIX(VPUNPCKLQDQ, VPUNPCKHQDQ, Y0, Y1, Y2, Y3)
	STORE(Y2); STORE(Y3)
	NEXT(4, 32)
