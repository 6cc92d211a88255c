//go:build !purego

#include "textflag.h"

// AX counts the bytes of src up to CX. Y8 is the table at DX.
#define ARGUMENTS \
	MOVQ    dst+0(FP), DI; \
	MOVQ    src+8(FP), SI; \
	MOVQ    n+16(FP), CX; \
	MOVQ    table+24(FP), DX; \
	VMOVDQU (DX), Y8; \
	XORQ    AX, AX

#define NEXT(step) \
	ADDQ $step, AX; \
	CMPQ AX, CX; \
	JLT  loop; \
	VZEROUPPER; \
	RET

#define BROADCAST(bits, y) \
	MOVQ         $bits, BX; \
	VMOVQ        BX, X0; \
	VPBROADCASTQ X0, y

TEXT ·shuffleAVX2(SB), NOSPLIT, $0-32
	ARGUMENTS

loop:
	VMOVDQU (SI)(AX*1), Y0
	VPSHUFB Y8, Y0, Y0
	VMOVDQU Y0, (DI)(AX*1)
	NEXT(32)

// Each byte is spread over eight, of which each keeps its own bit, capped at 1.
TEXT ·bitsAVX2(SB), NOSPLIT, $0-32
	ARGUMENTS
	VMOVDQU 32(DX), Y9
	BROADCAST(0x8040201008040201, Y10)
	BROADCAST(0x0101010101010101, Y11)

loop:
	VPBROADCASTQ (SI)(AX*1), Y0
	VPSHUFB      Y9, Y0, Y1
	VPSHUFB      Y8, Y0, Y0
	VPAND        Y10, Y0, Y0
	VPAND        Y10, Y1, Y1
	VPMINUB      Y11, Y0, Y0
	VPMINUB      Y11, Y1, Y1
	VMOVDQU      Y0, (DI)(AX*8)
	VMOVDQU      Y1, 32(DI)(AX*8)
	NEXT(8)

// Each pixel gets the two bytes that hold it. Odd pixels lie four bits up.
TEXT ·rows12AVX2(SB), NOSPLIT, $0-40
	ARGUMENTS
	MOVQ stride+32(FP), R8
	BROADCAST(0x0fff0fff0fff0fff, Y10)

loop:
	VMOVDQU     (SI)(AX*1), X0
	VINSERTI128 $1, 8(SI)(AX*1), Y0, Y0
	VPSHUFB     Y8, Y0, Y0
	VPSRLW      $4, Y0, Y1
	VPBLENDW    $0xaa, Y1, Y0, Y0
	VPAND       Y10, Y0, Y0
	VMOVDQU     Y0, (DI)
	ADDQ        R8, DI
	NEXT(24)

TEXT ·halvesAVX2(SB), NOSPLIT, $0-40
	ARGUMENTS
	MOVQ low+32(FP), R8

loop:
	VMOVDQU   (SI)(AX*1), X0
	VMOVDQU   (R8)(AX*1), X1
	VPSHUFB   X8, X0, X0
	VPSHUFB   X8, X1, X1
	VPMOVZXWD X0, Y0
	VPMOVZXWD X1, Y1
	VPSLLD    $12, Y0, Y0
	VPADDD    Y1, Y0, Y0
	VMOVDQU   Y0, (DI)(AX*2)
	NEXT(16)

// The table turns each lane round, and then the lanes change places.
TEXT ·reverseAVX2(SB), NOSPLIT, $0-32
	ARGUMENTS
	ADDQ CX, SI

loop:
	SUBQ    $32, SI
	VMOVDQU (SI), Y0
	VPSHUFB Y8, Y0, Y0
	VPERMQ  $0x4e, Y0, Y0
	VMOVDQU Y0, (DI)(AX*1)
	NEXT(32)
