package spirv

import "github.com/gustgpu/gust/internal/compiler/ir"

// capabilities has what a module must declare to use a type.
var capabilities = map[ir.Type]word{
	ir.I8: capabilityInt8, ir.U8: capabilityInt8, ir.I16: capabilityInt16, ir.U16: capabilityInt16,
	ir.I64: capabilityInt64, ir.F64: capabilityFloat64,
}

// typeFor returns the type that stands for t. Every pointer points to bytes, and here to global ones.
func (m *module) typeFor(t ir.Type) id {
	if capability, needed := capabilities[t]; needed {
		m.capabilities[capability] = true
	}
	switch t {
	case ir.Void:
		return m.declare(opTypeVoid, 0)
	case ir.Bool:
		return m.declare(opTypeBool, 0)
	case ir.F32, ir.F64:
		return m.declare(opTypeFloat, 0, word(t.Bits()))
	case ir.Ptr:
		return m.pointerTo(ir.U8, ir.Global)
	case ir.Vector:
		return m.declare(opTypeVector, 0, m.typeFor(ir.I32), word(t.Size()/ir.I32.Size()))
	}
	return m.declare(opTypeInt, 0, word(t.Bits()), withoutSign)
}

func (m *module) typeOf(v *ir.Value) id {
	if v.Type == ir.Ptr {
		return m.pointerTo(ir.U8, v.Space)
	}
	return m.typeFor(v.Type)
}

func (m *module) pointerTo(t ir.Type, space ir.Space) id {
	return m.declare(opTypePointer, 0, storageOf(space), m.typeFor(t))
}

func storageOf(space ir.Space) word {
	switch space {
	case ir.Shared:
		return storageWorkgroup
	case ir.Private:
		return storageFunction
	}
	return storageCrossWorkgroup
}

// constant returns the constant of type t that has the given bits.
func (m *module) constant(t ir.Type, bits int64) id {
	switch {
	case t == ir.Ptr:
		return m.declare(opConstantNull, m.typeFor(t))
	case t == ir.Bool && bits == 0:
		return m.declare(opConstantFalse, m.typeFor(t))
	case t == ir.Bool:
		return m.declare(opConstantTrue, m.typeFor(t))
	case t.Bits() == 64:
		return m.declare(opConstant, m.typeFor(t), word(bits), word(bits>>32))
	}
	return m.declare(opConstant, m.typeFor(t), word(bits))
}
