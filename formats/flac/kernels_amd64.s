//go:build !purego

#include "textflag.h"

#define TERM(at, weight) \
	MOVQ  at(SI), DX;  \
	IMULQ weight, DX;  \
	ADDQ  DX, BX

// func restoreBMI2(samples []int64, w *[unrolled]int64, shift uint)
TEXT ·restoreBMI2(SB), NOSPLIT, $0-40
	MOVQ samples_base+0(FP), SI
	MOVQ samples_len+8(FP), DI
	LEAQ -64(SI)(DI*8), DI
	MOVQ w+24(FP), AX
	MOVQ shift+32(FP), CX
	MOVQ 0(AX), R8
	MOVQ 8(AX), R9
	MOVQ 16(AX), R10
	MOVQ 24(AX), R11
	MOVQ 32(AX), R12
	MOVQ 40(AX), R13
	MOVQ 48(AX), R14
	MOVQ 56(AX), R15
	MOVQ 56(SI), AX // The newest sample stays in a register.

	PCALIGN $32
loop:
	MOVQ  (SI), BX
	IMULQ R8, BX
	TERM(8, R9)
	TERM(16, R10)
	TERM(24, R11)
	TERM(32, R12)
	TERM(40, R13)
	TERM(48, R14)
	IMULQ R15, AX
	ADDQ  BX, AX
	SARXQ CX, AX, AX
	ADDQ  64(SI), AX
	MOVQ  AX, 64(SI)
	ADDQ  $8, SI
	CMPQ  SI, DI
	JB    loop
	RET

#define IN     SI
#define OUT    DI
#define BITS   R8  // the next COUNT bits, at the top
#define COUNT  R9
#define K      R10 // the parameter
#define FIXED  R11 // the bits of a code after its zeros
#define UNUSED R12 // the bits of a word after those
#define INEND  R13
#define OUTEND R14

// REFILL leaves 56 bits or more.
#define REFILL \
	MOVQ   (IN), AX;       \
	BSWAPQ AX;             \
	SHRXQ  COUNT, AX, AX;  \
	ORQ    AX, BITS;       \
	MOVL   $63, AX;        \
	SUBL   COUNT, AX;      \
	SHRL   $3, AX;         \
	ADDQ   AX, IN;         \
	ORL    $56, COUNT

// RESIDUAL reads the 1 that ends the zeros along with the low bits, where it stands for one of the zeros.
#define RESIDUAL(zeros, at) \
	LZCNTQ BITS, zeros;       \
	SHLXQ  zeros, BITS, AX;   \
	SHLXQ  FIXED, AX, BITS;   \
	SHRXQ  UNUSED, AX, AX;    \
	LEAQ   -1(zeros), DX;     \
	SHLXQ  K, DX, DX;         \
	ADDQ   DX, AX;            \
	SHRQ   $1, AX;            \
	SBBQ   DX, DX;            \
	XORQ   DX, AX;            \
	MOVQ   AX, at(OUT)

// func riceBMI2(residuals []int64, data []byte, at, parameter uint) (n int, end uint)
TEXT ·riceBMI2(SB), NOSPLIT, $0-80
	MOVQ residuals_base+0(FP), OUT
	MOVQ residuals_len+8(FP), AX
	LEAQ -16(OUT)(AX*8), OUTEND
	MOVQ data_base+24(FP), IN
	MOVQ data_len+32(FP), AX
	LEAQ -8(IN)(AX*1), INEND
	MOVQ parameter+56(FP), K
	LEAQ 1(K), FIXED
	MOVL $63, UNUSED
	SUBL K, UNUSED
	MOVQ at+48(FP), CX
	MOVQ CX, AX
	SHRQ $3, AX
	ADDQ AX, IN
	XORL BITS, BITS
	XORL COUNT, COUNT
	REFILL
	ANDL  $7, CX
	SHLXQ CX, BITS, BITS
	SUBL  CX, COUNT

	PCALIGN $32
loop:
	CMPQ OUT, OUTEND
	JA   done
	CMPQ IN, INEND
	JA   done
	REFILL
	RESIDUAL(BX, 0)
	RESIDUAL(CX, 8)
	LEAL (BX)(FIXED*2), BX
	ADDL CX, BX
	CMPL BX, COUNT
	JA   done
	SUBL BX, COUNT
	ADDQ $16, OUT
	JMP  loop

done:
	SUBQ residuals_base+0(FP), OUT
	SHRQ $3, OUT
	MOVQ OUT, n+64(FP)
	SUBQ data_base+24(FP), IN
	SHLQ $3, IN
	SUBQ COUNT, IN
	MOVQ IN, end+72(FP)
	RET

// func packPairsAVX2(dst []byte, left, right []int64, shift uint)
TEXT ·packPairsAVX2(SB), NOSPLIT, $0-80
	MOVQ  dst_base+0(FP), DX
	MOVQ  left_base+24(FP), SI
	MOVQ  left_len+32(FP), CX
	MOVQ  right_base+48(FP), DI
	VMOVQ shift+72(FP), X3
	XORL  AX, AX

loop:
	VMOVDQU      (DI)(AX*8), Y1
	VPSLLD       $16, Y1, Y1
	VPBLENDW     $0x11, (SI)(AX*8), Y1, Y0 // a pair in the low half of each 64 bits
	VEXTRACTI128 $1, Y0, X1
	VSHUFPS      $0x88, X1, X0, X0
	VPSLLW       X3, X0, X0
	VMOVDQU      X0, (DX)(AX*4)
	ADDQ         $4, AX
	CMPQ         AX, CX
	JB           loop
	VZEROUPPER
	RET

// FOLD multiplies a sum by x^256, and adds the next bytes as a big-endian number.
#define FOLD(sum, at) \
	VPCLMULQDQ $0x00, X6, sum, X2;  \
	VPCLMULQDQ $0x11, X6, sum, sum; \
	VMOVDQU    at(SI), X3;          \
	VPSHUFB    X7, X3, X3;          \
	VPXOR      X3, X2, X2;          \
	VPXOR      X2, sum, sum

// func foldCLMUL(folded *[32]byte, b []byte, low, high uint64)
TEXT ·foldCLMUL(SB), NOSPLIT, $0-48
	MOVQ    folded+0(FP), DI
	MOVQ    b_base+8(FP), SI
	MOVQ    b_len+16(FP), CX
	VMOVQ   low+32(FP), X6
	VPINSRQ $1, high+40(FP), X6, X6
	MOVQ    $0x08090a0b0c0d0e0f, AX
	MOVQ    $0x0001020304050607, BX
	VMOVQ   AX, X7
	VPINSRQ $1, BX, X7, X7
	VPXOR   X0, X0, X0
	VPXOR   X1, X1, X1

loop:
	FOLD(X0, 0)
	FOLD(X1, 16)
	ADDQ $32, SI
	SUBQ $32, CX
	JG   loop

	VPSHUFB X7, X0, X0
	VPSHUFB X7, X1, X1
	VMOVDQU X0, (DI)
	VMOVDQU X1, 16(DI)
	RET
