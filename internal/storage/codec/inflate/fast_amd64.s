//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define ENTRY  AX
#define BITS   R8
#define COUNT  R9  // only its low byte counts: whole entries are subtracted from it
#define IN     SI
#define OUT    DI
#define INEND  R10
#define OUTEND R11
#define CODES  R12
#define START  R13

// After REFILL all 64 bits are the stream's, so that the next symbol can be
// looked up after the longest match and before the next REFILL.
#define REFILL \
	SHLXQ COUNT, (IN), BX; \
	ORQ   BX, BITS;        \
	MOVL  COUNT, BX;       \
	NOTL  BX;              \
	ANDL  $63, BX;         \
	SHRL  $3, BX;          \
	ADDQ  BX, IN;          \
	ORL   $56, COUNT

#define FIND(table, rootBits) \
	MOVL BITS, BX;               \
	ANDL $((1<<rootBits)-1), BX; \
	MOVL table(CODES)(BX*4), ENTRY

#define FIND_IN_SUBTABLE(table, rootBits) \
	MOVL BITS, BX;                        \
	ANDL $((1<<const_maxCodeBits)-1), BX; \
	SHRL $rootBits, BX;                   \
	SHRL $const_valueAt, ENTRY;           \
	ADDL ENTRY, BX;                       \
	MOVL table(CODES)(BX*4), ENTRY

#define LITERAL \
	SHRXQ ENTRY, BITS, BITS;     \
	SUBL  ENTRY, COUNT;          \
	SHRL  $const_valueAt, ENTRY; \
	MOVB  ENTRY, (OUT);          \
	INCQ  OUT;                   \
	FIND(codes_symbols, const_symbolBits)

// USE is decoder.use, for an entry that has no flags.
#define USE(number) \
	BZHIQ ENTRY, BITS, number;          \
	SHRXQ ENTRY, BITS, BITS;            \
	SUBL  ENTRY, COUNT;                 \
	RORXL $const_codeWidthAt, ENTRY, BX; \
	SHRXQ BX, number, number;           \
	SHRL  $const_valueAt, ENTRY;        \
	ADDQ  ENTRY, number

// func decodeBMI2(d *decoder, c *codes) bool
TEXT ·decodeBMI2(SB), NOSPLIT, $0-17
	MOVQ d+0(FP), AX
	MOVQ c+8(FP), CODES
	MOVQ decoder_bits(AX), BITS
	MOVQ decoder_count(AX), COUNT
	MOVQ decoder_src(AX), IN
	MOVQ decoder_src+8(AX), INEND
	LEAQ -const_inputMargin(IN)(INEND*1), INEND
	ADDQ decoder_in(AX), IN
	MOVQ decoder_dst(AX), START
	MOVQ decoder_dst+8(AX), OUTEND
	LEAQ -const_outputMargin(START)(OUTEND*1), OUTEND
	MOVQ decoder_out(AX), OUT
	ADDQ START, OUT
	MOVB $1, ret+16(FP)
	REFILL
	FIND(codes_symbols, const_symbolBits)

	PCALIGN $32

turn:
	CMPQ  IN, INEND
	JAE   done
	CMPQ  OUT, OUTEND
	JAE   done
	REFILL
	TESTL $(const_isLiteral|const_isSubtable|const_isEnd|const_isInvalid), ENTRY
	JNZ   flagged

match:
	USE(CX)
	FIND(codes_distances, const_distanceBits)
	TESTL $(const_isSubtable|const_isInvalid), ENTRY
	JNZ   rareDistance

distance:
	USE(DX)
	FIND(codes_symbols, const_symbolBits)
	MOVQ  OUT, BX
	SUBQ  START, BX
	CMPQ  DX, BX
	JA    invalid
	MOVQ  OUT, BX
	SUBQ  DX, BX
	MOVOU (BX), X0
	ADDQ  OUT, CX
	CMPQ  DX, $16
	JB    overlapping
	MOVOU X0, (OUT)
	ADDQ  $16, OUT
	CMPQ  OUT, CX
	JB    long
	MOVQ  CX, OUT
	JMP   turn

long:
	MOVOU 16(BX), X0
	MOVOU X0, (OUT)
	MOVOU 32(BX), X0
	MOVOU X0, 16(OUT)
	ADDQ  $32, BX
	ADDQ  $32, OUT
	CMPQ  OUT, CX
	JB    long
	MOVQ  CX, OUT
	JMP   turn

overlapping:
	LEAQ   ·patterns(SB), BX
	IMUL3Q $pattern__size, DX, DX
	MOVOU  pattern_shuffle(BX)(DX*1), X1
	MOVQ   pattern_step(BX)(DX*1), DX
	PSHUFB X1, X0

period:
	MOVOU X0, (OUT)
	ADDQ  DX, OUT
	CMPQ  OUT, CX
	JB    period
	MOVQ  CX, OUT
	JMP   turn

flagged:
	TESTL $const_isLiteral, ENTRY
	JZ    rareSymbol

literals:
	LITERAL
	TESTL $const_isLiteral, ENTRY
	JZ    afterLiterals
	LITERAL
	TESTL $const_isLiteral, ENTRY
	JZ    afterLiterals
	LITERAL
	JMP   turn

afterLiterals:
	REFILL
	TESTL $(const_isSubtable|const_isEnd|const_isInvalid), ENTRY
	JZ    match

rareSymbol:
	TESTL $const_isSubtable, ENTRY
	JZ    done
	FIND_IN_SUBTABLE(codes_symbols, const_symbolBits)
	TESTL $(const_isEnd|const_isInvalid), ENTRY
	JNZ   done
	TESTL $const_isLiteral, ENTRY
	JZ    match
	LITERAL
	JMP   turn

rareDistance:
	TESTL $const_isSubtable, ENTRY
	JZ    invalid
	FIND_IN_SUBTABLE(codes_distances, const_distanceBits)
	TESTL $const_isInvalid, ENTRY
	JZ    distance

invalid:
	MOVB $0, ret+16(FP)

done:
	MOVQ d+0(FP), AX
	MOVQ BITS, decoder_bits(AX)
	ANDL $63, COUNT
	MOVQ COUNT, decoder_count(AX)
	SUBQ decoder_src(AX), IN
	MOVQ IN, decoder_in(AX)
	SUBQ START, OUT
	MOVQ OUT, decoder_out(AX)
	RET

DATA weights<>+0(SB)/8, $0x191a1b1c1d1e1f20
DATA weights<>+8(SB)/8, $0x1112131415161718
DATA weights<>+16(SB)/8, $0x090a0b0c0d0e0f10
DATA weights<>+24(SB)/8, $0x0102030405060708
GLOBL weights<>(SB), RODATA|NOPTR, $32

// func sumsAVX2(data *byte, n int) (plain, weighted uint32)
TEXT ·sumsAVX2(SB), NOSPLIT, $0-24
	MOVQ     data+0(FP), SI
	MOVQ     n+8(FP), CX
	VPXOR    Y0, Y0, Y0        // the plain sum
	VPXOR    Y1, Y1, Y1        // the sum of its values before each vector
	VPXOR    Y2, Y2, Y2        // the sum weighted within each vector
	VPXOR    Y3, Y3, Y3
	VMOVDQU  weights<>(SB), Y4
	VPCMPEQW Y5, Y5, Y5
	VPSRLW   $15, Y5, Y5       // ones

vector:
	VMOVDQU    (SI), Y6
	VPADDD     Y0, Y1, Y1
	VPSADBW    Y3, Y6, Y7
	VPADDD     Y7, Y0, Y0
	VPMADDUBSW Y4, Y6, Y6
	VPMADDWD   Y5, Y6, Y6
	VPADDD     Y6, Y2, Y2
	ADDQ       $32, SI
	SUBQ       $32, CX
	JNZ        vector

	VPSLLD       $5, Y1, Y1
	VPADDD       Y1, Y2, Y2
	VPHADDD      Y2, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	VPHADDD      X0, X0, X0
	VMOVD        X0, AX
	VPEXTRD      $1, X0, BX
	MOVL         AX, plain+16(FP)
	MOVL         BX, weighted+20(FP)
	VZEROUPPER
	RET
