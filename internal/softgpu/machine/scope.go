package machine

import (
	"strconv"

	"github.com/gustgpu/gust/internal/format/ptx"
)

// A symbol is what a name stands for: a register, a *variable, a *label, a
// *function or an external.
type symbol any

// An external is a function or a variable that the module declares but does not define.
type external struct{}

// A register is one declared register, or one of a numbered set.
type register struct {
	*ptx.Variable
	number int
}

// A variable is an object in memory.
type variable struct {
	*ptx.Variable
	// inFrame is set for a variable that each call has its own copy of, in local memory: local
	// variables, and all parameters but a kernel's.
	inFrame bool
	// offset is in the frame, the kernel's parameters or the constant bank.
	offset int
	// index is in Program.globals.
	index int
	// referents holds the address that each relocation stands for.
	referents []constant
}

// fixedAddress returns the address, in its own space, of a global or constant
// variable or a kernel's parameter.
func (v *variable) fixedAddress() constant {
	switch v.Space {
	case ptx.Global:
		return constant{global: v}
	case ptx.Parameter:
		return constant{value: paramBase + uint64(v.offset)}
	default:
		return constant{value: uint64(v.offset)}
	}
}

type label struct {
	*ptx.Label
	pc int
}

// A scope holds the names of a module or of a block.
type scope struct {
	outer    *scope
	names    map[string]symbol
	numbered map[string]*ptx.Variable // by the name before the <
}

func newScope(outer *scope) *scope {
	return &scope{outer: outer, names: map[string]symbol{}, numbered: map[string]*ptx.Variable{}}
}

func (s *scope) find(name string) symbol {
	// Try every way to split off a number, since a set's name can end in a digit.
	const maxDigits = 7
	for ; s != nil; s = s.outer {
		if s.names[name] != nil {
			return s.names[name]
		}
		for i := len(name) - 1; i > 0 && i >= len(name)-maxDigits && '0' <= name[i] && name[i] <= '9'; i-- {
			set := s.numbered[name[:i]]
			if set != nil {
				if n, err := strconv.Atoi(name[i:]); err == nil && n < set.Count && (name[i] != '0' || i == len(name)-1) {
					return register{set, n}
				}
			}
		}
	}
	return nil
}

func (c *compiler) declare(name string, line int, s symbol) {
	c.line = line
	if c.scope.names[name] != nil && name != "_" {
		c.invalid("%s is defined twice", name)
	}
	c.scope.names[name] = s
}

func (c *compiler) declareRegister(v *ptx.Variable) {
	c.line = v.Line
	switch {
	case len(v.Dims) > 0:
		c.invalid("register %s is an array", v.Name)
	case !v.Numbered:
		c.declare(v.Name, v.Line, register{Variable: v})
	case c.scope.numbered[v.Name] != nil:
		c.invalid("%s is defined twice", v.Name)
	default:
		c.scope.numbered[v.Name] = v
	}
}

// lookup returns what name stands for. It fails unless the module defines it.
func (c *compiler) lookup(name string) symbol {
	s := c.scope.find(name)
	switch s.(type) {
	case nil:
		c.invalid("%s is not defined", name)
	case external:
		c.lacks("%s, which the module declares but does not define", name)
	}
	return s
}

// lookupAs is lookup for a name that must be of one kind. It returns the zero S on failure.
func lookupAs[S symbol](c *compiler, name, kind string) S {
	s, ok := c.lookup(name).(S)
	if !ok {
		c.invalid("%s is not %s", name, kind)
	}
	return s
}
