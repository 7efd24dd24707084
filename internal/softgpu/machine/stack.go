package machine

import "github.com/gustgpu/gust/internal/format/ptx"

// lowerAlloca gives all lanes of a call the same addresses, with room for the
// one that asks for most.
func lowerAlloca(d *decoder) {
	t := d.takeType(only(ptx.U64))
	dst, size, alignment := d.destination(t), d.input(t), d.immediate(16)
	if len(d.rest) > 0 {
		alignment = d.input(ptx.U32)
	}
	d.emit(func(w *warp, lanes mask) {
		f, most := w.frame, uint64(0)
		for lane := range lanes.all() {
			most = max(most, min(w.operand(size)[lane], MaxStack))
		}
		start := alignUp(f.localTop(), max(int(min(uint32(w.operand(alignment)[lanes.first()]), MaxStack)), 1))
		growth := max(start+int(most)-f.localTop(), 0)
		if f.stack+growth > MaxStack {
			w.fail(StackOverflow, lanes.first(), Access{})
			return
		}
		f.allocated, f.stack = f.allocated+growth, f.stack+growth
		w.local.reserve(f.localTop())
		w.operand(dst).set(uint64(start), lanes)
	})
}

func lowerStackSave(d *decoder) {
	d.emitRead(d.destination(d.takeType(only(ptx.U64))), func(w *warp, d *vector) { d.fill(uint64(w.frame.allocated)) })
}

// lowerStackRestore frees only what all lanes of the call are done with.
func lowerStackRestore(d *decoder) {
	saved := d.input(d.takeType(only(ptx.U64)))
	d.emit(func(w *warp, lanes mask) {
		f, kept := w.frame, uint64(0)
		for lane := range lanes.all() {
			kept = max(kept, w.operand(saved)[lane])
		}
		if lanes == f.lanes && kept < uint64(f.allocated) {
			f.allocated, f.stack = int(kept), f.stack-f.allocated+int(kept)
		}
	})
}
