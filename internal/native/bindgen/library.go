package main

// A library says how to bind one set of headers.
//
// Patterns are those of path.Match. A parameter is matched as
// "function.parameter", by C names without a version suffix, and a field as
// "GoType.field". A pattern that matches nothing is an error.
type library struct {
	folder  string            // the package, from the repository's root
	product string            // its name in documentation and errors
	headers []string          // what to include
	shims   map[string]string // stand-ins for the files that the headers include
	defines []string          // macros to define first
	newer   string            // C declarations of functions that are newer than the headers
	skip    []string          // patterns of the typedefs and macros to leave out
	only    []string          // if set, patterns of all the functions, typedefs and macros to bind
	members []string          // if set, patterns of all the enums' constants to bind, apart from the status enum's

	prefixes       []string          // dropped from names; the first that fits
	suffix         string            // dropped from the names of functions
	typeSuffix     string            // dropped from the names of types
	words          map[string]string // spellings of words, by their upper case
	rename         map[string]string // Go names, by C name, where the rules give a poor one
	parameterNames map[string]string // Go names for parameters, by C name
	notes          map[string]string // more documentation, by Go name

	// status is the enum that functions return, whose zero is success. Without
	// one they return nothing or an integer, and the package needs no Error.
	status      string
	errorPrefix string // of the constants for failures
	// If the status is an integer type, its failures are the negative macros. A
	// function may then report it through its last parameter, of this name, which
	// callCreate appends.
	statusParameter string

	statusVerb string // prints a status that has no name; "%d" by default
	wrapErrors bool   // an error starts with the name of the function that returned it

	defers         bool // Lib has the method Into, for calls whose cost is that of a launch
	scoped         bool // Lib has the method In, for calls that need a current CUDA context
	ownConstructor bool // the package writes by hand what takes the place of New

	// versions is nil unless the headers say when each symbol appeared.
	versions *versions

	// A pointer to one mutable scalar or handle is an out-parameter, and
	// becomes a result. A pointer that might be something else (see suspicious)
	// must match one of these two lists.
	results  []string // parameters that receive exactly one value, and are never read
	pointers []string // arrays, buffers, values that are read, and options that matter

	// types overrides the Go types of parameters (for a result, the type of the
	// value) and fields. Every void pointer in a struct needs one, as the
	// collector must never see an integer or a device address as a pointer.
	types map[string]string

	// seam makes each method try Lib's field impl first, passing its field
	// context. Pointers given to an interface escape, which also keeps those
	// that C retains off the stack; borrowed lists the pointers that must not escape.
	// Such a package writes by hand Lib, its methods call and callGeneral, and Error.
	seam     bool
	borrowed []string
}

// versions describes typedefs of function pointers such as
// PFN_cuCtxCreate_v12050, one for each symbol in a function's history.
type versions struct {
	prefix   string // before the function's name
	baseline int    // the oldest version that must work
}
