//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// All of these are in bytes.
#define IN     SI
#define OUT    DI
#define BANK   R8
#define TAPS   R9
#define PHASE  R10 // where its taps lie in the bank
#define SIZE   R11 // of the bank
#define WHOLE  R12 // the step in the samples
#define REST   R13 // and in the bank
#define STRIDE R14

// func vectorSweep(s *sweep, out, in []float32)
TEXT ·vectorSweep(SB), NOSPLIT, $0-56
	MOVQ  s+0(FP), BX
	MOVQ  out_base+8(FP), OUT
	MOVQ  in_base+32(FP), IN
	MOVQ  sweep_bank(BX), BANK
	MOVQ  sweep_taps(BX), TAPS
	SHLQ  $2, TAPS
	MOVQ  sweep_phase(BX), PHASE
	IMULQ TAPS, PHASE
	MOVQ  sweep_up(BX), SIZE
	MOVQ  sweep_down(BX), AX
	XORL  DX, DX
	DIVQ  SIZE
	IMULQ TAPS, SIZE
	LEAQ  (AX*4), WHOLE
	MOVQ  DX, REST
	IMULQ TAPS, REST
	MOVQ  sweep_stride(BX), STRIDE
	SHLQ  $2, STRIDE
	MOVQ  sweep_count(BX), CX

result:
	LEAQ   (BANK)(PHASE*1), BX
	XORL   AX, AX
	VXORPS Y0, Y0, Y0

	PCALIGN $32
product:
	VMOVUPS (BX)(AX*1), Y1
	VMULPS  (IN)(AX*1), Y1, Y1
	VADDPS  Y1, Y0, Y0
	ADDQ    $32, AX
	CMPQ    AX, TAPS
	JB      product

	VEXTRACTF128 $1, Y0, X1
	VADDPS       X1, X0, X0
	VMOVHLPS     X0, X0, X1
	VADDPS       X1, X0, X0
	VMOVSHDUP    X0, X1
	VADDSS       X1, X0, X0
	VMOVSS       X0, (OUT)

	ADDQ    STRIDE, OUT
	ADDQ    WHOLE, IN
	ADDQ    REST, PHASE
	LEAQ    4(IN), DX
	MOVQ    PHASE, AX
	SUBQ    SIZE, AX
	CMOVQCC AX, PHASE
	CMOVQCC DX, IN
	DECQ    CX
	JG      result
	VZEROUPPER
	RET
