package target

import (
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/program"
)

// HostTables makes tables with the host's values, and returns where each variable of f is in them.
func HostTables(f *ir.Func, s *program.Snapshot) (map[*ir.Symbol]ir.Ref, error) {
	for _, symbol := range f.Symbols() {
		if symbol.Variable != 0 && (symbol.Size != s.Sizes[symbol.Variable-1] || s.Variables[symbol.Variable-1].To == nil) {
			return nil, failure.Invalidf("the variable %s has another type than the kernel was compiled for; run gust build again", symbol.Name)
		}
	}
	tables := make(map[*program.Object]*ir.Symbol)
	for _, o := range s.Objects {
		data := append(make([]byte, o.Skew()), o.Data...)
		tables[o] = &ir.Symbol{Space: ir.Table, Size: int64(len(data)), Align: ir.MaxAlign, Name: o.Name, Data: data}
	}
	ref := func(a program.Address) ir.Ref { return ir.Ref{To: tables[a.To], Addend: int64(a.To.Skew() + a.Offset)} }
	for o, table := range tables {
		for _, pointer := range o.Pointers {
			r := ref(pointer)
			r.Offset = int64(o.Skew() + pointer.From)
			clear(table.Data[r.Offset:][:8])
			table.Refs = append(table.Refs, r)
		}
	}
	places := make(map[*ir.Symbol]ir.Ref)
	for _, symbol := range f.Symbols() {
		if symbol.Variable != 0 {
			places[symbol] = ref(s.Variables[symbol.Variable-1])
		}
	}
	return places, nil
}

// bind puts tables with the host's values in the place of the symbols that stand for its variables.
func bind(f *ir.Func, s *program.Snapshot) error {
	places, err := HostTables(f, s)
	if err != nil {
		return err
	}
	for _, block := range f.Blocks {
		values, b := block.Values, ir.Builder{Func: f, Block: block}
		block.Values = nil
		for _, v := range values {
			if v.Op == ir.Addr && v.Sym.Variable != 0 {
				r := places[v.Sym]
				v.Op, v.Sym, v.Args = ir.Offset, nil, []*ir.Value{b.Emit(ir.Value{Op: ir.Addr, Type: ir.Ptr, Sym: r.To}), b.Int(r.Addend)}
			}
			block.Append(v)
		}
	}
	return nil
}
