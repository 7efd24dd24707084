//go:build !gust_portable

#include "go_asm.h"
#include "textflag.h"

// The C stack frame, from SP up: the outgoing arguments (room for all words,
// though the first six end up in registers), two locals, and saved registers.
#define CURRENT   (const_maxWords*8)
#define PUSHED    (CURRENT+8)
#define SAVED_BX  (CURRENT+16)
#define SAVED_R12 (CURRENT+24)
#define WORDS     (CURRENT+32)
#define FRAME     (WORDS+48)

GLOBL ·trampolineAddress(SB), NOPTR|RODATA, $8
DATA ·trampolineAddress(SB)/8, $trampoline<>(SB)

// trampoline is a System V function that takes a *frame in DI. BX holds the
// frame and R12 its scope across the C calls.
TEXT trampoline<>(SB), NOSPLIT|NOFRAME, $0
	PUSHQ BP
	MOVQ  SP, BP
	SUBQ  $FRAME, SP
	MOVQ  BX, SAVED_BX(SP)
	MOVQ  R12, SAVED_R12(SP)
	MOVQ  DI, BX
	MOVQ  $0, PUSHED(SP)

	MOVQ  frame_scope(BX), R12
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
	MOVQ  AX, frame_result(BX)
	JMP   leave

arguments:
	MOVQ frame_args(BX), SI
	MOVQ (frame_args+8)(BX), DX
	XORL CX, CX

next:
	CMPQ CX, DX
	JGE  registers
	MOVQ Arg_ptr(SI), AX
	ADDQ Arg_word(SI), AX
	CMPQ CX, $6
	JGE  onstack
	MOVQ AX, WORDS(SP)(CX*8)
	JMP  stored

onstack:
	MOVQ AX, -48(SP)(CX*8)

stored:
	ADDQ $Arg__size, SI
	INCQ CX
	JMP  next

registers:
	MOVQ  (WORDS+0)(SP), DI
	MOVQ  (WORDS+8)(SP), SI
	MOVQ  (WORDS+16)(SP), DX
	MOVQ  (WORDS+24)(SP), CX
	MOVQ  (WORDS+32)(SP), R8
	MOVQ  (WORDS+40)(SP), R9
	MOVQ  frame_floats(BX), AX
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
	MOVQ frame_fn(BX), R11
	CALL R11
	MOVQ AX, frame_result(BX)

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
