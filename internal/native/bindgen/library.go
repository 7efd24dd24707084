package main

// A library says how to bind one set of headers.
//
// Its package writes by hand the type Lib and the type Error, an int32, with
//
//	func (*Lib) call(symbol, ...ffi.Arg) error
//
// and, where a function needs them,
//
//	func (*Lib) callGeneral(symbol, ...ffi.Value) error
//	func (*Lib) callText(symbol, ...ffi.Arg) (string, error)
//	func (*Lib) callInteger(symbol, ...ffi.Arg) (uintptr, error)
//	func (*Lib) callVoid(symbol, ...ffi.Arg) error
//	func (*Lib) callCreate(symbol, ...ffi.Arg) (uintptr, error)
//
// Patterns are those of path.Match. A parameter is matched as
// "function.parameter", by C names without a version suffix, and a field as
// "GoType.field". A pattern that matches nothing is an error.
type library struct {
	folder  string            // the package, from the repository's root
	headers []string          // what to include
	shims   map[string]string // stand-ins for other headers that those include
	defines []string          // macros to define first
	skip    []string          // patterns of the typedefs and macros to leave out
	only    []string          // if set, patterns of all the functions, typedefs and macros to bind
	members []string          // if set, patterns of all the enums' constants to bind, but for the status's

	prefixes       []string          // dropped from names; the first that fits
	suffix         string            // dropped from the names of functions
	typeSuffix     string            // dropped from the names of types
	words          map[string]string // spellings of words, by their upper case
	rename         map[string]string // Go names, by C name, where the rules give a poor one
	parameterNames map[string]string // the same for parameters
	notes          map[string]string // more documentation, by Go name

	// status is the enum that functions return, whose zero is success. Without
	// one they return nothing or an integer, and the package needs no Error.
	status      string
	errorPrefix string // of its other constants
	// If the status is an integer type, its failures are the negative macros. A
	// function may then report it through its last parameter, of this name, which
	// callCreate appends.
	statusParameter string

	// versions is nil unless the headers say when each symbol appeared.
	versions *versions

	// A pointer to one mutable scalar or handle is an out-parameter, and
	// becomes a result. Any that might be more (see suspicious) must match
	// one of these two.
	results  []string // parameters that receive exactly one value, and are never read
	pointers []string // arrays, buffers, values that are read, and options that matter

	// types overrides the Go types of parameters (for a result, the type of the
	// value) and fields. Every void pointer in a struct needs one, as the
	// collector must never see an integer or a device address as a pointer.
	types map[string]string

	// reentrant lists the functions that may call back on the calling thread
	// although they take no function pointer.
	reentrant []string

	// seam makes each method try Lib's field impl first, passing its field
	// context. Pointers given to an interface escape, which also keeps those
	// that C retains off the stack; borrowed lists the ones that must not.
	seam     bool
	borrowed []string
}

// versions describes typedefs of function pointers such as
// PFN_cuCtxCreate_v12050, one for each symbol in a function's history.
type versions struct {
	prefix   string // before the function's name
	product  string // what the numbers are versions of
	baseline int    // the oldest version that must work
}
