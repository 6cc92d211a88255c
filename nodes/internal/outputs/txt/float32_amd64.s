//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// CONSTANT defines a vector of four equal words.
#define CONSTANT(name, word) \
	DATA  name<>+0(SB)/8, $word;  \
	DATA  name<>+8(SB)/8, $word;  \
	DATA  name<>+16(SB)/8, $word; \
	DATA  name<>+24(SB)/8, $word; \
	GLOBL name<>(SB), RODATA|NOPTR, $32

CONSTANT(magnitude, 0x7fffffff7fffffff)
CONSTANT(largest, 0x7f7fffff7f7fffff)
CONSTANT(bias, 1023)
CONSTANT(log2, 1233)
CONSTANT(firstExponent, (1023*1233+const_minExponent*4096))
CONSTANT(twoTo52, 0x4330000000000000)
CONSTANT(nines, 999999999)
CONSTANT(minus, 13) // from a space
CONSTANT(point, 0x2e3020) // " 0."
CONSTANT(zeros, 0x3030303030303030)
CONSTANT(lastSpace, 0x2000000000000000)

// Each power of ten comes with its reciprocal, times 2^57, 2^40, 2^19 and 2^16.
CONSTANT(e8, 100000000)
CONSTANT(overE8, 1441151881)
CONSTANT(e4, 10000)
CONSTANT(overE4, 109951163)
CONSTANT(e2, 0x0064006400640064)
CONSTANT(overE2, 0x147b147b147b147b)
CONSTANT(e1, 0x000a000a000a000a)
CONSTANT(overE1, 0x199a199a199a199a)

// NINE_DIGITS gives in Y3 those of the numbers in Y1, for the places in the tables in Y2.
#define NINE_DIGITS \
	VPCMPEQD   Y4, Y4, Y4;             \
	VPXOR      Y3, Y3, Y3;             \
	VGATHERQPD Y4, (R8)(Y2*8), Y3;     \
	VMULPD     Y1, Y3, Y3;             \
	VADDPD     twoTo52<>(SB), Y3, Y3;  \
	VPXOR      twoTo52<>(SB), Y3, Y3

// DIVIDE leaves the quotient of Y3 in a register, and the remainder in Y3.
#define DIVIDE(MULTIPLY, SHIFT, MULTIPLY_LOW, SUBTRACT, by, over, bits, quotient) \
	MULTIPLY     over<>(SB), Y3, quotient;  \
	SHIFT        $bits, quotient, quotient; \
	MULTIPLY_LOW by<>(SB), quotient, Y4;    \
	SUBTRACT     Y4, Y3, Y3

// func float32sAVX2(dst, items []byte) (done int)
TEXT ·float32sAVX2(SB), NOSPLIT, $0-56
	MOVQ  dst_base+0(FP), DI
	MOVQ  items_base+24(FP), SI
	MOVQ  items_len+32(FP), CX
	LEAQ  ·toNineDigits(SB), R8
	LEAQ  ·exponents(SB), R9
	XORL  AX, AX
	VPXOR Y14, Y14, Y14

loop:
	VMOVDQU  (SI)(AX*1), X0
	VPAND    magnitude<>(SB), X0, X1
	VPCMPGTD largest<>(SB), X1, X2
	VPTEST   X2, X2
	JNZ      done

	// The exponent. Zero takes that of 1.
	VCVTPS2PD X1, Y1
	VPCMPEQQ  Y14, Y1, Y3
	VPAND     bias<>(SB), Y3, Y3
	VPSRLQ    $52, Y1, Y2
	VPOR      Y3, Y2, Y2
	VPMULUDQ  log2<>(SB), Y2, Y2
	VPSUBQ    firstExponent<>(SB), Y2, Y2
	VPSRLQ    $12, Y2, Y2
	NINE_DIGITS
	VPCMPGTQ  nines<>(SB), Y3, Y3
	VPSUBQ    Y3, Y2, Y2
	NINE_DIGITS

	// The first digit goes to Y5, and the text of the other eight to Y3.
	DIVIDE(VPMULUDQ, VPSRLQ, VPMULUDQ, VPSUBQ, e8, overE8, 57, Y5)
	DIVIDE(VPMULUDQ, VPSRLQ, VPMULUDQ, VPSUBQ, e4, overE4, 40, Y6)
	VPSLLQ $32, Y3, Y3
	VPOR   Y6, Y3, Y3
	DIVIDE(VPMULHUW, VPSRLW, VPMULLW, VPSUBW, e2, overE2, 3, Y6)
	VPSLLD $16, Y3, Y3
	VPOR   Y6, Y3, Y3
	DIVIDE(VPMULHUW, VPSRLW, VPMULLW, VPSUBW, e1, overE1, 0, Y6)
	VPSLLW $8, Y3, Y3
	VPOR   Y6, Y3, Y3
	VPOR   zeros<>(SB), Y3, Y3

	// The first half of each number: its sign, a digit, the point and five digits.
	VPSRAD    $31, X0, X0
	VPMOVSXDQ X0, Y0
	VPAND     minus<>(SB), Y0, Y0
	VPSLLQ    $8, Y5, Y5
	VPSLLQ    $24, Y3, Y6
	VPOR      Y5, Y0, Y0
	VPOR      Y6, Y0, Y0
	VPOR      point<>(SB), Y0, Y0

	// The second: three digits, the exponent and a space.
	VPCMPEQD   X4, X4, X4
	VPXOR      X5, X5, X5
	VPGATHERQD X4, (R9)(Y2*4), X5
	VPMOVZXDQ  X5, Y5
	VPSLLQ     $24, Y5, Y5
	VPSRLQ     $40, Y3, Y3
	VPOR       Y5, Y3, Y3
	VPOR       lastSpace<>(SB), Y3, Y3

	VPUNPCKLQDQ  Y3, Y0, Y1
	VPUNPCKHQDQ  Y3, Y0, Y2
	VMOVDQU      X1, (DI)(AX*4)
	VMOVDQU      X2, 16(DI)(AX*4)
	VEXTRACTI128 $1, Y1, 32(DI)(AX*4)
	VEXTRACTI128 $1, Y2, 48(DI)(AX*4)
	ADDQ         $16, AX
	CMPQ         AX, CX
	JB           loop

done:
	MOVQ AX, done+48(FP)
	VZEROUPPER
	RET
