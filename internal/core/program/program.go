// Package program is what gust's compiler and its runtime agree on: the text in
// which compiled Go kernels are stored, the layout of their arguments, and the
// [Report] through which they tell of faults and print.
//
// # The text
//
// Each line is a keyword and its fields. Strings are quoted as in Go.
//
//	gust kernels VERSION
//	id ID                                       a hash of the lines up to the code; it tells the program's sites from others'
//	kernel "NAME" "SYMBOL"
//	param "NAME" KIND TYPE SIZE ALIGN ACCESS    see [Param]
//	site KIND "FILE" LINE "TEXT" "TYPES"        see [Site]
//	operand KIND "TYPE" "FIELD" PARTS METHODS "TEXT"    from version 2 on; see [Operand]
//	code TARGET
//
// A param or a site is of the last kernel, and an operand is of the last site. The code
// follows its line, up to the next line that starts with "code ". The only target so far
// is "ptx".
package program

import (
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gustgpu/gust/internal/core/failure"
)

// Version is the one that the compiler writes, of the text, the arguments and the report
// together. Whatever changes one of them needs a new number, and the old ones must go on
// working.
const Version = 2

// PTX names the target of NVIDIA's devices.
const PTX = "ptx"

// Program is the compiled kernels of one package.
type Program struct {
	Version int // from 1 to [Version]
	ID      uint64
	Kernels []*Kernel
	Code    map[string]string // by target
}

// Kernel is a compiled Go function. In the code it has one parameter: a block of
// 64-bit words, of which the first leads to a [Report] and the rest hold
// the Params in order.
type Kernel struct {
	Name, Symbol string
	Params       []Param
	Sites        []*Site
	Program      *Program
}

// Symbol returns the name in PTX of a kernel. No other name in a module is like it.
func Symbol(name string) string {
	symbol := "go_"
	for _, r := range name {
		if r < 0x80 {
			symbol += string(r)
		} else {
			symbol += fmt.Sprintf("$%x$", r)
		}
	}
	return symbol
}

// ParamKind says how an argument is passed.
type ParamKind string

// The kinds of parameter.
const (
	Slice   ParamKind = "slice"   // an address and a number of elements
	Pointer ParamKind = "pointer" // an address
	Value   ParamKind = "value"   // its bytes, as Go lays them out
)

// Param is a parameter of a Go function.
type Param struct {
	Name string
	Kind ParamKind
	Type string // of a value or an element: a basic type's name, or else "composite"
	// Size is that of a value or an element. Align divides the address of the memory.
	Size, Align int
	Written     bool // the kernel may write through it
}

// Words returns the room that p takes among the arguments.
func (p Param) Words() int {
	switch p.Kind {
	case Slice:
		return 2
	case Pointer:
		return 1
	}
	return (p.Size + 7) / 8
}

// Words returns the size of the block that holds the arguments for params.
func Words(params []Param) int {
	n := 1
	for _, p := range params {
		n += p.Words()
	}
	return n
}

// SiteKind says what happens at a [Site].
type SiteKind string

// The kinds of site.
const (
	Stops  SiteKind = "fault"
	Prints SiteKind = "print"
)

// Site is a place where a kernel can fault or print.
type Site struct {
	Kind SiteKind
	File string
	Line int
	Text string // a format for package fmt
	// Types has a letter for each operand of a check, and in version 1 of any site: i for
	// an int64, u for a uint64, f for a float32, d for a float64, and b for a bool.
	Types string
	// Operands takes the place of Types where the kernel's source gives the operands.
	Operands []Operand
}

// Prints reports whether the kernel can print.
func (k *Kernel) Prints() bool {
	return slices.ContainsFunc(k.Sites, func(s *Site) bool { return s.Kind == Prints })
}

// A site's key, which the device reports, is the program's ID followed by this many
// bits that count the sites of all its kernels.
const siteBits = 24

// MaxSites is the most sites that a program can have.
const MaxSites = 1 << siteBits

// Identify gives p an ID that depends on its kernels, and is not 0.
func (p *Program) Identify() { p.ID = p.hash() }

func (p *Program) hash() uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(p.describe())) // it cannot fail
	return hash.Sum64()>>siteBits | 1
}

// Key returns what the device reports for the program's site number n.
func (p *Program) Key(n int) uint64 { return p.ID<<siteBits | uint64(n) }

// quote keeps out the one character that would end a raw string in Go.
func quote(s string) string { return strings.ReplaceAll(strconv.QuoteToASCII(s), "`", `\x60`) }

func (p *Program) describe() string {
	var text strings.Builder
	for _, k := range p.Kernels {
		fmt.Fprintf(&text, "kernel %s %s\n", quote(k.Name), quote(k.Symbol))
		for _, param := range k.Params {
			access := "read"
			if param.Written {
				access = "write"
			}
			fmt.Fprintf(&text, "param %s %s %s %d %d %s\n", quote(param.Name), param.Kind, param.Type, param.Size, param.Align, access)
		}
		for _, s := range k.Sites {
			fmt.Fprintf(&text, "site %s %s %d %s %q\n", s.Kind, quote(s.File), s.Line, quote(s.Text), s.Types)
			for _, o := range s.Operands {
				fmt.Fprintf(&text, "operand %s %s %s %d %d %s\n", o.Kind, quote(o.Type), quote(o.Field), o.Parts, o.Methods, quote(o.Text))
			}
		}
	}
	return text.String()
}

// String returns the text of p.
func (p *Program) String() string {
	text := fmt.Sprintf("gust kernels %d\nid %#x\n%s", p.Version, p.ID, p.describe())
	for _, target := range slices.Sorted(maps.Keys(p.Code)) {
		text += "code " + target + "\n" + p.Code[target]
	}
	return text
}

// Parse reads the text of a program.
func Parse(text string) (*Program, error) {
	var version int
	first, text, _ := strings.Cut(text, "\n")
	if _, err := fmt.Sscanf(first, "gust kernels %d", &version); err != nil {
		return nil, failure.Invalidf("the text is not one that gust build wrote; run gust build again")
	}
	if version < 1 || version > Version {
		return nil, failure.Newf(errors.ErrUnsupported, "the kernels are stored in version %d, and this gust reads versions 1 to %d; update gust, or run its gust build", version, Version)
	}
	sections := strings.Split(text, "\ncode ")
	p := &Program{Version: version, Code: make(map[string]string)}
	for line := range strings.Lines(sections[0]) {
		if err := p.parseLine(line); err != nil {
			return nil, failure.Invalidf("the stored kernels are damaged at %q (%w); run gust build again", strings.TrimSpace(line), err)
		}
	}
	// The runtime trusts these lines for the order of commands and the size of a report.
	if p.ID != p.hash() {
		return nil, failure.Invalidf("the stored kernels were changed after gust build wrote them; run it again")
	}
	for _, section := range sections[1:] {
		target, code, _ := strings.Cut(section, "\n")
		p.Code[target] = code
	}
	return p, nil
}

// MaxWords bounds the arguments of a kernel, at what every device takes.
const MaxWords = 4096 / 8

func (p *Program) parseLine(line string) (err error) {
	keyword, fields, _ := strings.Cut(line, " ")
	switch keyword {
	case "id":
		_, err = fmt.Sscanf(fields, "%v", &p.ID)
		return err
	case "kernel":
		k := &Kernel{Program: p}
		p.Kernels = append(p.Kernels, k)
		_, err = fmt.Sscanf(fields, "%q %q", &k.Name, &k.Symbol)
		return err
	}
	if len(p.Kernels) == 0 {
		return errors.New("no kernel precedes it")
	}
	switch k := p.Kernels[len(p.Kernels)-1]; keyword {
	case "param":
		var param Param
		var access string
		_, err = fmt.Sscanf(fields, "%q %s %s %d %d %s", &param.Name, &param.Kind, &param.Type, &param.Size, &param.Align, &access)
		param.Written = access != "read"
		k.Params = append(k.Params, param)
		if err == nil && (param.Size < 1 || param.Align < 1 || !slices.Contains([]ParamKind{Slice, Pointer, Value}, param.Kind) || uint(Words(k.Params)) > MaxWords) {
			return errors.New("no such parameter is possible")
		}
	case "site":
		s := new(Site)
		k.Sites = append(k.Sites, s)
		_, err = fmt.Sscanf(fields, "%s %q %d %q %q", &s.Kind, &s.File, &s.Line, &s.Text, &s.Types)
	case "operand":
		if len(k.Sites) == 0 {
			return errors.New("no site precedes it")
		}
		var o Operand
		_, err = fmt.Sscanf(fields, "%s %q %q %d %d %q", &o.Kind, &o.Type, &o.Field, &o.Parts, &o.Methods, &o.Text)
		s := k.Sites[len(k.Sites)-1]
		s.Operands = append(s.Operands, o)
	default:
		return errors.New("no such keyword")
	}
	return err
}
