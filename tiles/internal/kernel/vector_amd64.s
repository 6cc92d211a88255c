//go:build !purego

#include "textflag.h"

// Every function is func(dst, src []byte), where src is not empty and holds a
// multiple of 32 items. One turn of a loop takes IN bytes from SI and gives OUT
// bytes to DI.

// AHEAD is how far a loop prefetches: the processor does not across pages.
#define AHEAD 2048

#define ARGUMENTS \
	MOVQ dst_base+0(FP), DI  \
	MOVQ src_base+24(FP), SI \
	MOVQ src_len+32(FP), CX

#define NEXT(IN, OUT) \
	ADDQ $IN, SI  \
	ADDQ $OUT, DI \
	SUBQ $IN, CX  \
	JG   loop     \
	VZEROUPPER    \
	RET

// SPLAT fills a register with a 32-bit constant.
#define SPLAT(BITS, X, Y) \
	MOVL         $BITS, AX \
	VMOVD        AX, X     \
	VPBROADCASTD X, Y

// SWAP shuffles each 16 bytes by the indexes in LOW and HIGH.
#define SWAP(LOW, HIGH) \
	MOVQ        $LOW, AX       \
	MOVQ        $HIGH, BX      \
	VMOVQ       AX, X1         \
	VPINSRQ     $1, BX, X1, X1 \
	VINSERTI128 $1, X1, Y1, Y1 \
loop:                          \
	PREFETCHT0  AHEAD(SI)      \
	VMOVDQU     (SI), Y0       \
	VPSHUFB     Y1, Y0, Y0     \
	VMOVDQU     Y0, (DI)       \
	NEXT(32, 32)

// WIDEN is a conversion that takes one instruction and gives 32 bytes.
#define WIDEN(CONVERT, IN) \
loop:                \
	CONVERT (SI), Y0 \
	VMOVDQU Y0, (DI) \
	NEXT(IN, 32)

// TO_FLOAT32 extends 8 integers to 32 bits, and converts those.
#define TO_FLOAT32(EXTEND, IN) \
loop:                  \
	EXTEND    (SI), Y0 \
	VCVTDQ2PS Y0, Y0   \
	VMOVDQU   Y0, (DI) \
	NEXT(IN, 32)

// TO_FLOAT64 extends 4 integers to 32 bits, and converts those.
#define TO_FLOAT64(EXTEND, IN) \
loop:                  \
	EXTEND    (SI), X0 \
	VCVTDQ2PD X0, Y0   \
	VMOVDQU   Y0, (DI) \
	NEXT(IN, 32)

// TRUNCATE turns 8 floats into integers in X0 and X1, none above Y2. VMINPS
// passes NaN on, which then becomes the least int32, as very low numbers do.
// Packing without sign saturates that to 0.
#define TRUNCATE \
	VMINPS       (SI), Y2, Y0 \
	VCVTTPS2DQ   Y0, Y0       \
	VEXTRACTI128 $1, Y0, X1

TEXT ·swap2(SB), NOSPLIT, $0-48
	ARGUMENTS
	SWAP(0x0607040502030001, 0x0e0f0c0d0a0b0809)

TEXT ·swap4(SB), NOSPLIT, $0-48
	ARGUMENTS
	SWAP(0x0405060700010203, 0x0c0d0e0f08090a0b)

TEXT ·swap8(SB), NOSPLIT, $0-48
	ARGUMENTS
	SWAP(0x0001020304050607, 0x08090a0b0c0d0e0f)

TEXT ·uint8ToUint16(SB), NOSPLIT, $0-48
	ARGUMENTS
	WIDEN(VPMOVZXBW, 16)

TEXT ·uint8ToInt64(SB), NOSPLIT, $0-48
	ARGUMENTS
	WIDEN(VPMOVZXBQ, 4)

TEXT ·uint16ToInt32(SB), NOSPLIT, $0-48
	ARGUMENTS
	WIDEN(VPMOVZXWD, 16)

TEXT ·uint16ToUint64(SB), NOSPLIT, $0-48
	ARGUMENTS
	WIDEN(VPMOVZXWQ, 8)

TEXT ·uint32ToUint64(SB), NOSPLIT, $0-48
	ARGUMENTS
	WIDEN(VPMOVZXDQ, 16)

TEXT ·int16ToInt64(SB), NOSPLIT, $0-48
	ARGUMENTS
	WIDEN(VPMOVSXWQ, 8)

TEXT ·int32ToInt64(SB), NOSPLIT, $0-48
	ARGUMENTS
	WIDEN(VPMOVSXDQ, 16)

TEXT ·int32ToFloat32(SB), NOSPLIT, $0-48
	ARGUMENTS
	WIDEN(VCVTDQ2PS, 32)

TEXT ·int32ToFloat64(SB), NOSPLIT, $0-48
	ARGUMENTS
	WIDEN(VCVTDQ2PD, 16)

TEXT ·float32ToFloat64(SB), NOSPLIT, $0-48
	ARGUMENTS
	WIDEN(VCVTPS2PD, 16)

TEXT ·uint8ToFloat32(SB), NOSPLIT, $0-48
	ARGUMENTS
	TO_FLOAT32(VPMOVZXBD, 8)

TEXT ·int8ToFloat32(SB), NOSPLIT, $0-48
	ARGUMENTS
	TO_FLOAT32(VPMOVSXBD, 8)

TEXT ·uint16ToFloat32(SB), NOSPLIT, $0-48
	ARGUMENTS
	TO_FLOAT32(VPMOVZXWD, 16)

TEXT ·int16ToFloat32(SB), NOSPLIT, $0-48
	ARGUMENTS
	TO_FLOAT32(VPMOVSXWD, 16)

TEXT ·uint8ToFloat64(SB), NOSPLIT, $0-48
	ARGUMENTS
	TO_FLOAT64(VPMOVZXBD, 4)

TEXT ·uint16ToFloat64(SB), NOSPLIT, $0-48
	ARGUMENTS
	TO_FLOAT64(VPMOVZXWD, 8)

TEXT ·int16ToFloat64(SB), NOSPLIT, $0-48
	ARGUMENTS
	TO_FLOAT64(VPMOVSXWD, 8)

TEXT ·float64ToFloat32(SB), NOSPLIT, $0-48
	ARGUMENTS

loop:
	VCVTPD2PSY (SI), X0
	VMOVDQU    X0, (DI)
	NEXT(32, 16)

TEXT ·bfloat16ToFloat32(SB), NOSPLIT, $0-48
	ARGUMENTS

loop:
	VPMOVZXWD (SI), Y0
	VPSLLD    $16, Y0, Y0
	VMOVDQU   Y0, (DI)
	NEXT(16, 32)

TEXT ·float16ToFloat32(SB), NOSPLIT, $0-48
	ARGUMENTS
	SPLAT(0x00400000, X3, Y3)

loop:
	VCVTPH2PS (SI), Y0

	// The instruction sets the quiet bit of every NaN. Give it back its own.
	VPMOVZXWD (SI), Y1
	VPSLLD    $13, Y1, Y1
	VPANDN    Y3, Y1, Y1
	VCMPPS    $3, Y0, Y0, Y2
	VPAND     Y2, Y1, Y1
	VPXOR     Y1, Y0, Y0
	VMOVDQU   Y0, (DI)
	NEXT(16, 32)

TEXT ·float32ToFloat16(SB), NOSPLIT, $0-48
	ARGUMENTS

loop:
	VMOVDQU   (SI), Y0
	VCVTPS2PH $0, Y0, (DI)
	NEXT(32, 16)

TEXT ·clipFloat32ToUint8(SB), NOSPLIT, $0-48
	ARGUMENTS
	SPLAT(0x437f0000, X2, Y2) // 255

loop:
	TRUNCATE
	VPACKUSDW X1, X0, X0
	VPACKUSWB X0, X0, X0
	VMOVQ     X0, (DI)
	NEXT(32, 8)

TEXT ·clipFloat32ToUint16(SB), NOSPLIT, $0-48
	ARGUMENTS
	SPLAT(0x477fff00, X2, Y2) // 65535

loop:
	TRUNCATE
	VPACKUSDW X1, X0, X0
	VMOVDQU   X0, (DI)
	NEXT(32, 16)

// TO_UINT8 packs 16 numbers, once LIMIT has brought each below 256.
#define TO_UINT8(LIMIT) \
	SPLAT(0x00ff00ff, X2, Y2) \
loop:                         \
	LIMIT        (SI), Y2, Y0 \
	VEXTRACTI128 $1, Y0, X1   \
	VPACKUSWB    X1, X0, X0   \
	VMOVDQU      X0, (DI)     \
	NEXT(32, 16)

TEXT ·uint16ToUint8(SB), NOSPLIT, $0-48
	ARGUMENTS
	TO_UINT8(VPAND)

TEXT ·clipUint16ToUint8(SB), NOSPLIT, $0-48
	ARGUMENTS
	TO_UINT8(VPMINUW)

TEXT ·monoInt16(SB), NOSPLIT, $0-48
	ARGUMENTS
	SPLAT(0x38000000, X2, Y2) // 2^-15

loop:
	VPMOVSXWD (SI), Y0
	VCVTDQ2PS Y0, Y0
	VMULPS    Y2, Y0, Y0
	VMOVDQU   Y0, (DI)
	NEXT(16, 32)

TEXT ·stereoInt16(SB), NOSPLIT, $0-48
	ARGUMENTS
	SPLAT(0x00010001, X1, Y1)
	SPLAT(0x37800000, X2, Y2) // 2^-16

loop:
	VPMADDWD  (SI), Y1, Y0
	VCVTDQ2PS Y0, Y0
	VMULPS    Y2, Y0, Y0
	VMOVDQU   Y0, (DI)
	NEXT(32, 32)

// What is too low for 32 bits converts to the least of them, so only the top needs a limit.
TEXT ·float32ToPCM(SB), NOSPLIT, $0-48
	ARGUMENTS
	SPLAT(0x47000000, X2, Y2) // 32768

loop:
	VMULPS       (SI), Y2, Y0
	VCMPPS       $7, Y0, Y0, Y1 // not NaN
	VANDPS       Y1, Y0, Y0
	VMINPS       Y2, Y0, Y0
	VCVTPS2DQ    Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPACKSSDW    X1, X0, X0
	VMOVDQU      X0, (DI)
	NEXT(32, 16)

// func divideFloat32(dst, src []byte, by float32)
TEXT ·divideFloat32(SB), NOSPLIT, $0-52
	ARGUMENTS
	VBROADCASTSS by+48(FP), Y1

loop:
	VMOVDQU (SI), Y0
	VDIVPS  Y1, Y0, Y0
	VMOVDQU Y0, (DI)
	NEXT(32, 32)
