package ir

import "slices"

// Op is what a [Value] does.
type Op uint8

// The operations that depend only on their arguments, and cannot fail.
const (
	Const  Op = iota
	Copy      // Args[0]
	Arg       // the Mem at byte Aux of the arguments; a pointer points to Sym
	Length    // an Arg that is a slice's length, at most MaxLength
	Place     // the Coordinate that Aux names, as an I32
	Addr      // the address of Sym, which is a table or shared memory

	Add
	Sub
	Mul
	MulHigh  // unsigned
	MulWideS // of two I32s, to an I64
	MulWideU
	// A quotient or a remainder is anything if the divisor is 0, or if it overflows.
	DivS
	DivU
	RemS
	RemU
	And // also of Bools
	Or
	Xor
	// A shift's count is an unsigned I32, and may exceed the width.
	Shl
	ShrS
	ShrU
	MinS
	MaxS
	MinU
	MaxU
	OnesCount    // an I32
	LeadingZeros // an I32
	Reverse

	Eq // of integers or pointers
	Ne
	LtS
	LeS
	LtU
	LeU
	Select // Args[1] if Args[0], or else Args[2]

	// Floats are IEEE 754's, rounded to nearest after each operation.
	FAdd
	FSub
	FMul
	FDiv
	FMA
	FNeg
	FAbs
	FMin // as Go's min: NaN if either is
	FMax
	Sqrt
	Floor
	Ceil
	FTrunc
	RoundEven
	NearExp2  // within 2 ulp
	NearRsqrt // within 2 ulp
	FEq
	FNe
	FLt
	FLe

	Sext  // I32 to I64
	Zext  // I32 to I64
	Trunc // I64 to I32
	Wrap  // an I32 cut to Mem, and extended again
	SToF
	UToF
	FToS
	FToU
	FConv
	Bitcast
	ToHalf // F32 to the bits in an I32
	FromHalf

	Offset // a pointer plus bytes
)

// The operations that must stay where they are, but need not run if nothing uses them.
const (
	Phi   Op = iota + Offset + 1
	Local    // the address of Sym, a new variable each time it runs
	Load     // Mem from Args[0] plus Aux
)

// The operations with effects.
const (
	Store   Op = iota + Load + 1 // Args[1] as Mem to Args[0] plus Aux
	Atomic                       // the AtomicKind Aux on the Mem at Args[0]; returns the old value
	Barrier                      // of the block
	WarpBarrier
	Fence
	Shuffle // the I32 Args[0] from the lane that Args[1] and the ShuffleKind Aux choose
	Vote    // the VoteKind Aux on Args[0]
	// Check stops the thread at Site unless Args[0]. The other arguments, up to two
	// I64s, are for the message.
	Check
	Print // Args, which are I64s, for Site
)

// Pure reports whether the operation can run anywhere that its arguments are known.
func (op Op) Pure() bool { return op <= Offset }

// HasEffect reports whether the operation matters even if its result does not.
func (op Op) HasEffect() bool { return op >= Store }

// Commutes reports whether the two arguments can be swapped.
func (op Op) Commutes() bool {
	return slices.Contains([]Op{Add, Mul, MulHigh, MulWideS, MulWideU, And, Or, Xor, MinS, MaxS, MinU, MaxU, Eq, Ne}, op)
}

// MaxLength bounds the elements of a slice that is a kernel's argument.
const MaxLength = 1 << 48

// Coordinate is something that a thread knows about its launch. Thread, BlockIndex,
// BlockSize and GridSize name the x axis; adding 1 or 2 gives the y or the z axis.
type Coordinate = int64

// The coordinates.
const (
	Thread Coordinate = 3 * iota
	BlockIndex
	BlockSize
	GridSize
	Lane
	DynamicBytes
)

// AtomicKind is the Aux of an [Atomic].
type AtomicKind = int64

// The atomic operations. They order no other access.
const (
	AtomicAdd AtomicKind = iota
	AtomicMinS
	AtomicMinU
	AtomicMaxS
	AtomicMaxU
	AtomicAnd
	AtomicOr
	AtomicXor
	AtomicSwap
	AtomicCompareAndSwap
	AtomicLoad
	AtomicStore
)

// ShuffleKind is the Aux of a [Shuffle].
type ShuffleKind = int64

// The shuffles. Args[1] counts modulo 32.
const (
	ShuffleIndex ShuffleKind = iota
	ShuffleUp
	ShuffleDown
	ShuffleXor
)

// VoteKind is the Aux of a [Vote].
type VoteKind = int64

// The votes.
const (
	VoteAll VoteKind = iota
	VoteAny
	VoteBallot
)
