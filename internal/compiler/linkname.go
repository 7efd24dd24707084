package compiler

import (
	"fmt"
	"go/types"
)

// A launch compares each string that a kernel was computed from with the host's, since the linker can
// set it. A generated file reaches another package's unexported one by the linker's name for it.

// A linkname is a variable of a generated file that stands for such a string.
type linkname struct {
	name      string
	condition string // of its file
}

// linknames are by the path of the declaring package and the linker's name. A package can declare each only once.
type linknames map[[2]string]linkname

// declare gives a draft a name for v, which an earlier file of its package may have declared.
func (all linknames) declare(d *draft, v *types.Var) error {
	symbol := linkerPath(v.Pkg().Path()) + "." + v.Name()
	key := [2]string{d.home.Path(), symbol}
	l, known := all[key]
	if !known {
		l = linkname{d.declare(fmt.Sprint(d.variable, "String", len(d.linked))), d.group.condition}
		all[key] = l
		fmt.Fprintf(&d.calls, "\n//go:linkname %s %s\nvar %[1]s string\n", l.name, symbol)
		fmt.Fprintf(&d.calls, "\nvar _ %s.Pointer // go:linkname needs the import\n", d.qualifier(types.Unsafe))
	}
	if l.condition != "" && l.condition != d.group.condition {
		return fmt.Errorf("%s: kernels in files with different build constraints depend on the string %s; give their files one constraint", d.home.Path(), symbol)
	}
	d.linked[v] = l.name
	return nil
}
