package ir

import "slices"

// Launch is what code that was lowered from tiles needs of each launch, besides its arguments.
type Launch struct {
	SharedBytes int64 // of dynamic shared memory

	// Host is one block of integer operations on the arguments, which [Launch.Evaluate] runs. The
	// values below are its own.
	Host  *Func
	Suits *Value // whether the code is right for these arguments

	// Code with tensor maps has a second parameter. That starts with the size of the grid, in three
	// words of 64 bits, and has the maps from byte [TensorMapBytes] on.
	TensorMaps []TensorMap
	// Persistent says that each block does the work of several in turn. If the grid has more blocks than the
	// device runs at once, the device is to be given a row of that many instead.
	Persistent bool
}

// The size and the alignment of a tensor map as a device reads it.
const (
	TensorMapBytes = 128
	TensorMapAlign = 64
)

// HasTensorMaps reports whether there is a second parameter. The Launch may be nil.
func (l *Launch) HasTensorMaps() bool { return l != nil && len(l.TensorMaps) > 0 }

// ParameterBytes returns the size of the second parameter.
func (l *Launch) ParameterBytes() int { return (1 + len(l.TensorMaps)) * TensorMapBytes }

// TensorMapStep is the distance in bytes between the matrices that one tensor map describes.
const TensorMapStep = 16

// TensorMap tells a device's copy engine about the matrices of one shape that lie in a buffer. Its
// three coordinates are a column, a row, and the matrix's distance from Buffer in units of [TensorMapStep].
type TensorMap struct {
	Buffer, Rows, Cols, StrideBytes *Value
	Matrices                        *Value // a bound on the third coordinate
	ElementBytes                    int64
	// The part that one copy moves. The bytes of its row are also the width of its swizzle in shared memory.
	BoxRows, BoxCols int64
}

// Evaluate returns the bits of each value of l.Host, by ID, for the words that hold a launch's
// arguments. It reuses the memory of room.
func (l *Launch) Evaluate(words []uint64, room []int64) []int64 {
	bits := slices.Grow(room[:0], l.Host.values)[:l.Host.values]
	for _, v := range l.Host.Blocks[0].Values {
		if v.Op == Arg {
			bits[v.ID] = int64(words[v.Aux/8])
			continue
		}
		var args [3]int64
		for i, arg := range v.Args {
			args[i] = arg.In(bits)
		}
		bits[v.ID], _ = Evaluate(v, args[0], args[1], args[2])
	}
	return bits
}

// In returns the bits of v among the results of [Launch.Evaluate].
func (v *Value) In(bits []int64) int64 {
	if v.IsConst() {
		return v.Aux
	}
	return bits[v.ID]
}
