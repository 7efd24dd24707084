package schedule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
)

// Launch submits a kernel.
func (v *Queue) Launch(config *kernelcall.Config, call *kernelcall.Call) *Command {
	q := v.q
	k, bad := q.kernelOf(call)
	if bad != nil {
		c, err := v.begin(KindLaunch, "")
		_ = q.useCall(call)
		return v.commit(c, cmp.Or(err, bad))
	}
	if v == v.root {
		if c := v.launchQuickly(k, config, call); c != nil {
			return c
		}
	}
	c, err := v.begin(KindLaunch, k.Name)
	j := &q.job
	j.op.Kind, j.op.Kernel, j.op.Call = backend.Launch, k, *call
	j.objects = append(j.objects, k.Lifetime)
	if bad := q.useCall(call); bad != nil || err != nil || k.Lifetime.Domain() != q.domain || k.Lifetime.Closed() {
		return v.commit(c, cmp.Or(err, q.check(k.Lifetime), bad))
	}
	if err = config.Resolve(&k.Limits, &j.op.Shape); j.op.Shape.Empty() {
		j.op.Kind = backend.Marker
	}
	return v.commit(c, err)
}

// useCall is [queue.use] for the arguments of a call.
func (q *queue) useCall(call *kernelcall.Call) error {
	j := &q.job
	j.uses, j.claims = call.AppendUses(j.uses), call.AppendClaims(j.claims)
	good := call.Err() == nil && q.info.Features&backend.PinnedArguments != 0
	for i := range j.uses {
		object := j.uses[i].Lifetime
		good = good && object.Domain() == q.domain && !object.Closed()
		j.objects = append(j.objects, object)
	}
	if good {
		return nil
	}
	j.uses = slices.DeleteFunc(j.uses, func(use memory.Use) bool { return use.Lifetime.Domain() != q.domain })
	return call.Use(q.checkArgument)
}

func (d *device) checkArgument(object *lifetime.Object) error {
	err := d.check(object)
	if err == nil && historyOf(object).hostOnly {
		err = failure.Newf(errors.ErrUnsupported, "the kernels of %s cannot reach %v; copy it to a buffer and pass that", d.info.ID, object)
	}
	return err
}

// Marker submits a marker or a barrier.
func (v *Queue) Marker(kind Kind) *Command {
	c, err := v.begin(kind, "")
	v.q.job.op.Kind = backend.Marker
	return v.commit(c, err)
}

func hostBytes(host unsafe.Pointer, size int) []byte { return unsafe.Slice((*byte)(host), size) }

// Fill submits a fill with a pattern that it may keep.
func (v *Queue) Fill(to memory.Region, pattern []byte) *Command {
	if v == nil {
		return Refused(KindFill, ErrNil("queue"), memory.Use{Region: to, Access: memory.Overwrite})
	}
	c, err := v.begin(KindFill, "")
	q, j := v.q, &v.q.job
	err = cmp.Or(err, q.use("the destination", memory.Use{Region: to, Access: memory.Overwrite}))
	switch j.bytes = to.Size; {
	case err != nil:
	case to.Size == 0:
		j.op.Kind = backend.Marker
	case to.Host != nil:
		dst := hostBytes(to.Host, to.Size)
		c.work.site, j.task = onHost, func(context.Context) error {
			for done := copy(dst, pattern); done < len(dst); done *= 2 {
				copy(dst[done:], dst[:done])
			}
			return nil
		}
	default:
		j.op = backend.Op{Kind: backend.Fill, Dst: backend.Place{Address: to.Address}, Size: to.Size, Pattern: pattern}
		if j.several = q.expand(&j.op); len(j.several) == 1 {
			j.op, j.several = *j.several[0], nil
		}
	}
	return v.commit(c, err)
}

// expand returns operations that the adapter takes, for a fill with any pattern.
func (d *device) expand(fill *backend.Op) (ops []*backend.Op) {
	_ = memory.Repeat(fill.Dst.Address, fill.Size, fill.Pattern, d.info.MaxPattern, func(address uint64, size int, word []byte) error {
		ops = append(ops, &backend.Op{Kind: backend.Fill, Dst: backend.Place{Address: address}, Size: size, Pattern: word})
		return nil
	}, func(to, from uint64, size int) error {
		ops = append(ops, &backend.Op{Kind: backend.Copy, Dst: backend.Place{Address: to}, Src: backend.Place{Address: from}, Size: size})
		return nil
	})
	return ops
}

// Prefetch submits a move of managed memory. The error bad, if any, refuses it.
func (v *Queue) Prefetch(r memory.Region, toHost bool, bad error) *Command {
	return v.hint(KindPrefetch, r, &backend.Op{Kind: backend.Prefetch, ToHost: toHost}, bad)
}

// Advise submits advice on managed memory.
func (v *Queue) Advise(r memory.Region, advice backend.Advice) *Command {
	var bad error
	if advice > backend.PreferredOnHost {
		bad = failure.Invalidf("%d is no Advice", advice)
	}
	return v.hint(KindAdvise, r, &backend.Op{Kind: backend.Advise, Advice: advice}, bad)
}

func (v *Queue) hint(kind Kind, r memory.Region, op *backend.Op, bad error) *Command {
	if v == nil {
		return Refused(kind, ErrNil("queue"))
	}
	c, err := v.begin(kind, "")
	j := &v.q.job
	if j.op, j.bytes = *op, r.Size; r.Size == 0 {
		j.op.Kind = backend.Marker
	}
	j.op.Dst.Address, j.op.Size = r.Address, r.Size
	return v.commit(c, cmp.Or(err, v.q.use("the buffer", memory.Use{Region: r, Access: memory.Read}), bad))
}
