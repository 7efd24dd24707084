package startup

import (
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"
)

// The linker's flag -X can give any variable of type string another first value. So a group notes
// those that it reads, and a launch compares them with the host's.

func (g *Group) linkerMaySet(v *ssa.Global) bool {
	isString := types.Identical(v.Object().Type(), types.Typ[types.String])
	return isString && !g.home.standard && !g.program.Standalone && !g.program.InFallback(v.Object())
}

// LinkerMaySet reports whether o is a string to which the linker may have given another value.
func (o *Object) LinkerMaySet() bool { return o.linkable }

// Linked returns the strings that the group was computed from, and that the linker may set.
func (g *Group) Linked() []*Object { return g.linked }

// noteLinked follows a read of o, by the group or by one that it uses.
func (g *Group) noteLinked(o *Object) {
	if o.linkable && !slices.Contains(g.linked, o) {
		g.linked = append(g.linked, o)
	}
}

// overwriteLinked precedes a write to o, which the linker may have set.
func (m *machine) overwriteLinked(o *Object) {
	if slices.Contains(m.group.linked, o) {
		fail("reads the string %s and then sets it, so that a launch could not tell whether -ldflags had set it", o.Variable.Name())
	}
	// Go's compiler may make the result of an initializer the first value, which the linker then replaces.
	o.linkable = m.guard == nil && m.step.fn == nil
}
