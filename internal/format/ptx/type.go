package ptx

import "slices"

// A Type is one of PTX's scalar, packed or opaque types.
type Type uint8

// The types. The zero Type is none of them.
const (
	B8 Type = iota + 1
	B16
	B32
	B64
	B128
	U8
	U16
	U32
	U64
	S8
	S16
	S32
	S64
	U16x2
	S16x2
	E4M3x2
	E5M2x2
	TF32
	F16
	F16x2
	BF16
	BF16x2
	F32
	F64
	Pred
	TexRef
	SamplerRef
	SurfRef
)

// A Class says how the bits of a [Type] are interpreted.
type Class uint8

// The classes. Opaque handles count as Bits.
const (
	Bits Class = iota
	Unsigned
	Signed
	Float
	Predicate
)

var types = [...]struct {
	name  string
	size  int
	class Class
}{
	B8:         {".b8", 1, Bits},
	B16:        {".b16", 2, Bits},
	B32:        {".b32", 4, Bits},
	B64:        {".b64", 8, Bits},
	B128:       {".b128", 16, Bits},
	U8:         {".u8", 1, Unsigned},
	U16:        {".u16", 2, Unsigned},
	U32:        {".u32", 4, Unsigned},
	U64:        {".u64", 8, Unsigned},
	S8:         {".s8", 1, Signed},
	S16:        {".s16", 2, Signed},
	S32:        {".s32", 4, Signed},
	S64:        {".s64", 8, Signed},
	U16x2:      {".u16x2", 4, Unsigned},
	S16x2:      {".s16x2", 4, Signed},
	E4M3x2:     {".e4m3x2", 2, Float},
	E5M2x2:     {".e5m2x2", 2, Float},
	TF32:       {".tf32", 4, Float},
	F16:        {".f16", 2, Float},
	F16x2:      {".f16x2", 4, Float},
	BF16:       {".bf16", 2, Float},
	BF16x2:     {".bf16x2", 4, Float},
	F32:        {".f32", 4, Float},
	F64:        {".f64", 8, Float},
	Pred:       {".pred", 1, Predicate},
	TexRef:     {".texref", 8, Bits},
	SamplerRef: {".samplerref", 8, Bits},
	SurfRef:    {".surfref", 8, Bits},
}

// TypeNamed returns the type that PTX spells as name, such as ".f32".
func TypeNamed(name string) (Type, bool) {
	for t := B8; int(t) < len(types); t++ {
		if types[t].name == name {
			return t, true
		}
	}
	return 0, false
}

// String returns the type as PTX spells it, with the leading dot.
func (t Type) String() string { return types[t].name }

// Size returns the size of a value in bytes.
func (t Type) Size() int { return types[t].size }

// Class returns how a value's bits are interpreted.
func (t Type) Class() Class { return types[t].class }

// A Space is a state space: where a variable lives, or what an address refers to.
type Space uint8

// The state spaces. Generic addresses can refer to any of them but Reg.
const (
	Generic Space = iota
	Reg
	Global
	Const
	Shared
	Local
	Parameter
)

var spaceNames = [...]string{Generic: "generic", Reg: ".reg", Global: ".global", Const: ".const", Shared: ".shared", Local: ".local", Parameter: ".param"}

// String returns the space as PTX spells it, with the leading dot.
func (s Space) String() string { return spaceNames[s] }

func spaceNamed(name string) (Space, bool) {
	i := slices.Index(spaceNames[:], name)
	return Space(max(i, 0)), i > int(Generic)
}
