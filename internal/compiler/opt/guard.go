package opt

import (
	"strings"

	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/core/program"
)

// guardTables stops a thread before it writes to a table, through a pointer that may also lead to
// other memory. The host would never see that write.
func guardTables(f *ir.Func) {
	if f.Bytes(ir.Table) == 0 {
		return
	}
	of, plans := pointsTo(f), newRewrites(f)
	defer plans.release()
	for v := range f.All {
		if v.Writes() && of.only(v.Args[0]) == nil {
			var tables []*ir.Symbol
			for s := range of.targets(v.Args[0]) {
				if s.Space == ir.Table && s != hostObjects {
					tables = append(tables, s)
				}
			}
			plans[v.ID] = guard(tables)
		}
	}
	cleanWith(f, plans.apply)
}

func guard(tables []*ir.Symbol) rewrite {
	return func(b *ir.Builder, v *ir.Value) *ir.Value {
		for _, table := range tables {
			start := b.Emit(ir.Value{Op: ir.Addr, Type: ir.Ptr, Sym: table})
			outside := b.Do(ir.Or, b.Test(ir.LtU, v.Args[0], start), b.Test(ir.LeU, b.Plus(start, table.Size), v.Args[0]))
			site := &program.Site{Kind: program.Stops, Text: "a kernel cannot write to the package's variable " + strings.ReplaceAll(table.Name, "%", "%%")}
			if v.At != nil {
				site.Place = v.At.Place
			}
			b.Emit(ir.Value{Op: ir.Check, Args: []*ir.Value{outside}, Site: site})
		}
		return nil
	}
}
