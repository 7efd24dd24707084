package memory

import "reflect"

// Access is what a command does with a range of memory.
type Access uint8

// The kinds of access.
const (
	ReadWrite Access = iota
	Read
	Overwrite // writes every byte, and reads none first
)

// Use is a range of memory and what a command does with it.
type Use struct {
	Region
	Access Access
}

// Declared is a [Span] whose access its user has declared.
type Declared struct {
	Use
	element reflect.Type
	opaque  bool
}

// Declare returns s with an access. It does not make s escape.
func Declare(s Span, access Access) (d Declared) {
	d.Region, d.opaque = orderedBy(s)
	d.Access = access
	if hidden := hide(s); hidden != nil {
		d.element = hidden.elementType()
	}
	return d
}

func (d *Declared) region() *Region {
	if d.opaque {
		return &noAddress
	}
	return &d.Region
}

func (d *Declared) madeUp() *Region           { return &d.Region }
func (d *Declared) elementType() reflect.Type { return d.element }

// UseOf returns the region of s, which may be nil, and its declared access.
func UseOf(s Span) Use {
	if d, ok := s.(*Declared); ok && d != nil {
		return d.Use
	}
	r, _ := orderedBy(s)
	return Use{Region: r}
}
