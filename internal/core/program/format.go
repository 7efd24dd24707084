package program

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Words returns the number of operand words that a thread reports for s.
func (s *Site) Words() int {
	n := len(s.Types)
	for _, o := range s.Operands {
		n += o.words()
	}
	return n
}

// Printable returns an error unless the text of s is what package fmt gives for its
// format and the Go values that its operands stand for. The values make no difference.
func (s *Site) Printable() error {
	_, err := s.sprintf(nil)
	return err
}

// format returns the text of s for the operand words that a thread reported.
func (s *Site) format(words []uint64) string {
	if len(s.Operands) > 0 {
		text, _ := s.sprintf(words) // the compiler refuses a site that is not printable
		return text
	}
	operands := make([]any, min(len(s.Types), len(words)))
	for i := range operands {
		switch w := words[i]; s.Types[i] {
		case 'i':
			operands[i] = int64(w)
		case 'f':
			operands[i] = math.Float32frombits(uint32(w))
		case 'd':
			operands[i] = math.Float64frombits(w)
		case 'b':
			operands[i] = w != 0
		default:
			operands[i] = w
		}
	}
	return fmt.Sprintf(s.Text, operands...)
}

// directive is a verb with its flags. A width or a precision that is absent is -1.
type directive struct {
	flags            string
	width, precision int
	verb             rune
}

var plainly = directive{width: -1, precision: -1, verb: 'v'}

// apply formats a value of a predeclared type.
func (d directive) apply(verb rune, x any) string {
	format := "%" + d.flags
	if d.width > 0 {
		format += strconv.Itoa(d.width)
	}
	if d.precision >= 0 {
		format += "." + strconv.Itoa(d.precision)
	}
	return fmt.Sprintf(format+string(verb), x)
}

// has reports whether d is %v with a flag that changes how a struct is printed.
func (d directive) has(flag string) bool { return d.verb == 'v' && strings.Contains(d.flags, flag) }

// printer follows a format. The program that prints need not have the operands' types,
// so fmt can be left only their numbers and strings.
type printer struct {
	strings.Builder
	rest     string // of the format
	operands []*operandValue
	next     int  // the operand that a verb or a * takes
	indexed  bool // the format has chosen an operand
	err      error
}

func (s *Site) sprintf(words []uint64) (string, error) {
	p := &printer{rest: s.Text, operands: decode(s.Operands, words)}
	for p.err == nil {
		literal, rest, found := strings.Cut(p.rest, "%")
		p.WriteString(literal)
		if !found {
			break
		}
		p.rest = rest
		p.directive()
	}
	if !p.indexed {
		p.extras()
	}
	return p.String(), p.err
}

// fail keeps the first reason why the text is not that of package fmt.
func (p *printer) fail(format string, args ...any) {
	p.err = cmp.Or(p.err, fmt.Errorf(format, args...))
}

// directive prints what follows a percent sign.
func (p *printer) directive() {
	start := p.rest
	d := directive{flags: p.run("+-# 0"), precision: -1}
	d.width = p.width(&d.flags)
	if p.skip(".") {
		d.precision = p.precision()
	}
	valid := p.index()
	verb, size := utf8.DecodeRuneInString(p.rest)
	d.verb, p.rest = verb, p.rest[size:]
	switch {
	case !valid || size == 0 || strings.ContainsRune("+-# .*[0123456789", verb) || max(d.width, d.precision) > widest:
		p.fail("%q is not a well-formed verb for these operands", "%"+strings.TrimSuffix(start, p.rest))
	case verb == '%':
		p.WriteByte('%')
	case p.next == len(p.operands):
		fmt.Fprintf(p, "%%!%c(MISSING)", verb)
	default:
		p.operand(d, p.operands[p.next])
		p.next++
	}
}

// widest is the largest width or precision that package fmt takes.
const widest = 1_000_000

func (p *printer) width(flags *string) int {
	if !p.skipStar() {
		return p.number(-1)
	}
	n, ok := p.integer()
	if !ok {
		p.WriteString("%!(BADWIDTH)")
	}
	if n < 0 {
		*flags = strings.ReplaceAll(*flags, "0", "") + "-"
	}
	return max(n, -n)
}

func (p *printer) precision() int {
	if !p.skipStar() {
		return p.number(0)
	}
	n, ok := p.integer()
	if !ok || n < 0 {
		p.WriteString("%!(BADPREC)")
		return -1
	}
	return n
}

// integer takes the operand of a *.
func (p *printer) integer() (n int, ok bool) {
	if p.next == len(p.operands) {
		return 0, false
	}
	p.next++
	switch x := p.operands[p.next-1].basic.(type) {
	case int64:
		if -widest <= x && x <= widest {
			return int(x), true
		}
	case uint64:
		if x <= widest {
			return int(x), true
		}
	}
	return 0, false
}

// skipStar passes a * and any index before it, if the format goes on with those.
func (p *printer) skipStar() bool {
	start, next := p.rest, p.next
	if p.index() && p.skip("*") {
		return true
	}
	p.rest, p.next = start, next
	return false
}

// index follows an operand's index, if there is one, and reports whether it is valid.
func (p *printer) index() bool {
	if !p.skip("[") {
		return true
	}
	n := p.number(0)
	if !p.skip("]") || n < 1 || n > len(p.operands) {
		return false
	}
	p.next, p.indexed = n-1, true
	return true
}

func (p *printer) number(absent int) int {
	digits := p.run("0123456789")
	if digits == "" {
		return absent
	}
	n, _ := strconv.Atoi(digits) // a number out of range gives the largest int
	return n
}

func (p *printer) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// run passes the characters that are in a set, and returns them.
func (p *printer) run(set string) string {
	start := p.rest
	p.rest = strings.TrimLeft(start, set)
	return start[:len(start)-len(p.rest)]
}

// extras prints the operands that the format has left over.
func (p *printer) extras() {
	extras := p.operands[p.next:]
	if len(extras) == 0 {
		return
	}
	p.WriteString("%!(EXTRA ")
	for i, v := range extras {
		if i > 0 {
			p.WriteString(", ")
		}
		p.WriteString(p.typeOf(v) + "=")
		p.operand(plainly, v)
	}
	p.WriteString(")")
}
