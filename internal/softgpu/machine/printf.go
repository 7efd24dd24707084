package machine

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// maxText bounds a format, a string, a field's width and its precision.
const maxText = 1 << 16

// conversion matches a conversion of C's printf: flags, width, precision, length and verb.
var conversion = regexp.MustCompile(`%([-+ #0]*)(\*|\d*)(\.(?:\*|\d*))?(hh|h|ll|l|z|j|t|)([diouxXcspeEfFgGaA%])`)

// callPrintf returns the number of arguments that it used, as CUDA's does.
func callPrintf(w *warp, lane int, args []uint64) uint64 {
	if args[0] == 0 {
		return math.MaxUint32
	}
	p := printer{warp: w, lane: lane, next: args[1]}
	text := conversion.ReplaceAllStringFunc(w.text(lane, args[0], maxText), p.convert)
	if w.active != 0 && w.block.Print != nil {
		w.block.Print([]byte(text))
	}
	return p.used
}

// A printer walks through the arguments of one printf.
type printer struct {
	warp *warp
	lane int
	next uint64 // the address behind the last argument
	used uint64
}

func (p *printer) argument(size int) uint64 {
	address := (p.next + uint64(size) - 1) &^ uint64(size-1)
	p.next = address + uint64(size)
	p.used++
	return littleEndian(p.warp.bytesFrom(p.lane, address, size)[:size])
}

// number returns a width or a precision.
func (p *printer) number(text string) int {
	n, _ := strconv.Atoi(text) // "" gives zero, and an overflow the largest int
	if text == "*" {
		n = int(int32(p.argument(4)))
	}
	return max(min(n, maxText), -maxText)
}

// A field is how one value is to be printed.
type field struct {
	flags            string
	width, precision int // the precision is negative if there is none
	verb             byte
}

func (f field) has(flag string) bool { return strings.Contains(f.flags, flag) }

func (p *printer) convert(spec string) string {
	parts := conversion.FindStringSubmatch(spec)
	f := field{flags: parts[1], width: p.number(parts[2]), precision: -1, verb: parts[5][0]}
	if f.width < 0 {
		f.flags, f.width = f.flags+"-", -f.width
	}
	if parts[3] != "" {
		f.precision = p.number(parts[3][1:])
	}
	switch f.verb {
	case '%':
		return "%"
	case 'c':
		return f.pad("", string([]byte{byte(p.argument(4))}), false)
	case 's':
		return f.pad("", p.warp.text(p.lane, p.argument(8), int(min(uint(f.precision), maxText))), false)
	case 'p':
		address := p.argument(8)
		if address == 0 {
			return f.pad("", "(nil)", false)
		}
		return f.pad("0x", strconv.FormatUint(address, 16), false)
	case 'd', 'i', 'o', 'u', 'x', 'X':
		n := integer{64, f.verb == 'd' || f.verb == 'i'}
		if bits, ok := map[string]uint{"hh": 8, "h": 16, "": 32}[parts[4]]; ok {
			n.bits = bits
		}
		return f.integer(n, p.argument(int(max(n.bits/8, 4))))
	}
	return f.float(math.Float64frombits(p.argument(8)))
}

// pad fills the field, with zeros after the prefix if the flags and the value allow.
func (f field) pad(prefix, body string, zeros bool) string {
	if 'A' <= f.verb && f.verb <= 'Z' {
		prefix, body = strings.ToUpper(prefix), strings.ToUpper(body)
	}
	missing := max(f.width-len(prefix)-len(body), 0)
	switch {
	case f.has("-"):
		return prefix + body + strings.Repeat(" ", missing)
	case f.has("0") && zeros:
		return prefix + strings.Repeat("0", missing) + body
	}
	return strings.Repeat(" ", missing) + prefix + body
}

func (f field) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case f.has("+"):
		return "+"
	case f.has(" "):
		return " "
	}
	return ""
}

func (f field) integer(n integer, x uint64) string {
	prefix, base, magnitude := "", 10, n.extend(x)
	switch {
	case n.negative(x):
		prefix, magnitude = "-", -magnitude
	case n.signed:
		prefix = f.sign(false)
	case f.verb == 'o':
		base = 8
	case f.verb != 'u':
		base = 16
		if f.has("#") && magnitude != 0 {
			prefix = "0x"
		}
	}
	digits, least := strings.TrimPrefix(strconv.FormatUint(magnitude, base), "0"), f.precision
	if least < 0 {
		least = 1
	}
	if base == 8 && f.has("#") {
		least = max(least, len(digits)+1)
	}
	return f.pad(prefix, strings.Repeat("0", max(least-len(digits), 0))+digits, f.precision < 0)
}

func (f field) float(x float64) string {
	sign, verb := f.sign(math.Signbit(x)), f.verb|0x20
	x = math.Abs(x)
	switch {
	case math.IsNaN(x):
		return f.pad(sign, "nan", false)
	case math.IsInf(x, 0):
		return f.pad(sign, "inf", false)
	case verb == 'a':
		// Go pads the exponent to two digits, and C does not.
		digits := strings.NewReplacer("p+0", "p+", "p-0", "p-").Replace(strconv.FormatFloat(x, 'x', f.precision, 64))
		return f.pad(sign+"0x", digits[2:], true)
	case f.precision < 0:
		f.precision = 6
	}
	layout := "%.*" + string(verb)
	if f.has("#") {
		layout = "%#.*" + string(verb)
	}
	return f.pad(sign, fmt.Sprintf(layout, f.precision, x), true)
}
