//go:build !purego

#include "textflag.h"

// DI is the output, SI the first plane, DX the stride and CX the bytes left in
// a plane. BX is three strides.

// ZIP interleaves a and b within each 128-bit lane.
#define ZIP(low, high, a, b, lo, hi) \
	low  b, a, lo; \
	high b, a, hi

// STORE writes the low lanes of a and b at first, and the high ones at second.
#define STORE(a, b, tmp, first, second) \
	VPERM2I128 $0x20, b, a, tmp; \
	VMOVDQU    tmp, first(DI);   \
	VPERM2I128 $0x31, b, a, tmp; \
	VMOVDQU    tmp, second(DI)

#define LOAD4(base, a, b, c, d) \
	VMOVDQU (base), a;       \
	VMOVDQU (base)(DX*1), b; \
	VMOVDQU (base)(DX*2), c; \
	VMOVDQU (base)(BX*1), d

#define LOAD8 \
	LEAQ (SI)(DX*4), AX;       \
	LOAD4(SI, Y0, Y1, Y2, Y3); \
	LOAD4(AX, Y4, Y5, Y6, Y7)

// STORE8 writes Y0 to Y7 interleaved byte by byte.
#define STORE8 \
	ZIP(VPUNPCKLBW, VPUNPCKHBW, Y0, Y1, Y8, Y9);   \
	ZIP(VPUNPCKLBW, VPUNPCKHBW, Y2, Y3, Y10, Y11); \
	ZIP(VPUNPCKLBW, VPUNPCKHBW, Y4, Y5, Y12, Y13); \
	ZIP(VPUNPCKLBW, VPUNPCKHBW, Y6, Y7, Y14, Y15); \
	ZIP(VPUNPCKLWD, VPUNPCKHWD, Y8, Y10, Y0, Y1);  \
	ZIP(VPUNPCKLWD, VPUNPCKHWD, Y9, Y11, Y2, Y3);  \
	ZIP(VPUNPCKLWD, VPUNPCKHWD, Y12, Y14, Y4, Y5); \
	ZIP(VPUNPCKLWD, VPUNPCKHWD, Y13, Y15, Y6, Y7); \
	ZIP(VPUNPCKLDQ, VPUNPCKHDQ, Y0, Y4, Y8, Y9);   \
	ZIP(VPUNPCKLDQ, VPUNPCKHDQ, Y1, Y5, Y10, Y11); \
	ZIP(VPUNPCKLDQ, VPUNPCKHDQ, Y2, Y6, Y12, Y13); \
	ZIP(VPUNPCKLDQ, VPUNPCKHDQ, Y3, Y7, Y14, Y15); \
	STORE(Y8, Y9, Y0, 0, 128);                     \
	STORE(Y10, Y11, Y0, 32, 160);                  \
	STORE(Y12, Y13, Y0, 64, 192);                  \
	STORE(Y14, Y15, Y0, 96, 224)

#define NEXT(written) \
	ADDQ $32, SI;      \
	ADDQ $written, DI; \
	SUBQ $32, CX

// func interleave2AVX2(dst, src *byte, stride, n int)
TEXT ·interleave2AVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ stride+16(FP), DX
	MOVQ n+24(FP), CX

loop:
	VMOVDQU (SI), Y0
	VMOVDQU (SI)(DX*1), Y1
	ZIP(VPUNPCKLBW, VPUNPCKHBW, Y0, Y1, Y2, Y3)
	STORE(Y2, Y3, Y0, 0, 32)
	NEXT(64)
	JNZ loop
	VZEROUPPER
	RET

// func interleave4AVX2(dst, src *byte, stride, n int)
TEXT ·interleave4AVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ stride+16(FP), DX
	MOVQ n+24(FP), CX
	LEAQ (DX)(DX*2), BX

loop:
	LOAD4(SI, Y0, Y1, Y2, Y3)
	ZIP(VPUNPCKLBW, VPUNPCKHBW, Y0, Y1, Y4, Y5)
	ZIP(VPUNPCKLBW, VPUNPCKHBW, Y2, Y3, Y6, Y7)
	ZIP(VPUNPCKLWD, VPUNPCKHWD, Y4, Y6, Y0, Y1)
	ZIP(VPUNPCKLWD, VPUNPCKHWD, Y5, Y7, Y2, Y3)
	STORE(Y0, Y1, Y4, 0, 64)
	STORE(Y2, Y3, Y4, 32, 96)
	NEXT(128)
	JNZ loop
	VZEROUPPER
	RET

// func interleave8AVX2(dst, src *byte, stride, n int)
TEXT ·interleave8AVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ stride+16(FP), DX
	MOVQ n+24(FP), CX
	LEAQ (DX)(DX*2), BX

loop:
	LOAD8
	STORE8
	NEXT(256)
	JNZ loop
	VZEROUPPER
	RET

// MASK fills Y8 with a byte.
#define MASK(bits) \
	MOVL         $bits, AX; \
	VMOVD        AX, X8;    \
	VPBROADCASTB X8, Y8

// SWAP trades the bits of b under the mask for those of a that lie shift higher.
#define SWAP(shift, a, b) \
	VPSRLQ $shift, a, Y9;  \
	VPXOR  b, Y9, Y9;      \
	VPAND  Y8, Y9, Y9;     \
	VPXOR  Y9, b, b;       \
	VPSLLQ $shift, Y9, Y9; \
	VPXOR  Y9, a, a

// Each byte position of the eight rows is an 8 x 8 matrix of bits. Once that
// is mirrored, register k holds every eighth byte of the output from k on.
//
// func transposeBitsAVX2(dst, src *byte, stride, n int)
TEXT ·transposeBitsAVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ stride+16(FP), DX
	MOVQ n+24(FP), CX
	LEAQ (DX)(DX*2), BX

loop:
	LOAD8
	MASK(0x55)
	SWAP(1, Y0, Y1)
	SWAP(1, Y2, Y3)
	SWAP(1, Y4, Y5)
	SWAP(1, Y6, Y7)
	MASK(0x33)
	SWAP(2, Y0, Y2)
	SWAP(2, Y1, Y3)
	SWAP(2, Y4, Y6)
	SWAP(2, Y5, Y7)
	MASK(0x0f)
	SWAP(4, Y0, Y4)
	SWAP(4, Y1, Y5)
	SWAP(4, Y2, Y6)
	SWAP(4, Y3, Y7)
	STORE8
	NEXT(256)
	JNZ loop
	VZEROUPPER
	RET
