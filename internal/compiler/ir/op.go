package ir

// Op is what a [Value] does. All that a pass knows of an operation is in its row of [ops].
// The stored text has the names, so the order here means nothing.
type Op uint8

// The operations.
const (
	Const  Op = iota
	Copy      // Args[0]; it exists only within a pass
	Arg       // the Mem at byte Aux of the arguments; a pointer points to Sym
	Length    // an Arg that is a slice's length, at most MaxLength
	Place     // the Coordinate that Aux names
	Addr      // the address of Sym, which is a table, shared memory or the arguments
	// InTurns is the target's choice. If it is true, the threads of a block run one at a time, in order,
	// and in the code that a branch on it guards, one gives way only at a convergent operation.
	InTurns
	CanWait // also the target's choice: whether a block can wait for another that has started

	Add
	Sub
	Mul
	MulHigh // unsigned
	MulWideS
	MulWideU
	// A quotient or a remainder is anything if the divisor is 0, or if it overflows.
	DivS
	DivU
	RemS
	RemU
	// The third argument of these is a carry or a borrow, and must be 0 or 1.
	AddCarry
	Carry // out of the AddCarry of the same arguments
	SubBorrow
	Borrow

	And
	Or
	Xor
	// A shift's count is unsigned, and may exceed the width.
	Shl
	ShrS
	ShrU
	Rotate // left, by a count modulo the width
	MinS
	MaxS
	MinU
	MaxU
	OnesCount
	LeadingZeros
	Reverse

	Eq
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
	MulAdd // an FMA whose product a target may also round, as Go may for x*y + z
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
	// These work on two floats of 16 bits in an I32, of the PairKind Aux.
	PairAdd
	PairSub
	PairMul
	PairFMA

	Sext
	Zext
	Trunc
	Wrap // an I32 cut to Mem, and extended again
	SToF
	UToF
	FToS
	FToU
	FConv
	Bitcast
	ToHalf // to the bits in an I32
	FromHalf
	ToBFloat16
	Extract // the Mem at byte Aux of Args[0]
	Insert  // Args[0], with Args[1] as Mem at its byte Aux

	Offset // a pointer plus bytes

	Phi
	Local // the address of Sym, a new variable each time it runs
	Load  // Mem from Args[0] plus Aux

	Store   // Args[1] as Mem to Args[0] plus Aux
	Atomic  // the AtomicKind Aux on the Mem at Args[0]; returns the old value
	Barrier // of the block
	WarpBarrier
	Fence
	Shuffle // Args[0] from the lane that Args[1] and the ShuffleKind Aux choose
	Vote    // the VoteKind Aux on Args[0]
	Match   // a bit for each lane whose Args[0] is the same
	// Check stops the thread at Site unless Args[0]. The other arguments, up to two, are for
	// the message.
	Check
	Bound   // a Check under //gust:nobounds. A target may drop it, so nothing may be concluded from it.
	Print   // Args, for Site
	Faulted // whether a thread of the launch has stopped at a Check; false unless CanWait

	// All the threads of a block do these together, with the same scalars.
	TileLoad  // of a part of a matrix. What lies outside the matrix is 0.
	TileStore // likewise. What lies outside the matrix is not stored.
	TileFill  // with Args[0]
	TileTranspose
	TileDot    // Args[0] times Args[1], plus Args[2], of the DotKind Aux
	TileReduce // the ReduceKind Aux of each row or each column
	TileMap    // of the tiles that come first in Args. A single row or column is repeated.
	Input      // of an element function, by its number in Aux
	Yield      // the result of an element function, which ends there

	// The front end leaves the function of a TileMap in line, between a TileEach and a TileGather.
	TileEach
	TilePlace   // the InputRow or the InputCol, for the TileEach in Args[0]
	TileElement // of the tile Args[1], likewise
	TileGather  // the tile of all the Args[1], likewise

	// Only lowering makes these.
	Formula  // the function in [Func.Formulas] that Aux names, of Args[0]
	Param    // the native parameter that Aux names
	PtrToInt // of a global pointer
	IntToPtr // to a global pointer
	Call     // of the target's routine that Aux names
	// Assembly is the target's own instructions: the text of [Func.Assembly] that Aux names, in which $N is
	// an argument and #N a result of 32 bits. Its own value means nothing.
	Assembly
	Result // number Aux of the Assembly in Args[0]
	Report // a fault at Site, with two operands and the three coordinates of its block. The thread goes on.

	numOps
	firstUnstored = TileEach
)

// traits are what passes and the text need to know of an operation.
type traits uint32

const (
	pure       traits = 1 << iota // depends only on its arguments, and cannot fail
	effect                        // matters even if its result does not
	commutes                      // its first two arguments can be swapped
	costly                        // not worth computing on a path that does not need it
	rigid                         // it has a simpler form only if all its arguments are constants
	convergent                    // threads must execute it together, at one place in the code
	reads                         // the memory at Args[0]
	writes                        // the memory at Args[0]

	arithmetic
	bitwise
	comparison // of integers or pointers
	ordered    // a comparison other than for equality
	strict     // an ordered comparison that is false for equal arguments
	unsigned

	hasMem
	hasNumber // in Aux
	hasSymbol
	hasSite
	hasTile
)

// opInfo describes an operation.
//
// A signature has a letter for the result, a colon, and a letter for each argument. A star
// repeats the last any number of times. Capitals that are alike stand for one type.
//
//   - nothing    b  Bool    w  I32    l  I64    s  F32    p  Ptr    m  Mem, as it is loaded
//     I  an integer     i  any integer     F  a float     f  any float
//     L  an integer or a Bool     C  an integer or a pointer     n  any number
//     V  an integer or a Vector     T  any type     t  a Tile     ?  any type, each its own
type opInfo struct {
	name, signature string
	traits          traits
	kinds           []string // the names of the values of Aux, if it chooses a kind
}

const (
	sum   = pure | arithmetic
	logic = pure | bitwise
	order = pure | comparison | ordered
	tiled = convergent | hasTile
)

var ops = [numOps]opInfo{
	Const:   {"const", "T:", pure, nil},
	Copy:    {"copy", "T:T", pure, nil},
	Arg:     {"arg", "m:", pure | hasMem | hasNumber | hasSymbol, nil},
	Length:  {"length", "l:", pure | hasMem | hasNumber, nil},
	Place:   {"place", "w:", pure, coordinateNames},
	Addr:    {"addr", "p:", pure | hasSymbol, nil},
	CanWait: {"canwait", "b:", pure, nil},

	InTurns: {"inturns", "b:", pure, nil},

	Add:       {"add", "I:II", sum | commutes, nil},
	Sub:       {"sub", "I:II", sum, nil},
	Mul:       {"mul", "I:II", sum | commutes, nil},
	MulHigh:   {"mulhigh", "I:II", sum | commutes, nil},
	MulWideS:  {"mulwides", "l:ww", sum | commutes, nil},
	MulWideU:  {"mulwideu", "l:ww", sum | commutes, nil},
	DivS:      {"divs", "I:II", sum | costly, nil},
	DivU:      {"divu", "I:II", sum | costly | unsigned, nil},
	RemS:      {"rems", "I:II", sum | costly, nil},
	RemU:      {"remu", "I:II", sum | costly | unsigned, nil},
	AddCarry:  {"addcarry", "I:III", sum | commutes, nil},
	Carry:     {"carry", "I:III", sum | commutes, nil},
	SubBorrow: {"subborrow", "I:III", sum, nil},
	Borrow:    {"borrow", "I:III", sum, nil},

	And:          {"and", "L:LL", logic | commutes, nil},
	Or:           {"or", "L:LL", logic | commutes, nil},
	Xor:          {"xor", "L:LL", logic | commutes, nil},
	Shl:          {"shl", "I:Iw", logic, nil},
	ShrS:         {"shrs", "I:Iw", logic, nil},
	ShrU:         {"shru", "I:Iw", logic | unsigned, nil},
	Rotate:       {"rotate", "I:Iw", pure, nil},
	MinS:         {"mins", "I:II", logic | commutes, nil},
	MaxS:         {"maxs", "I:II", logic | commutes, nil},
	MinU:         {"minu", "I:II", logic | commutes | unsigned, nil},
	MaxU:         {"maxu", "I:II", logic | commutes | unsigned, nil},
	OnesCount:    {"onescount", "w:I", pure, nil},
	LeadingZeros: {"leadingzeros", "w:I", pure, nil},
	Reverse:      {"reverse", "I:I", pure, nil},

	Eq:     {"eq", "b:CC", pure | comparison | commutes, nil},
	Ne:     {"ne", "b:CC", pure | comparison | commutes, nil},
	LtS:    {"lts", "b:II", order | strict, nil},
	LeS:    {"les", "b:II", order, nil},
	LtU:    {"ltu", "b:CC", order | strict | unsigned, nil},
	LeU:    {"leu", "b:CC", order | unsigned, nil},
	Select: {"select", "T:bTT", pure, nil},

	FAdd:      {"fadd", "F:FF", pure | rigid, nil},
	FSub:      {"fsub", "F:FF", pure | rigid, nil},
	FMul:      {"fmul", "F:FF", pure | rigid, nil},
	FDiv:      {"fdiv", "F:FF", pure | costly, nil},
	FMA:       {"fma", "F:FFF", pure | rigid, nil},
	MulAdd:    {"muladd", "F:FFF", pure | rigid, nil},
	FNeg:      {"fneg", "F:F", pure, nil},
	FAbs:      {"fabs", "F:F", pure | rigid, nil},
	FMin:      {"fmin", "F:FF", pure | rigid, nil},
	FMax:      {"fmax", "F:FF", pure | rigid, nil},
	Sqrt:      {"sqrt", "F:F", pure | rigid | costly, nil},
	Floor:     {"floor", "F:F", pure, nil},
	Ceil:      {"ceil", "F:F", pure, nil},
	FTrunc:    {"ftrunc", "F:F", pure, nil},
	RoundEven: {"roundeven", "F:F", pure, nil},
	NearExp2:  {"nearexp2", "s:s", pure | rigid, nil},
	NearRsqrt: {"nearrsqrt", "s:s", pure, nil},
	FEq:       {"feq", "b:FF", pure | rigid, nil},
	FNe:       {"fne", "b:FF", pure | rigid, nil},
	FLt:       {"flt", "b:FF", pure | rigid, nil},
	FLe:       {"fle", "b:FF", pure | rigid, nil},
	PairAdd:   {"pairadd", "w:ww", pure, pairNames},
	PairSub:   {"pairsub", "w:ww", pure, pairNames},
	PairMul:   {"pairmul", "w:ww", pure, pairNames},
	PairFMA:   {"pairfma", "w:www", pure, pairNames},

	Sext:       {"sext", "l:w", pure, nil},
	Zext:       {"zext", "l:w", pure, nil},
	Trunc:      {"trunc", "w:l", pure, nil},
	Wrap:       {"wrap", "m:w", pure | hasMem, nil},
	SToF:       {"stof", "f:i", pure, nil},
	UToF:       {"utof", "f:i", pure, nil},
	FToS:       {"ftos", "i:f", pure, nil},
	FToU:       {"ftou", "i:f", pure, nil},
	FConv:      {"fconv", "f:f", pure, nil},
	Bitcast:    {"bitcast", "n:n", pure, nil},
	ToHalf:     {"tohalf", "w:s", pure, nil},
	FromHalf:   {"fromhalf", "s:w", pure, nil},
	ToBFloat16: {"tobfloat16", "w:s", pure, nil},
	Extract:    {"extract", "m:V", pure | hasMem | hasNumber, nil},
	Insert:     {"insert", "V:Vm", pure | hasMem | hasNumber, nil},

	Offset: {"offset", "p:pl", pure, nil},

	Phi:   {"phi", "T:T*", 0, nil},
	Local: {"local", "p:", hasSymbol, nil},
	Load:  {"load", "m:p", reads | hasMem | hasNumber, nil},

	Store:       {"store", "-:pm", effect | writes | hasMem | hasNumber, nil},
	Atomic:      {"atomic", "m:pm*", effect | reads | writes | hasMem, atomicNames},
	Barrier:     {"barrier", "-:", effect | convergent, nil},
	WarpBarrier: {"warpbarrier", "-:", effect | convergent, nil},
	Fence:       {"fence", "-:", effect, nil},
	Shuffle:     {"shuffle", "w:ww", effect | convergent, shuffleNames},
	Vote:        {"vote", "L:b", effect | convergent, voteNames},
	Match:       {"match", "w:I", effect | convergent, nil},
	Check:       {"check", "-:bl*", effect | hasSite, nil},
	Bound:       {"bound", "-:bl*", effect | hasSite, nil},
	Print:       {"print", "-:l*", effect | hasSite, nil},
	Faulted:     {"faulted", "b:", effect, nil},

	TileLoad:      {"tileload", "t:pllllll*", tiled | reads, nil},
	TileStore:     {"tilestore", "-:plllllt", tiled | effect | writes, nil},
	TileFill:      {"tilefill", "t:nl*", tiled, nil},
	TileTranspose: {"tiletranspose", "t:t", tiled, nil},
	TileDot:       {"tiledot", "t:ttt", tiled, dotNames},
	TileReduce:    {"tilereduce", "t:t", tiled, reduceNames},
	TileMap:       {"tilemap", "t:?*", tiled, nil},
	Input:         {"input", "T:", pure | hasNumber, nil},
	Yield:         {"yield", "-:n", effect, nil},

	TileEach:    {"tileeach", "w:", effect, nil},
	TilePlace:   {"tileplace", "w:w", hasNumber, nil},
	TileElement: {"tileelement", "n:wt", tiled | effect, nil},
	TileGather:  {"tilegather", "t:wn", tiled | effect, nil},

	Formula:  {"formula", "f:f", pure | rigid | costly | hasNumber, nil},
	Param:    {"param", "T:", pure | hasNumber, nil},
	PtrToInt: {"ptrtoint", "l:p", pure, nil},
	IntToPtr: {"inttoptr", "p:l", pure, nil},
	Call:     {"call", "T:l*", effect | hasNumber, nil},
	Assembly: {"assembly", "w:?*", effect | convergent | hasNumber, nil},
	Result:   {"result", "n:w", hasNumber, nil},
	Report:   {"report", "-:llwww", effect | hasSite, nil},
}

func (op Op) has(t traits) bool { return ops[op].traits&t != 0 }

func (op Op) String() string { return ops[op].name }

// Pure reports whether the operation can run anywhere that its arguments are known.
func (op Op) Pure() bool { return op.has(pure) }

// HasEffect reports whether the operation matters even if its result does not.
func (op Op) HasEffect() bool { return op.has(effect) }

// Rigid reports whether op is pure, and has a simpler form only if all its arguments are constants.
func (op Op) Rigid() bool { return op.has(rigid) }

// Costly reports whether a device takes many instructions for the operation.
func (op Op) Costly() bool { return op.has(costly) }

// Convergent reports whether threads must execute the operation together, at one place in the code.
func (op Op) Convergent() bool { return op.has(convergent) }

// Compares reports whether the operation is a comparison of integers or pointers.
func (op Op) Compares() bool { return op.has(comparison) }

// Orders reports whether the operation is such a comparison, and not one for equality.
func (op Op) Orders() bool { return op.has(ordered) }

// Strict reports whether the operation orders its arguments, and is false for equal ones.
func (op Op) Strict() bool { return op.has(strict) }

// Unsigned reports whether the operation reads its arguments as having no sign.
func (op Op) Unsigned() bool { return op.has(unsigned) }

var negations = [numOps]Op{Eq: Ne, Ne: Eq, LtS: LeS, LeS: LtS, LtU: LeU, LeU: LtU}

// Negated returns the comparison for which "y Negated x" is true exactly when "x op y" is false.
func (op Op) Negated() Op { return negations[op] }

// Kind returns the name of the Aux of v, which must choose a kind.
func (v *Value) Kind() string { return ops[v.Op].kinds[v.Aux] }

// Reads reports whether v reads the memory at its first argument.
func (v *Value) Reads() bool { return v.Op.has(reads) && (v.Op != Atomic || v.Aux != AtomicStore) }

// Writes reports whether v may write the memory at its first argument.
func (v *Value) Writes() bool { return v.Op.has(writes) && (v.Op != Atomic || v.Aux != AtomicLoad) }
