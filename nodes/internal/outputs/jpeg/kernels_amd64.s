//go:build !purego

#include "textflag.h"

// These shuffle 4 pixels into pairs of words: R and G, and then B and zero.
DATA spread<>+0(SB)/8, $0x8004800380018000
DATA spread<>+8(SB)/8, $0x800a800980078006
DATA spread<>+16(SB)/8, $0x8080800580808002
DATA spread<>+24(SB)/8, $0x8080800b80808008

// These round luminance, from which they also take 128, and the sum of four colours.
DATA spread<>+32(SB)/4, $0xffc04000
DATA spread<>+36(SB)/4, $0x0000ffff
GLOBL spread<>(SB), RODATA|NOPTR, $40

#define WEIGH(RG, B, WRG, WB, OUT) \
	VPMADDWD WRG, RG, OUT \
	VPMADDWD WB, B, Y5    \
	VPADDD   Y5, OUT, OUT

// LUMA spreads 8 pixels at SRC into RG and B, and stores their luminance at DST.
#define LUMA(SRC, DST, RG, B) \
	VMOVDQU     (SRC), X4           \
	VINSERTI128 $1, 12(SRC), Y4, Y4 \
	VPSHUFB     Y6, Y4, RG          \
	VPSHUFB     Y7, Y4, B           \
	WEIGH(RG, B, Y10, Y11, Y4)      \
	VPADDD      Y8, Y4, Y4          \
	VPSRAD      $15, Y4, Y4         \
	VMOVDQU     Y4, (DST)           \
	ADDQ        $24, SRC            \
	ADDQ        $32, DST

// func vectorConvert(upperLuma, lowerLuma, blue, red *int32, upper, lower *byte, groups int)
TEXT ·vectorConvert(SB), NOSPLIT, $0-56
	MOVQ           upperLuma+0(FP), R8
	MOVQ           lowerLuma+8(FP), R9
	MOVQ           blue+16(FP), R10
	MOVQ           red+24(FP), R11
	MOVQ           upper+32(FP), SI
	MOVQ           lower+40(FP), DI
	MOVQ           groups+48(FP), CX
	VBROADCASTI128 spread<>+0(SB), Y6
	VBROADCASTI128 spread<>+16(SB), Y7
	VPBROADCASTD   spread<>+32(SB), Y8
	VPBROADCASTD   spread<>+36(SB), Y9
	LEAQ           ·weights(SB), AX
	VPBROADCASTD   0(AX), Y10
	VPBROADCASTD   4(AX), Y11
	VPBROADCASTD   8(AX), Y12
	VPBROADCASTD   12(AX), Y13
	VPBROADCASTD   16(AX), Y14
	VPBROADCASTD   20(AX), Y15

group:
	LUMA(SI, R8, Y0, Y1)
	LUMA(DI, R9, Y2, Y3)
	VPADDW       Y2, Y0, Y0
	VPADDW       Y3, Y1, Y1
	WEIGH(Y0, Y1, Y12, Y13, Y2)
	WEIGH(Y0, Y1, Y14, Y15, Y3)
	VPHADDD      Y3, Y2, Y2
	VPADDD       Y9, Y2, Y2
	VPSRAD       $17, Y2, Y2
	VPERMQ       $0xd8, Y2, Y2
	VMOVDQU      X2, (R10)
	VEXTRACTI128 $1, Y2, (R11)
	ADDQ         $16, R10
	ADDQ         $16, R11
	DECQ         CX
	JG           group
	VZEROUPPER
	RET

#define LINE(Y) \
	VCVTDQ2PS (SI), Y \
	LEAQ      (SI)(DX*4), SI

#define TERM(AT, Y) \
	VBROADCASTSS AT(SI)(CX*4), Y9 \
	VMULPS       Y, Y9, Y9        \
	VADDPS       Y9, Y8, Y8

// ROW sets Y8 to the row that begins at item CX of the matrix at SI, times the matrix in Y0 to Y7.
#define ROW \
	VBROADCASTSS (SI)(CX*4), Y8 \
	VMULPS       Y0, Y8, Y8     \
	TERM(4, Y1)                 \
	TERM(8, Y2)                 \
	TERM(12, Y3)                \
	TERM(16, Y4)                \
	TERM(20, Y5)                \
	TERM(24, Y6)                \
	TERM(28, Y7)

// func vectorTransform(dst *[64]int32, plane *int32, stride int, scales *[64]float32) uint64
TEXT ·vectorTransform(SB), NOSPLIT, $0-40
	MOVQ dst+0(FP), DI
	MOVQ plane+8(FP), SI
	MOVQ stride+16(FP), DX
	MOVQ scales+24(FP), R8
	LINE(Y0)
	LINE(Y1)
	LINE(Y2)
	LINE(Y3)
	LINE(Y4)
	LINE(Y5)
	LINE(Y6)
	LINE(Y7)
	LEAQ ·cosines(SB), SI
	XORQ CX, CX

	// dst holds the floats between the two passes.
columns:
	ROW
	VMOVUPS Y8, (DI)(CX*4)
	ADDQ    $8, CX
	CMPQ    CX, $64
	JB      columns

	VMOVUPS 256(SI), Y0
	VMOVUPS 288(SI), Y1
	VMOVUPS 320(SI), Y2
	VMOVUPS 352(SI), Y3
	VMOVUPS 384(SI), Y4
	VMOVUPS 416(SI), Y5
	VMOVUPS 448(SI), Y6
	VMOVUPS 480(SI), Y7
	MOVQ    DI, SI
	XORQ    CX, CX
	XORQ    BX, BX
	VPXOR   Y10, Y10, Y10

rows:
	ROW
	VMULPS    (R8)(CX*4), Y8, Y8
	VCVTPS2DQ Y8, Y8
	VMOVDQU   Y8, (DI)(CX*4)
	VPCMPEQD  Y10, Y8, Y8
	VMOVMSKPS Y8, AX
	ORQ       AX, BX
	RORQ      $8, BX
	ADDQ      $8, CX
	CMPQ      CX, $64
	JB        rows
	NOTQ      BX
	MOVQ      BX, ret+32(FP)
	VZEROUPPER
	RET
