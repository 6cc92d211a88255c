//go:build !purego

#include "textflag.h"

// AHEAD is how far a loop prefetches: the processor does not across pages. It
// is stripBytes, so that a strip fetches the next one of its row.
#define AHEAD 4096

// GROUP is how many rows pass the accumulators while those stay in registers.
// Memory serves more than two side by side more slowly (BenchmarkFold).
#define GROUP 2

// ONE, TWO and FOUR do a step for that many registers of accumulators.
#define ONE(STEP, A, B, IN) STEP(A, B, 0, Y0)
#define TWO(STEP, A, B, IN) ONE(STEP, A, B, IN); STEP(A, B, IN, Y1)
#define FOUR(STEP, A, B, IN) TWO(STEP, A, B, IN); STEP(A, B, 2*IN, Y2); STEP(A, B, 3*IN, Y3)

#define GET(A, B, AT, Y) VMOVDQU (AT)(DI), Y
#define PUT(A, B, AT, Y) VMOVDQU Y, (AT)(DI)

// ACROSS is a func(acc, src []byte, rows, stride int). Each STEP takes IN bytes
// from SI to one of the registers, which together hold OUT bytes.
#define ACROSS(EACH, STEP, LOAD, COMBINE, IN, OUT) \
	MOVQ    acc_base+0(FP), R8    \
	MOVQ    acc_len+8(FP), R9     \
	ADDQ    R8, R9                \
	MOVQ    src_base+24(FP), BX   \
	MOVQ    rows+48(FP), CX       \
	MOVQ    stride+56(FP), DX     \
group:                            \
	MOVL    $GROUP, R10           \
	CMPQ    CX, R10               \
	CMOVQLT CX, R10               \
	MOVQ    R8, DI                \
	MOVQ    BX, R11               \
column:                           \
	EACH(GET, 0, 0, 32)           \
	MOVQ    R11, SI               \
	MOVQ    R10, AX               \
row:                              \
	PREFETCHT0 AHEAD(SI)          \
	EACH(STEP, LOAD, COMBINE, IN) \
	ADDQ    DX, SI                \
	DECQ    AX                    \
	JG      row                   \
	EACH(PUT, 0, 0, 32)           \
	ADDQ    $(IN*OUT/32), R11     \
	ADDQ    $OUT, DI              \
	CMPQ    DI, R9                \
	JB      column                \
	IMULQ   DX, R10               \
	ADDQ    R10, BX               \
	SUBQ    $GROUP, CX            \
	JG      group                 \
	VZEROUPPER                    \
	RET

// WIDENED loads or widens the items at an offset, and combines them with a register.
#define WIDENED(LOAD, COMBINE, AT, Y) \
	LOAD    (AT)(SI), Y4 \
	COMBINE Y, Y4, Y

// EXTREME_FLOAT gives minima, or maxima if Y6 holds sign bits to turn. The
// processor's minimum is its second operand if either is NaN or both are zeros.
// Both orders, with their bits joined, give NaN and -0 their due.
#define EXTREME_FLOAT(TURN, MIN, AT, Y) \
	TURN  (AT)(SI), Y6, Y4 \
	TURN  Y, Y6, Y         \
	MIN   Y4, Y, Y5        \
	MIN   Y, Y4, Y         \
	VORPS Y5, Y, Y         \
	TURN  Y6, Y, Y

// BINS is a func(acc, src []byte). Each STEP sums the IN bytes at SI to the
// numbers in Y0. Y3 is zeros, Y4 ones as bytes, and Y5 ones as words.
#define BINS(STEP, ADD, IN) \
	MOVQ     acc_base+0(FP), DI  \
	MOVQ     src_base+24(FP), SI \
	MOVQ     src_len+32(FP), CX  \
	VPXOR    Y3, Y3, Y3          \
	VPCMPEQB Y5, Y5, Y5          \
	VPABSB   Y5, Y4              \
	VPABSW   Y5, Y5              \
loop:                            \
	PREFETCHT0 AHEAD(SI)         \
	STEP                         \
	ADD      (DI), Y0, Y0        \
	VMOVDQU  Y0, (DI)            \
	ADDQ     $32, DI             \
	ADDQ     $IN, SI             \
	SUBQ     $IN, CX             \
	JG       loop                \
	VZEROUPPER                   \
	RET

// BYTES_BY_2 gives sums of 16 bits, and the other steps sums of 32.
#define BYTES_BY_2(AT, Y) \
	VMOVDQU    (AT)(SI), Y \
	VPMADDUBSW Y4, Y, Y

#define WIDE_BYTES_BY_2 \
	VPMOVZXBW (SI), Y0 \
	VPMADDWD  Y5, Y0, Y0

#define BYTES_BY_4(AT, Y) \
	BYTES_BY_2(AT, Y) \
	VPMADDWD Y5, Y, Y

#define WORDS_BY_2(AT, Y) \
	VMOVDQU  (AT)(SI), Y     \
	VPSRLD   $16, Y, Y6      \
	VPBLENDW $0xaa, Y3, Y, Y \
	VPADDD   Y6, Y, Y

// DOUBLED makes bins that are twice as long as those of a step.
#define DOUBLED(STEP, AT, Y) \
	STEP(AT, Y)      \
	STEP(AT+32, Y2)  \
	VPHADDD Y2, Y, Y \
	VPERMQ  $0xd8, Y, Y

#define BYTES_BY_8(AT, Y) DOUBLED(BYTES_BY_4, AT, Y)
#define WORDS_BY_4(AT, Y) DOUBLED(WORDS_BY_2, AT, Y)

// PACKED narrows the sums of two steps to 16 bits.
#define PACKED(STEP, IN) \
	STEP(0, Y0)          \
	STEP(IN, Y1)         \
	VPACKUSDW Y1, Y0, Y0 \
	VPERMQ    $0xd8, Y0, Y0

TEXT ·sumUint8In16(SB), NOSPLIT, $0-64
	ACROSS(TWO, WIDENED, VPMOVZXBW, VPADDW, 16, 64)

TEXT ·sum16(SB), NOSPLIT, $0-64
	ACROSS(TWO, WIDENED, VMOVDQU, VPADDW, 32, 64)

TEXT ·sumUint8In32(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VPMOVZXBD, VPADDD, 8, 128)

TEXT ·sumUint16In32(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VPMOVZXWD, VPADDD, 16, 128)

TEXT ·sum32(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VMOVDQU, VPADDD, 32, 128)

TEXT ·sumUint8In64(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VPMOVZXBQ, VPADDQ, 4, 128)

TEXT ·sumUint16In64(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VPMOVZXWQ, VPADDQ, 8, 128)

TEXT ·sumUint32In64(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VPMOVZXDQ, VPADDQ, 16, 128)

TEXT ·sum64(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VMOVDQU, VPADDQ, 32, 128)

TEXT ·sumInt8In16(SB), NOSPLIT, $0-64
	ACROSS(TWO, WIDENED, VPMOVSXBW, VPADDW, 16, 64)

TEXT ·sumInt8In32(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VPMOVSXBD, VPADDD, 8, 128)

TEXT ·sumInt16In32(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VPMOVSXWD, VPADDD, 16, 128)

TEXT ·sumInt8In64(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VPMOVSXBQ, VPADDQ, 4, 128)

TEXT ·sumInt16In64(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VPMOVSXWQ, VPADDQ, 8, 128)

TEXT ·sumInt32In64(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VPMOVSXDQ, VPADDQ, 16, 128)

TEXT ·sumFloat32(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VCVTPS2PD, VADDPD, 16, 128)

TEXT ·sumFloat64(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VMOVDQU, VADDPD, 32, 128)

TEXT ·minUint8(SB), NOSPLIT, $0-64
	ACROSS(ONE, WIDENED, VMOVDQU, VPMINUB, 32, 32)

TEXT ·minUint16(SB), NOSPLIT, $0-64
	ACROSS(TWO, WIDENED, VMOVDQU, VPMINUW, 32, 64)

TEXT ·minUint32(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VMOVDQU, VPMINUD, 32, 128)

TEXT ·minInt8(SB), NOSPLIT, $0-64
	ACROSS(ONE, WIDENED, VMOVDQU, VPMINSB, 32, 32)

TEXT ·minInt16(SB), NOSPLIT, $0-64
	ACROSS(TWO, WIDENED, VMOVDQU, VPMINSW, 32, 64)

TEXT ·minInt32(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VMOVDQU, VPMINSD, 32, 128)

TEXT ·minFloat32(SB), NOSPLIT, $0-64
	VPXOR Y6, Y6, Y6
	ACROSS(FOUR, EXTREME_FLOAT, VXORPS, VMINPS, 32, 128)

TEXT ·minFloat64(SB), NOSPLIT, $0-64
	VPXOR Y6, Y6, Y6
	ACROSS(FOUR, EXTREME_FLOAT, VXORPS, VMINPD, 32, 128)

TEXT ·maxUint8(SB), NOSPLIT, $0-64
	ACROSS(ONE, WIDENED, VMOVDQU, VPMAXUB, 32, 32)

TEXT ·maxUint16(SB), NOSPLIT, $0-64
	ACROSS(TWO, WIDENED, VMOVDQU, VPMAXUW, 32, 64)

TEXT ·maxUint32(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VMOVDQU, VPMAXUD, 32, 128)

TEXT ·maxInt8(SB), NOSPLIT, $0-64
	ACROSS(ONE, WIDENED, VMOVDQU, VPMAXSB, 32, 32)

TEXT ·maxInt16(SB), NOSPLIT, $0-64
	ACROSS(TWO, WIDENED, VMOVDQU, VPMAXSW, 32, 64)

TEXT ·maxInt32(SB), NOSPLIT, $0-64
	ACROSS(FOUR, WIDENED, VMOVDQU, VPMAXSD, 32, 128)

TEXT ·maxFloat32(SB), NOSPLIT, $0-64
	VPCMPEQD Y6, Y6, Y6
	VPSLLD   $31, Y6, Y6
	ACROSS(FOUR, EXTREME_FLOAT, VXORPS, VMINPS, 32, 128)

TEXT ·maxFloat64(SB), NOSPLIT, $0-64
	VPCMPEQD Y6, Y6, Y6
	VPSLLQ   $63, Y6, Y6
	ACROSS(FOUR, EXTREME_FLOAT, VXORPS, VMINPD, 32, 128)

TEXT ·sumUint8By2In16(SB), NOSPLIT, $0-48
	BINS(BYTES_BY_2(0, Y0), VPADDW, 32)

TEXT ·sumUint8By4In16(SB), NOSPLIT, $0-48
	BINS(PACKED(BYTES_BY_4, 32), VPADDW, 64)

TEXT ·sumUint8By8In16(SB), NOSPLIT, $0-48
	BINS(PACKED(BYTES_BY_8, 64), VPADDW, 128)

TEXT ·sumUint8By2In32(SB), NOSPLIT, $0-48
	BINS(WIDE_BYTES_BY_2, VPADDD, 16)

TEXT ·sumUint8By4In32(SB), NOSPLIT, $0-48
	BINS(BYTES_BY_4(0, Y0), VPADDD, 32)

TEXT ·sumUint8By8In32(SB), NOSPLIT, $0-48
	BINS(BYTES_BY_8(0, Y0), VPADDD, 64)

TEXT ·sumUint16By2In32(SB), NOSPLIT, $0-48
	BINS(WORDS_BY_2(0, Y0), VPADDD, 32)

TEXT ·sumUint16By4In32(SB), NOSPLIT, $0-48
	BINS(WORDS_BY_4(0, Y0), VPADDD, 64)
