package ir

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"

	"github.com/gustgpu/gust/internal/core/program"
)

// numbering gives things numbers in the order in which it first sees them.
type numbering[T comparable] struct {
	list    []T
	numbers map[T]int
}

func (n *numbering[T]) of(x T) int {
	number, ok := n.numbers[x]
	if !ok {
		if n.numbers == nil {
			n.numbers = make(map[T]int)
		}
		number, n.list = len(n.list), append(n.list, x)
		n.numbers[x] = number
	}
	return number
}

type printer struct {
	bytes.Buffer
	values    numbering[*Value]
	blocks    numbering[*Block]
	symbols   numbering[*Symbol]
	sites     numbering[*program.Site]
	places    numbering[*program.Place]
	functions numbering[*Func]
	at        *program.Place // of the last value
}

// Encode returns f as it is stored. docs/contributing/compiler.md describes the text of its code, in which
// nothing depends on the IDs of values and blocks.
func Encode(f *Func) *program.Kernel {
	var p printer
	p.place(f.At)
	symbols := f.Symbols()
	for _, s := range symbols {
		p.symbols.of(s)
	}
	for _, s := range symbols {
		p.symbol(s)
	}
	for _, formula := range f.Formulas {
		p.functions.of(formula)
	}
	p.code(f)
	for i, function := range p.functions.list {
		fmt.Fprintf(&p, "f%d\n", i)
		p.code(function)
	}
	return &program.Kernel{
		Name: f.Name, Symbol: program.Symbol(f.Name), Block: f.Threads, Params: f.Params, Variables: f.Variables,
		Places: p.places.list, Sites: p.sites.list, Code: p.String(),
	}
}

// String returns the text of the code of f.
func (f *Func) String() string { return Encode(f).Code }

// code writes the blocks of f, which are numbered anew, as are its values.
func (p *printer) code(f *Func) {
	p.values, p.blocks = numbering[*Value]{}, numbering[*Block]{}
	for _, b := range f.Blocks {
		p.blocks.of(b)
		for v := range b.All {
			if v.Type != Void {
				p.values.of(v)
			}
		}
	}
	for _, b := range f.Blocks {
		p.block(b)
	}
}

func (p *printer) place(o *Origin) *program.Place {
	if o == nil || o.Place == nil {
		return nil
	}
	p.addPlace(o.Place)
	return o.Place
}

// addPlace numbers a place after its callers.
func (p *printer) addPlace(place *program.Place) {
	if _, known := p.places.numbers[place]; place != nil && !known {
		p.addPlace(place.Caller)
		p.places.of(place)
	}
}

// bytesInLine is how much of a table a line of text holds.
const bytesInLine = 96

func (p *printer) symbol(s *Symbol) {
	fmt.Fprintf(p, "$%d %s %s %d %d", p.symbols.of(s), spaceNames[s.Space], program.Quote(s.Name), s.Size, s.Align)
	switch {
	case s.Space == Global || s.Space == Arguments:
		fmt.Fprint(p, " param ", s.Param)
	case s.Variable != 0:
		fmt.Fprint(p, " variable ", s.Variable-1)
	case s.Zeroed:
		p.WriteString(" zeroed")
	}
	p.WriteByte('\n')
	for line := range slices.Chunk(bytes.TrimRight(s.Data, "\x00"), bytesInLine) {
		fmt.Fprintf(p, "\tdata %s\n", base64.StdEncoding.EncodeToString(line))
	}
	for _, ref := range s.Refs {
		fmt.Fprintf(p, "\tref %d $%d %d\n", ref.Offset, p.symbols.of(ref.To), ref.Addend)
	}
}

func (p *printer) block(b *Block) {
	fmt.Fprintf(p, "b%d", p.blocks.of(b))
	if b.Unroll != 0 {
		fmt.Fprint(p, " unroll ", b.Unroll)
	}
	if len(b.Preds) > 0 {
		p.WriteString(" from")
		p.blockList(b.Preds)
	}
	p.WriteByte('\n')
	for v := range b.All {
		p.value(v)
	}
	switch {
	case b.Cond != nil:
		p.WriteString("\tif " + p.operand(b.Cond))
	case len(b.Succs) > 0:
		p.WriteString("\tgoto")
	default:
		p.WriteString("\tend")
	}
	p.blockList(b.Succs)
	p.WriteByte('\n')
}

func (p *printer) blockList(blocks []*Block) {
	for _, b := range blocks {
		fmt.Fprintf(p, " b%d", p.blocks.of(b))
	}
}

func (p *printer) value(v *Value) {
	p.WriteByte('\t')
	if v.Type != Void {
		fmt.Fprintf(p, "%s %v = ", p.operand(v), v.Type)
	}
	p.WriteString(v.Op.String())
	if v.Op.has(hasMem) {
		fmt.Fprint(p, " ", v.Mem)
	}
	if v.Tile != nil {
		fmt.Fprint(p, " ", v.Tile.Shape)
		if v.Tile.Func != nil {
			fmt.Fprintf(p, " f%d", p.functions.of(v.Tile.Func))
		}
	}
	kinds := ops[v.Op].kinds
	if uint64(v.Aux) < uint64(len(kinds)) {
		fmt.Fprint(p, " ", kinds[v.Aux])
	} else if v.Aux != 0 {
		fmt.Fprintf(p, " %+d", v.Aux)
	}
	if v.Sym != nil {
		fmt.Fprintf(p, " $%d", p.symbols.of(v.Sym))
	}
	if v.Site != nil {
		p.addPlace(v.Site.Place)
		fmt.Fprintf(p, " !%d", p.sites.of(v.Site))
	}
	for _, arg := range v.Args {
		p.WriteString(" " + p.operand(arg))
	}
	place := p.place(v.At)
	if place != nil && place != p.at {
		p.at = place
		fmt.Fprintf(p, " @%d", p.places.of(place))
	}
	p.WriteByte('\n')
}

func (p *printer) operand(v *Value) string {
	switch {
	case !v.IsConst():
		return "v" + strconv.Itoa(p.values.of(v))
	case v.Type == F32:
		return fmt.Sprintf("%#x:f32", uint32(v.Aux))
	case v.Type == F64:
		return fmt.Sprintf("%#x:f64", uint64(v.Aux))
	}
	return strconv.FormatInt(v.Aux, 10) + ":" + v.Type.String()
}
