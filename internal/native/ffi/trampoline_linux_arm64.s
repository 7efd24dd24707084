//go:build !gust_portable && !gust_nogpu

#include "go_asm.h"
#include "textflag.h"

// The C stack frame, from RSP up: the stack arguments, two locals, and saved registers.
// Every offset is small: the assembler builds large ones in R27, which C expects kept.
#define CURRENT ((const_maxWords-8)*8)
#define PUSHED  (CURRENT+8)
#define SAVED   (CURRENT+16)
#define LINK    (CURRENT+32)
#define FRAME   (CURRENT+48)

// LOAD puts the next of the R10 arguments at R9 into a register, or goes on if there is none.
#define LOAD(register) \
	CBZ   R10, floats               \
	LDP.P Arg__size(R9), (R11, R12) \
	ADD   R11, R12, register        \
	SUB   $1, R10

GLOBL ·trampolineAddress(SB), NOPTR|RODATA, $8
DATA ·trampolineAddress(SB)/8, $trampoline<>(SB)

// trampoline is an AAPCS64 function that takes a *Frame in R0. R19 holds the
// frame and R20 its scope across the C calls.
TEXT trampoline<>(SB), NOSPLIT|NOFRAME, $0
	SUB  $FRAME, RSP
	STP  (R19, R20), SAVED(RSP)
	STP  (R29, R30), LINK(RSP)
	ADD  $LINK, RSP, R29
	MOVD R0, R19
	STP  (ZR, ZR), CURRENT(RSP)

	MOVD Frame_Scope(R19), R20
	CBZ  R20, arguments
	ADD  $CURRENT, RSP, R0
	MOVD Scope_Get(R20), R9
	CALL (R9)
	MOVD CURRENT(RSP), R10
	MOVD Scope_Context(R20), R0
	CMP  R10, R0
	BEQ  arguments
	MOVD R10, PUSHED(RSP)
	MOVD Scope_Set(R20), R9
	CBZ  R10, enter
	MOVD Scope_Push(R20), R9

enter:
	CALL (R9)
	CBZW R0, arguments
	MOVD R0, Frame_result(R19)
	B    leave

arguments:
	MOVD Frame_Args(R19), R9
	MOVD (Frame_Args+8)(R19), R10
	LOAD(R0)
	LOAD(R1)
	LOAD(R2)
	LOAD(R3)
	LOAD(R4)
	LOAD(R5)
	LOAD(R6)
	LOAD(R7)
	MOVD RSP, R13

onstack:
	LOAD(R14)
	MOVD.P R14, 8(R13)
	B      onstack

floats:
	MOVD  Frame_floats(R19), R9
	CBZ   R9, invoke
	FLDPD 0(R9), (F0, F1)
	FLDPD 16(R9), (F2, F3)
	FLDPD 32(R9), (F4, F5)
	FLDPD 48(R9), (F6, F7)

invoke:
	MOVD Frame_Func(R19), R9
	CALL (R9)
	MOVD R0, Frame_result(R19)

	MOVD Frame_Next(R19), R19
	CBZ  R19, restore
	CBZW R0, arguments

restore:
	MOVD PUSHED(RSP), R9
	CBZ  R9, leave
	ADD  $CURRENT, RSP, R0
	MOVD Scope_Pop(R20), R9
	CALL (R9)

leave:
	LDP  SAVED(RSP), (R19, R20)
	LDP  LINK(RSP), (R29, R30)
	ADD  $FRAME, RSP
	MOVD ZR, R0
	RET
