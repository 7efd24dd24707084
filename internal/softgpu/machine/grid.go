package machine

// The barrier of NVIDIA's cooperative groups counts in a few zeroed bytes of
// global memory. Kernels read their address from %envreg1 and %envreg2, which
// are zero unless the launch is cooperative.
const workspaceBase, workspaceSize = 1<<windowShift - 4096, 16

// workspace is a Memory with the barrier's bytes added.
type workspace struct {
	Memory
	data []byte
}

func (w workspace) Allocation(addr uint64) Allocation {
	if addr >= workspaceBase {
		return Allocation{Base: workspaceBase, Data: w.data}
	}
	return w.Memory.Allocation(addr)
}

func workspaceHalf(shift int) special {
	return uniform(4, func(w *warp) uint64 { return bit(w.block.Cooperative) * workspaceBase >> shift })
}

// lowerGridDependency lowers griddepcontrol. There is nothing to wait for, since no kernel
// starts here before the kernels that it depends on have ended.
func lowerGridDependency(d *decoder) {
	if d.require(".wait", ".launch_dependents") == ".launch_dependents" {
		d.emit(func(w *warp, _ mask) { w.block.trigger() })
	}
}

// trigger counts b among the blocks that have triggered the grid's dependent launches.
func (b *block) trigger() {
	if b.Triggered == nil || b.released {
		return
	}
	b.released = true
	if b.triggered.Add(1) == b.Grid.count() {
		b.Triggered()
	}
}
