//go:build !gust_portable && !gust_nogpu

#include "go_asm.h"
#include "textflag.h"

// The C stack frame, from SP up: the stack arguments, two locals, and saved registers.
#define CURRENT   ((const_maxWords-6)*8)
#define PUSHED    (CURRENT+8)
#define SAVED_BX  (CURRENT+16)
#define SAVED_R12 (CURRENT+24)
#define FRAME     (CURRENT+32)

// LOAD puts argument i of the R10 at AX into a register, or goes on if there is none.
#define LOAD(i, register) \
	CMPQ R10, $i                             \
	JEQ  floats                              \
	MOVQ (i*Arg__size+Arg_ptr)(AX), register \
	ADDQ (i*Arg__size+Arg_word)(AX), register

GLOBL ·trampolineAddress(SB), NOPTR|RODATA, $8
DATA ·trampolineAddress(SB)/8, $trampoline<>(SB)

// trampoline is a System V function that takes a *Frame in DI. BX holds the
// frame and R12 its scope across the C calls.
TEXT trampoline<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ BP
	MOVQ  SP, BP
	SUBQ  $FRAME, SP
	MOVQ  BX, SAVED_BX(SP)
	MOVQ  R12, SAVED_R12(SP)
	MOVQ  DI, BX
	MOVQ  $0, PUSHED(SP)

	MOVQ  Frame_Scope(BX), R12
	TESTQ R12, R12
	JZ    arguments
	MOVQ  $0, CURRENT(SP)
	LEAQ  CURRENT(SP), DI
	MOVQ  Scope_Get(R12), R11
	CALL  R11
	MOVQ  CURRENT(SP), AX
	MOVQ  Scope_Context(R12), DI
	CMPQ  AX, DI
	JEQ   arguments
	MOVQ  AX, PUSHED(SP)
	MOVQ  Scope_Set(R12), R11
	TESTQ AX, AX
	CMOVQNE Scope_Push(R12), R11
	CALL  R11
	TESTL AX, AX
	JZ    arguments
	MOVQ  AX, Frame_result(BX)
	JMP   leave

arguments:
	MOVQ Frame_Args(BX), AX
	MOVQ (Frame_Args+8)(BX), R10
	LOAD(0, DI)
	LOAD(1, SI)
	LOAD(2, DX)
	LOAD(3, CX)
	LOAD(4, R8)
	LOAD(5, R9)
	SUBQ $6, R10
	JEQ  floats
	SHLQ $3, R10

onstack: // from the last down; an Arg is twice the size of a slot
	MOVQ (5*Arg__size+Arg_ptr)(AX)(R10*2), R11
	ADDQ (5*Arg__size+Arg_word)(AX)(R10*2), R11
	MOVQ R11, -8(SP)(R10*1)
	SUBQ $8, R10
	JNE  onstack

floats:
	MOVQ  Frame_floats(BX), AX
	TESTQ AX, AX
	JZ    invoke
	MOVQ  0(AX), X0
	MOVQ  8(AX), X1
	MOVQ  16(AX), X2
	MOVQ  24(AX), X3
	MOVQ  32(AX), X4
	MOVQ  40(AX), X5
	MOVQ  48(AX), X6
	MOVQ  56(AX), X7
	MOVL  $8, AX // a variadic function reads the count of vector registers here

invoke:
	MOVQ Frame_Func(BX), R11
	CALL R11
	MOVQ AX, Frame_result(BX)

	MOVQ  Frame_Next(BX), BX
	TESTQ BX, BX
	JZ    restore
	TESTL AX, AX
	JZ    arguments

restore:
	CMPQ PUSHED(SP), $0
	JEQ  leave
	LEAQ CURRENT(SP), DI
	MOVQ Scope_Pop(R12), R11
	CALL R11

leave:
	MOVQ SAVED_BX(SP), BX
	MOVQ SAVED_R12(SP), R12
	ADDQ $FRAME, SP
	POPQ BP
	XORL AX, AX
	RET
