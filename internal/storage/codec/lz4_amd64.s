//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// IN and OUT are where a sequence starts, and move on only once it is whole.
#define IN       SI
#define OUT      DI
#define INEND    R8
#define OUTEND   R9
#define START    R10
#define NEXT     R11 // in the input
#define TO       R12 // in the output
#define SHUFFLES R13
#define SIXTEEN  R15
#define LENGTH   AX
#define FROM     BX
#define DISTANCE DX

// MORE adds bytes to a length up to one that is not 255.
#define MORE(length, again) \
again:                  \
	CMPQ    NEXT, INEND; \
	JAE     done;        \
	MOVBLZX (NEXT), BX;  \
	INCQ    NEXT;        \
	ADDQ    BX, length;  \
	CMPL    BX, $255;    \
	JE      again

// func lz4AVX2(dst, src []byte) (out, in int)
TEXT ·lz4AVX2(SB), NOSPLIT, $0-64
	MOVQ dst_base+0(FP), OUT
	MOVQ dst_len+8(FP), OUTEND
	LEAQ -const_lz4Margin(OUT)(OUTEND*1), OUTEND
	MOVQ src_base+24(FP), IN
	MOVQ src_len+32(FP), INEND
	LEAQ -const_lz4Margin(IN)(INEND*1), INEND
	MOVQ OUT, START
	LEAQ ·lz4Shuffles(SB), SHUFFLES
	MOVL $16, SIXTEEN

	PCALIGN $64

sequence:
	CMPQ    IN, INEND
	JAE     done
	CMPQ    OUT, OUTEND
	JAE     done
	MOVBLZX (IN), LENGTH
	MOVL    LENGTH, CX
	SHRL    $4, CX
	ANDL    $15, LENGTH
	CMPL    CX, $15
	JE      longLiterals
	VMOVDQU 1(IN), X0
	VMOVDQU X0, (OUT)
	MOVWLZX 1(IN)(CX*1), DISTANCE
	LEAQ    3(IN)(CX*1), NEXT
	LEAQ    (OUT)(CX*1), TO

match:
	MOVQ    TO, FROM
	SUBQ    START, FROM
	LEAQ    -1(DISTANCE), CX
	CMPQ    CX, FROM
	JAE     done              // The distance is 0, or leads before the start.
	MOVQ    TO, FROM
	SUBQ    DISTANCE, FROM
	MOVL    DISTANCE, CX
	CMPL    CX, SIXTEEN
	CMOVLHI SIXTEEN, CX
	SHLL    $4, CX
	VMOVDQU (FROM), X0
	VPSHUFB (SHUFFLES)(CX*1), X0, X0
	CMPL    LENGTH, $12
	JA      longMatch
	VMOVDQU X0, (TO)
	LEAQ    4(TO)(LENGTH*1), OUT
	MOVQ    NEXT, IN
	JMP     sequence

longMatch:
	CMPL LENGTH, $15
	JB   measured
	MORE(LENGTH, moreMatch)

measured:
	LEAQ 4(TO)(LENGTH*1), CX
	CMPQ CX, OUTEND
	JA   done
	MOVQ CX, OUT
	MOVQ NEXT, IN
	MOVQ TO, FROM
	SUBQ DISTANCE, FROM
	CMPL DISTANCE, SIXTEEN
	JBE  overlapping

apart:
	VMOVDQU (FROM), X0
	VMOVDQU X0, (TO)
	VMOVDQU 16(FROM), X0
	VMOVDQU X0, 16(TO)
	ADDQ    $32, FROM
	ADDQ    $32, TO
	CMPQ    TO, OUT
	JB      apart
	JMP     sequence

overlapping:
	LEAQ    ·lz4Steps(SB), CX
	MOVBLZX (CX)(DISTANCE*1), CX

period:
	VMOVDQU X0, (TO)
	VMOVDQU X0, (TO)(CX*1)
	LEAQ    (TO)(CX*2), TO
	CMPQ    TO, OUT
	JB      period
	JMP     sequence

longLiterals:
	LEAQ 1(IN), NEXT
	MORE(CX, moreLiterals)
	LEAQ (NEXT)(CX*1), DX
	LEAQ (OUT)(CX*1), TO
	CMPQ DX, INEND
	JA   done
	CMPQ TO, OUTEND
	JA   done
	XORL BX, BX

literals:
	VMOVDQU (NEXT)(BX*1), Y0
	VMOVDQU Y0, (OUT)(BX*1)
	ADDQ    $32, BX
	CMPQ    BX, CX
	JB      literals
	LEAQ    2(DX), NEXT
	MOVWLZX (DX), DISTANCE
	JMP     match

done:
	SUBQ START, OUT
	SUBQ src_base+24(FP), IN
	MOVQ OUT, out+48(FP)
	MOVQ IN, in+56(FP)
	VZEROUPPER
	RET
