//go:build !purego

#include "textflag.h"

// AHEAD is how far a loop prefetches: the processor does not across pages.
#define AHEAD 2048

// ACROSS is a func(acc, src []byte, rows, stride int). Each STEP takes IN bytes
// from SI to the 32 bytes of accumulators at DI.
#define ACROSS(STEP, IN) \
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
	STEP                     \
	VMOVDQU Y0, (DI)         \
	ADDQ $IN, SI             \
	ADDQ $32, DI             \
	CMPQ DI, R9              \
	JB   loop                \
	ADDQ DX, BX              \
	DECQ CX                  \
	JG   row                 \
	VZEROUPPER               \
	RET

// PLAIN loads or widens items, and combines them with the accumulators.
#define PLAIN(LOAD, COMBINE) \
	LOAD    (SI), Y0 \
	COMBINE (DI), Y0, Y0

// The processor's minimum is its second operand if either is NaN or both are
// zeros. Both orders, with their bits joined, give NaN and -0 their due.
#define LEAST(MIN) \
	MIN    Y1, Y2, Y0 \
	MIN    Y2, Y1, Y1 \
	VORPS  Y1, Y0, Y0

#define MIN_FLOAT(MIN) \
	VMOVDQU (SI), Y1 \
	VMOVDQU (DI), Y2 \
	LEAST(MIN)

// MAX_FLOAT is MIN_FLOAT with the signs, which are in Y3, turned.
#define MAX_FLOAT(MIN) \
	VXORPS (SI), Y3, Y1 \
	VXORPS (DI), Y3, Y2 \
	LEAST(MIN)          \
	VXORPS Y3, Y0, Y0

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
	ACROSS(PLAIN(VPMOVZXBQ, VPADDQ), 4)

TEXT ·sumUint16(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VPMOVZXWQ, VPADDQ), 8)

TEXT ·sumUint32(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VPMOVZXDQ, VPADDQ), 16)

TEXT ·sumInt8(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VPMOVSXBQ, VPADDQ), 4)

TEXT ·sumInt16(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VPMOVSXWQ, VPADDQ), 8)

TEXT ·sumInt32(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VPMOVSXDQ, VPADDQ), 16)

TEXT ·sumInt64(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VMOVDQU, VPADDQ), 32)

TEXT ·sumFloat32(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VCVTPS2PD, VADDPD), 16)

TEXT ·sumFloat64(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VMOVDQU, VADDPD), 32)

TEXT ·minUint8(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VMOVDQU, VPMINUB), 32)

TEXT ·minUint16(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VMOVDQU, VPMINUW), 32)

TEXT ·minUint32(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VMOVDQU, VPMINUD), 32)

TEXT ·minInt8(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VMOVDQU, VPMINSB), 32)

TEXT ·minInt16(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VMOVDQU, VPMINSW), 32)

TEXT ·minInt32(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VMOVDQU, VPMINSD), 32)

TEXT ·maxUint8(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VMOVDQU, VPMAXUB), 32)

TEXT ·maxUint16(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VMOVDQU, VPMAXUW), 32)

TEXT ·maxUint32(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VMOVDQU, VPMAXUD), 32)

TEXT ·maxInt8(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VMOVDQU, VPMAXSB), 32)

TEXT ·maxInt16(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VMOVDQU, VPMAXSW), 32)

TEXT ·maxInt32(SB), NOSPLIT, $0-64
	ACROSS(PLAIN(VMOVDQU, VPMAXSD), 32)

TEXT ·minFloat32(SB), NOSPLIT, $0-64
	ACROSS(MIN_FLOAT(VMINPS), 32)

TEXT ·minFloat64(SB), NOSPLIT, $0-64
	ACROSS(MIN_FLOAT(VMINPD), 32)

TEXT ·maxFloat32(SB), NOSPLIT, $0-64
	VPCMPEQD Y3, Y3, Y3
	VPSLLD   $31, Y3, Y3
	ACROSS(MAX_FLOAT(VMINPS), 32)

TEXT ·maxFloat64(SB), NOSPLIT, $0-64
	VPCMPEQD Y3, Y3, Y3
	VPSLLQ   $63, Y3, Y3
	ACROSS(MAX_FLOAT(VMINPD), 32)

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
