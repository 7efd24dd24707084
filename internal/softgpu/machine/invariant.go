package machine

import "github.com/gustgpu/gust/internal/format/ptx"

// Much of a small kernel computes values that are the same for every thread: parameters, the
// sizes of the launch, the block's index. Compilers assign each such value to a register of
// its own, once. The steps that do so are hoisted out of the kernel's code, and run only
// when a frame's registers are reused by a warp of another block or launch.

// A uniformity says across which threads a value is the same.
type uniformity uint8

const (
	varying uniformity = iota
	perBlock
	perLaunch
)

// invariants is what the builder of a kernel knows of its registers.
type invariants struct {
	// assignments counts the instructions that may write each name.
	assignments map[string]int
	registers   map[operand]uniformity
	// result and level describe the last step, if it only computes a register.
	result operand
	level  uniformity
}

func (v *invariants) countIn(block *ptx.Block) {
	for _, s := range block.Statements {
		switch s := s.(type) {
		case *ptx.Block:
			v.countIn(s)
		case *ptx.Instruction:
			if len(s.Operands) > 0 {
				v.count(s.Operands[0])
			}
		}
	}
}

func (v *invariants) count(operands ...ptx.Operand) {
	for _, o := range operands {
		switch o := o.(type) {
		case ptx.Name:
			v.assignments[o.Text]++
		case ptx.Vector:
			v.count(o...)
		case ptx.List:
			v.count(o...)
		case ptx.Pair:
			v.count(o.First, o.Second)
		}
	}
}

// computed notes that the last step computes result from the inputs, and from
// nothing else that changes at that level.
func (v *invariants) computed(result operand, level uniformity, inputs ...operand) {
	for _, o := range inputs {
		if o >= 0 {
			level = min(level, v.registers[o])
		}
	}
	v.result, v.level = result, level
}

// hoist takes the only step of an instruction out of the code, if it can.
func (b *builder) hoist(in *ptx.Instruction) {
	v, f := &b.invariants, b.function
	if v.level == varying || v.result == sink || in.Guard != nil || len(in.Operands) == 0 {
		return
	}
	name, _ := in.Operands[0].(ptx.Name)
	if v.assignments[name.Text] != 1 {
		return
	}
	last := len(f.code) - 1
	v.registers[v.result] = v.level
	f.prologues[v.level] = append(f.prologues[v.level], f.code[last].execute)
	f.code, f.origins = f.code[:last], f.origins[:last]
}

// enterKernel gives the warp its registers, with the invariant ones set.
func (w *warp) enterKernel() {
	b := w.block
	f := w.newFrame(b.kernel.entry, nil, w.live)
	w.frame, w.registers = f, f.registers
	for level := perLaunch; level > varying; level-- {
		if f.primed[level] != b.serials[level] {
			for _, execute := range f.function.prologues[level] {
				execute(w, w.live)
			}
		}
	}
	f.primed = b.serials
	w.park(f, 0, w.live)
}

// serials counts the blocks and the launches that a [block] has run, by uniformity.
type serials [perLaunch + 1]uint64
