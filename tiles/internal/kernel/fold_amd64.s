//go:build !purego

#include "textflag.h"

// AHEAD is how far a loop prefetches: the processor does not across pages. It
// is stripBytes, so that a strip fetches the next one of its row.
#define AHEAD 4096

// ACROSS is a func(acc, src []byte, rows, stride int). Each TURN takes IN bytes
// from SI to the OUT bytes of accumulators at DI.
#define ACROSS(TURN, IN, OUT) \
	MOVQ acc_base+0(FP), R8  \
	MOVQ acc_len+8(FP), R9   \
	ADDQ R8, R9              \
	MOVQ src_base+24(FP), BX \
	MOVQ rows+48(FP), CX     \
	MOVQ stride+56(FP), DX   \
row:                         \
	MOVQ R8, DI              \
	MOVQ BX, SI              \
loop:                        \
	PREFETCHT0 AHEAD(SI)     \
	TURN                     \
	ADDQ $IN, SI             \
	ADDQ $OUT, DI            \
	CMPQ DI, R9              \
	JB   loop                \
	ADDQ DX, BX              \
	DECQ CX                  \
	JG   row                 \
	VZEROUPPER               \
	RET

// STEP loads or widens the items at an offset, and combines them with the accumulators at another.
#define STEP(LOAD, COMBINE, FROM, TO) \
	LOAD    (FROM)(SI), Y0   \
	COMBINE (TO)(DI), Y0, Y0 \
	VMOVDQU Y0, (TO)(DI)

// SUMS takes 16 items of a size to sums of 8 bytes.
#define SUMS(LOAD, ADD, SIZE) \
	STEP(LOAD, ADD, 0, 0); STEP(LOAD, ADD, 4*SIZE, 32); STEP(LOAD, ADD, 8*SIZE, 64); STEP(LOAD, ADD, 12*SIZE, 96)

#define SUM(LOAD, ADD, SIZE) ACROSS(SUMS(LOAD, ADD, SIZE), (16*SIZE), 128)

// These are for a minimum or a maximum of bytes, and of longer integers.
#define EXTREME_BYTE(COMBINE) ACROSS(STEP(VMOVDQU, COMBINE, 0, 0), 32, 32)
#define EXTREME(COMBINE) ACROSS(STEP(VMOVDQU, COMBINE, 0, 0); STEP(VMOVDQU, COMBINE, 32, 32), 64, 64)

// EXTREME_FLOAT gives minima, or maxima if Y3 holds sign bits to turn. The
// processor's minimum is its second operand if either is NaN or both are zeros.
// Both orders, with their bits joined, give NaN and -0 their due.
#define EXTREME_FLOAT(MIN) \
	VXORPS  (SI), Y3, Y1 \
	VXORPS  (DI), Y3, Y2 \
	MIN     Y1, Y2, Y0   \
	MIN     Y2, Y1, Y1   \
	VORPS   Y1, Y0, Y0   \
	VXORPS  Y3, Y0, Y0   \
	VMOVDQU Y0, (DI)

// BINS is a func(acc, src []byte). Each STEP sums the IN bytes at SI to four numbers in Y0.
#define BINS(STEP, IN) \
	MOVQ acc_base+0(FP), DI  \
	MOVQ src_base+24(FP), SI \
	MOVQ src_len+32(FP), CX  \
	VPXOR Y3, Y3, Y3         \
loop:                        \
	PREFETCHT0 AHEAD(SI)     \
	STEP                     \
	VPADDQ  (DI), Y0, Y0     \
	VMOVDQU Y0, (DI)         \
	ADDQ $32, DI             \
	ADDQ $IN, SI             \
	SUBQ $IN, CX             \
	JG   loop                \
	VZEROUPPER               \
	RET

// BYTES spreads four bins over 64 bits each, and sums the bytes there.
#define BYTES(LOAD) \
	LOAD    (SI), Y0 \
	VPSADBW Y3, Y0, Y0

// HALVES sums the two 32-bit halves of each 64 bits of Y0.
#define HALVES \
	VPSRLQ   $32, Y0, Y1       \
	VPBLENDD $0xaa, Y3, Y0, Y0 \
	VPADDQ   Y1, Y0, Y0

#define WORDS_BY_2 \
	VPMOVZXWD (SI), Y0 \
	HALVES

#define WORDS_BY_4 \
	VMOVDQU  (SI), Y0          \
	VPSRLD   $16, Y0, Y1       \
	VPBLENDW $0xaa, Y3, Y0, Y0 \
	VPADDD   Y1, Y0, Y0        \
	HALVES

TEXT ·sumUint8(SB), NOSPLIT, $0-64
	SUM(VPMOVZXBQ, VPADDQ, 1)

TEXT ·sumUint16(SB), NOSPLIT, $0-64
	SUM(VPMOVZXWQ, VPADDQ, 2)

TEXT ·sumUint32(SB), NOSPLIT, $0-64
	SUM(VPMOVZXDQ, VPADDQ, 4)

TEXT ·sumInt8(SB), NOSPLIT, $0-64
	SUM(VPMOVSXBQ, VPADDQ, 1)

TEXT ·sumInt16(SB), NOSPLIT, $0-64
	SUM(VPMOVSXWQ, VPADDQ, 2)

TEXT ·sumInt32(SB), NOSPLIT, $0-64
	SUM(VPMOVSXDQ, VPADDQ, 4)

TEXT ·sumInt64(SB), NOSPLIT, $0-64
	SUM(VMOVDQU, VPADDQ, 8)

TEXT ·sumFloat32(SB), NOSPLIT, $0-64
	SUM(VCVTPS2PD, VADDPD, 4)

TEXT ·sumFloat64(SB), NOSPLIT, $0-64
	SUM(VMOVDQU, VADDPD, 8)

TEXT ·minUint8(SB), NOSPLIT, $0-64
	EXTREME_BYTE(VPMINUB)

TEXT ·minUint16(SB), NOSPLIT, $0-64
	EXTREME(VPMINUW)

TEXT ·minUint32(SB), NOSPLIT, $0-64
	EXTREME(VPMINUD)

TEXT ·minInt8(SB), NOSPLIT, $0-64
	EXTREME_BYTE(VPMINSB)

TEXT ·minInt16(SB), NOSPLIT, $0-64
	EXTREME(VPMINSW)

TEXT ·minInt32(SB), NOSPLIT, $0-64
	EXTREME(VPMINSD)

TEXT ·maxUint8(SB), NOSPLIT, $0-64
	EXTREME_BYTE(VPMAXUB)

TEXT ·maxUint16(SB), NOSPLIT, $0-64
	EXTREME(VPMAXUW)

TEXT ·maxUint32(SB), NOSPLIT, $0-64
	EXTREME(VPMAXUD)

TEXT ·maxInt8(SB), NOSPLIT, $0-64
	EXTREME_BYTE(VPMAXSB)

TEXT ·maxInt16(SB), NOSPLIT, $0-64
	EXTREME(VPMAXSW)

TEXT ·maxInt32(SB), NOSPLIT, $0-64
	EXTREME(VPMAXSD)

TEXT ·minFloat32(SB), NOSPLIT, $0-64
	VPXOR Y3, Y3, Y3
	ACROSS(EXTREME_FLOAT(VMINPS), 32, 32)

TEXT ·minFloat64(SB), NOSPLIT, $0-64
	VPXOR Y3, Y3, Y3
	ACROSS(EXTREME_FLOAT(VMINPD), 32, 32)

TEXT ·maxFloat32(SB), NOSPLIT, $0-64
	VPCMPEQD Y3, Y3, Y3
	VPSLLD   $31, Y3, Y3
	ACROSS(EXTREME_FLOAT(VMINPS), 32, 32)

TEXT ·maxFloat64(SB), NOSPLIT, $0-64
	VPCMPEQD Y3, Y3, Y3
	VPSLLQ   $63, Y3, Y3
	ACROSS(EXTREME_FLOAT(VMINPD), 32, 32)

TEXT ·sumUint8By2(SB), NOSPLIT, $0-48
	BINS(BYTES(VPMOVZXWQ), 8)

TEXT ·sumUint8By4(SB), NOSPLIT, $0-48
	BINS(BYTES(VPMOVZXDQ), 16)

TEXT ·sumUint8By8(SB), NOSPLIT, $0-48
	BINS(BYTES(VMOVDQU), 32)

TEXT ·sumUint16By2(SB), NOSPLIT, $0-48
	BINS(WORDS_BY_2, 16)

TEXT ·sumUint16By4(SB), NOSPLIT, $0-48
	BINS(WORDS_BY_4, 32)
