package program

import (
	"math"
	"strings"
)

// OperandKind says how an [Operand] is reported and printed.
type OperandKind string

// The kinds of operand. A bool or a number is one word, and a complex number is two.
const (
	Bool       OperandKind = "bool"
	Int        OperandKind = "int"
	Uint       OperandKind = "uint"
	Float32    OperandKind = "float32"
	Float64    OperandKind = "float64"
	Complex64  OperandKind = "complex64"
	Complex128 OperandKind = "complex128"
	String     OperandKind = "string" // a constant
	Array      OperandKind = "array"
	Bytes      OperandKind = "bytes" // an array of a type whose underlying type is uint8
	Struct     OperandKind = "struct"
)

// Methods is a set of the methods that package fmt would call on an [Operand].
type Methods uint8

// The methods. Only the last can be followed without the type's code.
const (
	HasFormat Methods = 1 << iota
	HasGoString
	HasError
	HasString
	// HasFloatString stands for a String method that prints a float32 with %v. That
	// number is a word before the operand's others.
	HasFloatString
)

// Operand describes a Go value that a kernel prints. In a list, an array is followed by
// its elements, and a struct by its fields.
type Operand struct {
	Kind    OperandKind
	Type    string // as %T prints it, or "" if the compiler cannot tell
	Field   string // its name, in a struct
	Parts   int    // the number of its elements or fields
	Methods Methods
	Text    string // of a string
}

// words returns the words that a thread reports for o itself, without its parts.
func (o Operand) words() int {
	n := 1
	switch o.Kind {
	case String, Array, Bytes, Struct:
		n = 0
	case Complex64, Complex128:
		n = 2
	}
	if o.Methods&HasFloatString != 0 {
		n++
	}
	return n
}

// verbs returns the verbs that suit a value with no parts. The first prints as %v does.
func (k OperandKind) verbs() string {
	switch k {
	case Bool:
		return "tv"
	case Int, Uint:
		return "dvbcoOqxXU"
	case String:
		return "svqxX"
	}
	return "gvbeEfFGxX"
}

// operandValue is an operand with what a thread reported for it.
type operandValue struct {
	Operand
	basic any     // the value, if it has no parts
	float float32 // for HasFloatString
	parts []*operandValue
}

// decoder holds the operands and the words that are still to be paired.
type decoder struct {
	operands []Operand
	words    []uint64
}

// decode pairs the next operand with its words. Missing words count as zeros.
func decode(operands []Operand, words []uint64) (values []*operandValue) {
	d := &decoder{operands, words}
	for len(d.operands) > 0 {
		values = append(values, d.value())
	}
	return values
}

func (d *decoder) word() (w uint64) {
	if len(d.words) > 0 {
		w, d.words = d.words[0], d.words[1:]
	}
	return w
}

func (d *decoder) float32() float32 { return math.Float32frombits(uint32(d.word())) }

func (d *decoder) float64() float64 { return math.Float64frombits(d.word()) }

func (d *decoder) value() *operandValue {
	v := &operandValue{Operand: d.operands[0]}
	d.operands = d.operands[1:]
	if v.Methods&HasFloatString != 0 {
		v.float = d.float32()
	}
	switch v.Kind {
	case Bool:
		v.basic = d.word() != 0
	case Int:
		v.basic = int64(d.word())
	case Uint:
		v.basic = d.word()
	case Float32:
		v.basic = d.float32()
	case Float64:
		v.basic = d.float64()
	case Complex64:
		v.basic = complex(d.float32(), d.float32())
	case Complex128:
		v.basic = complex(d.float64(), d.float64())
	case String:
		v.basic = v.Text
	}
	for len(v.parts) < v.Parts && len(d.operands) > 0 {
		v.parts = append(v.parts, d.value())
	}
	return v
}

// operand prints a whole operand.
func (p *printer) operand(d directive, v *operandValue) {
	switch d.verb {
	case 'T':
		p.WriteString(d.apply('s', p.typeOf(v)))
	case 'p':
		p.complain(d.verb, d, v)
	case 'w': // which only fmt.Errorf takes, and whose flags are those of %v
		d.verb = 'v'
		p.complain('w', d, v)
	default:
		p.value(d, v)
	}
}

func (p *printer) typeOf(v *operandValue) string {
	if v.Type == "" {
		p.fail("the text would have the name of a generic or embedding type, which only Go's compiler knows")
	}
	return v.Type
}

// textVerbs are the verbs that print a string.
const textVerbs = "vsqxX"

func (p *printer) value(d directive, v *operandValue) {
	switch {
	case p.method(d, v):
	case v.Kind == Bytes && d.verb != 'v' && strings.ContainsRune(textVerbs, d.verb):
		data := make([]byte, len(v.parts))
		for i, part := range v.parts {
			b, _ := part.basic.(uint64)
			data[i] = byte(b)
		}
		p.WriteString(d.apply(d.verb, data))
	case v.basic == nil:
		p.composite(d, v, p.value)
	case strings.ContainsRune(v.Kind.verbs(), d.verb):
		p.WriteString(d.apply(d.verb, v.basic))
	default:
		p.complain(d.verb, d, v)
	}
}

// method reports whether package fmt would leave the printing of v to a method.
func (p *printer) method(d directive, v *operandValue) bool {
	var name string
	switch {
	case v.Methods&HasFormat != 0:
		name = "Format"
	case d.has("#") && v.Methods&HasGoString != 0:
		name = "GoString"
	case d.has("#") || !strings.ContainsRune(textVerbs, d.verb):
		return false
	case v.Methods&HasError != 0:
		name = "Error"
	case v.Methods&HasString != 0:
		name = "String"
	case v.Methods&HasFloatString != 0:
		p.WriteString(d.apply(d.verb, plainly.apply('v', v.float)))
		return true
	default:
		return false
	}
	p.fail("%%%c would call the method %s", d.verb, strings.TrimPrefix(v.Type+"."+name, "."))
	return true
}

// composite prints an array or a struct, and has part print each element or field.
func (p *printer) composite(d directive, v *operandValue, part func(directive, *operandValue)) {
	opening, separator, closing := "[", " ", "]"
	if d.has("#") {
		opening, separator, closing = p.typeOf(v)+"{", ", ", "}"
	} else if v.Kind == Struct {
		opening, closing = "{", "}"
	}
	p.WriteString(opening)
	for i, inner := range v.parts {
		if i > 0 {
			p.WriteString(separator)
		}
		if v.Kind == Struct && (d.has("+") || d.has("#")) {
			p.WriteString(inner.Field + ":")
		}
		part(d, inner)
	}
	p.WriteString(closing)
}

// complain prints the note for a verb that does not suit v.
func (p *printer) complain(verb rune, d directive, v *operandValue) {
	p.WriteString("%!" + string(verb) + "(" + p.typeOf(v) + "=")
	p.bare(d, v)
	p.WriteString(")")
}

// bare prints v in its default format, with the flags of d, and calls no method.
func (p *printer) bare(d directive, v *operandValue) {
	switch {
	case v.basic == nil:
		p.composite(d, v, p.bare)
	case d.verb == 'v':
		p.WriteString(d.apply('v', v.basic))
	default:
		p.WriteString(d.apply(rune(v.Kind.verbs()[0]), v.basic))
	}
}
