package startup

import (
	"go/types"

	"github.com/gustgpu/gust/internal/compiler/gotype"
	"github.com/gustgpu/gust/internal/core/program"
)

// Digest returns the [program.Digest] of a variable.
func (o *Object) Digest() uint64 {
	d := program.NewDigest()
	addToDigest(d, Pointer{Object: o}, o.Type, 1, 0)
	return d.Sum()
}

// addToDigest adds count values, to which depth pointers have led.
func addToDigest(d program.Digest, start Pointer, typ types.Type, count int64, depth int) {
	size := gotype.Sizes.Sizeof(typ)
	if size == 0 || count == 0 || depth > program.DigestDepth || Dynamic(typ) {
		return
	}
	if gotype.Is(typ, types.IsNumeric|types.IsBoolean) {
		d.AddBytes(start.Object.Data[start.Offset:][:count*size])
		return
	}
	for i := range count {
		at := start.plus(i * size)
		switch u := typ.Underlying().(type) {
		case *types.Basic:
			text := at.Object.Load(typ, at.Offset).(string)
			d.AddLength(int64(len(text)))
			d.AddBytes([]byte(text))
		case *types.Slice:
			s := at.Object.Load(typ, at.Offset).(Slice)
			d.AddLength(s.Len)
			addToDigest(d, s.Pointer, u.Elem(), s.Len, depth+1)
		case *types.Pointer:
			target := at.Object.Load(typ, at.Offset).(Pointer)
			n := int64(truth(target.Object != nil).(uint64))
			d.AddLength(n)
			addToDigest(d, target, u.Elem(), n, depth+1)
		case *types.Array:
			addToDigest(d, at, u.Elem(), u.Len(), depth)
		case *types.Struct:
			for n, offset := range gotype.Offsets(u) {
				if u.Field(n).Name() != "_" {
					addToDigest(d, at.plus(offset), u.Field(n).Type(), 1, depth)
				}
			}
		}
	}
}
