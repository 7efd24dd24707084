package front

import (
	"encoding/binary"
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/gustgpu/gust/internal/compiler/gotype"
	"github.com/gustgpu/gust/internal/compiler/ir"
	"github.com/gustgpu/gust/internal/compiler/startup"
	"github.com/gustgpu/gust/internal/core/program"
)

// text returns a constant string.
func (t *translator) text(s string) value {
	return scalar(t.address(t.textTable(s)), t.Int(int64(len(s))))
}

func (t *translator) textTable(s string) *ir.Symbol {
	if t.tables.strings[s] == nil {
		put(&t.tables.strings, s, &ir.Symbol{Space: ir.Table, Size: int64(len(s)), Align: 1, Data: []byte(s), Name: "a string"})
	}
	return t.tables.strings[s]
}

// table returns the table for an object from build time, and makes those for all that it leads to.
// Each object has one table, so that addresses compare as they do on the host.
func (t *translator) table(o *startup.Object, name string) *ir.Symbol {
	if t.tables.objects[o] != nil {
		return t.tables.objects[o]
	}
	if o.Variable != nil {
		name = o.Variable.Name()
	}
	if o.LinkerMaySet() {
		t.bindLinked(o)
	}
	table := &ir.Symbol{Space: ir.Table, Size: int64(len(o.Data)), Align: ir.MaxAlign, Data: slices.Clone(o.Data), Name: name}
	put(&t.tables.objects, o, table)
	for _, offset := range o.Offsets() {
		t.link(table, offset, o.Refs[offset])
	}
	return table
}

// link puts a value that holds an address into a table.
func (t *translator) link(table *ir.Symbol, offset int64, v startup.Value) {
	ref := ir.Ref{Offset: offset}
	switch v := v.(type) {
	case string:
		ref.To = t.textTable(v)
	case startup.Pointer:
		if v.Object != nil {
			ref.To, ref.Addend = t.table(v.Object, table.Name), v.Offset
		}
	case *startup.Func:
		if v != nil {
			ref.To = t.recordTable(v, table.Name)
		}
	case *startup.Interface:
		binary.LittleEndian.PutUint64(table.Data[offset:], uint64(t.typeTag(types.Default(v.Type))))
		ref.Offset += 8
		if isDirect(v.Type) {
			t.link(table, ref.Offset, v.Value)
		} else {
			ref.To = t.tableOf(types.Default(v.Type), v.Value, table.Name)
		}
	}
	if ref.To != nil {
		table.Refs = append(table.Refs, ref)
	}
}

// tableOf returns a new table that holds a value from build time.
func (t *translator) tableOf(typ types.Type, v startup.Value, name string) *ir.Symbol {
	o := &startup.Object{Memory: startup.Memory{Data: make([]byte, gotype.Sizes.Sizeof(typ))}}
	o.Store(typ, 0, v)
	return t.table(o, name)
}

// recordTable returns a new table with the record of a function value.
func (t *translator) recordTable(f *startup.Func, name string) *ir.Symbol {
	layout, fields := recordOf(f.Fn), slices.Concat([]startup.Value{uint64(t.functionTag(f.Fn))}, f.Bindings)
	record := &startup.Memory{Data: make([]byte, gotype.Sizes.Sizeof(layout))}
	for i, offset := range gotype.Offsets(layout) {
		record.Store(layout.Field(i).Type(), offset, fields[i])
	}
	return t.tableOf(layout, record, name)
}

// evaluatedValue returns a value from build time. Messages call its memory by a name.
func (t *translator) evaluatedValue(typ types.Type, v startup.Value, name string) value {
	return t.load(typ, t.address(t.tableOf(typ, v, name)))
}

// refuseMixedComparisons refuses the code that compares an address from the host with one from
// build time. On the host the two may be equal, and on a device they never are.
func (t *translator) refuseMixedComparisons() {
	watched := func(v program.Variable) bool { return v.Digest == 0 }
	if !slices.ContainsFunc(t.Variables, watched) || len(t.tables.objects) == 0 {
		return
	}
	groups := make(map[*ir.Symbol]*startup.Group)
	for o, table := range t.tables.objects {
		groups[table] = o.Group
	}
	fromHost := func(p place) bool { return p.Variable != 0 }
	// Nothing but its own variables points into a constant group, unless its package is trusted.
	aliased := func(p place) bool {
		group := groups[p.Symbol]
		return group != nil && (group.Standard() || !group.Constant())
	}
	flow := t.analyzeFlow()
	for _, v := range slices.Collect(t.All) {
		if v.Op != ir.Eq && v.Op != ir.Ne || v.Args[0].Type != ir.Ptr {
			continue
		}
		if strings.HasPrefix(v.At.Func, "hash/crc32.") {
			continue // it only chooses between two ways to the same sum
		}
		for i, arg := range v.Args {
			stored := flow.of(v.Args[1-i]).places
			n := slices.IndexFunc(stored, aliased)
			if n >= 0 && slices.ContainsFunc(flow.of(arg).places, fromHost) {
				what := fmt.Sprintf("a kernel cannot compare an address in %s, which has its value from build time, with one that comes from the host", stored[n].Name)
				t.refuseBlock(v.Block, &ir.Error{At: v.At, What: what, Advice: "compare what they point to, or compare them on the host"})
			}
		}
	}
}
