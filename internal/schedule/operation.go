package schedule

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/failure"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
)

// LaunchWith is [Queue.Launch] with options.
func (view *Queue) LaunchWith(config *kernelcall.Config, call *kernelcall.Call, options *kernelcall.Options) *Command {
	k, bad := view.q.kernelOf(call)
	return view.launch(k, config, call, options, bad)
}

// launch takes the long way. The options may be nil. The error bad, if any, is why there is no kernel.
func (view *Queue) launch(k *kernelcall.Kernel, config *kernelcall.Config, call *kernelcall.Call, options *kernelcall.Options, bad error) *Command {
	q := view.q
	if bad != nil {
		c, err := view.begin(backend.KindLaunch, "")
		_ = q.useCall(call)
		return view.commit(c, cmp.Or(err, bad))
	}
	view.renewOutputs(call)
	if co := view.composer; co != nil && view == &co.view && options == nil && !NoFastPath {
		if c := co.launchQuickly(k, config, call); c != nil {
			return c
		}
	}
	c, err := view.begin(backend.KindLaunch, k.Name)
	j := &q.job
	j.op.Kind, j.op.Kernel, j.op.Options = backend.Launch, k, options
	j.op.Call = *call
	j.objects = append(j.objects, k.Lifetime)
	if err := cmp.Or(err, q.check(k.Lifetime), q.useCall(call)); err != nil {
		return view.commit(c, err)
	}
	err = config.Resolve(&k.Limits, &j.op.Shape)
	if err == nil && options != nil {
		err = q.info.CheckOptions(options, &j.op.Shape)
	}
	if j.op.Shape.Empty() {
		j.op.Kind = backend.Marker
	}
	return view.commit(c, err)
}

// LaunchAs is [Queue.Launch] for a library's function of that name, which needs no other step.
func (view *Queue) LaunchAs(name string, config *kernelcall.Config, call *kernelcall.Call) *Command {
	named := view.Named(cmp.Or(view.name, name))
	return named.Launch(*config, *call)
}

// useCall is [queue.use] for the arguments of a call.
func (q *queue) useCall(call *kernelcall.Call) error {
	j := &q.job
	j.uses, j.claims = call.AppendUses(j.uses), call.AppendClaims(j.claims)
	good := call.Err() == nil && q.info.Features&backend.PinnedArguments != 0
	for i := range j.uses {
		object := j.uses[i].Lifetime
		good = good && object.Domain() == &q.Domain && !object.Closed()
		j.objects = append(j.objects, object)
	}
	if good {
		return nil
	}
	j.uses = slices.DeleteFunc(j.uses, func(use memory.Use) bool { return use.Lifetime.Domain() != &q.Domain })
	return call.Use(func(object *lifetime.Object) error {
		if j.among != nil && j.among.isScratch(object) {
			return nil
		}
		return q.checkArgument(call, object)
	})
}

// checkArgument lets a Go kernel take any pinned memory, since its adapter copies what it cannot reach.
func (d *device) checkArgument(call *kernelcall.Call, object *lifetime.Object) error {
	err := d.check(object)
	inGo := call.Kernel() != nil && call.Kernel().Compiled != nil
	if err == nil && historyOf(object).hostOnly && !inGo {
		err = failure.Newf(errors.ErrUnsupported, "on %s, only kernels in Go can take %v; copy it to a buffer and pass that", d.info.ID, object)
	}
	return err
}

// Marker submits a marker or a barrier.
func (view *Queue) Marker(kind backend.CommandKind) *Command {
	c, err := view.begin(kind, "")
	view.q.job.op.Kind = backend.Marker
	return view.commit(c, err)
}

// Prefetch submits a move of managed memory. The error bad, if any, refuses it.
func (view *Queue) Prefetch(r memory.Region, toHost bool, bad error) *Command {
	return view.hint(backend.KindPrefetch, r, &backend.Op{Kind: backend.Prefetch, ToHost: toHost}, bad)
}

// Advise submits advice on managed memory.
func (view *Queue) Advise(r memory.Region, advice backend.Advice) *Command {
	var bad error
	if advice > backend.PreferredOnHost {
		bad = failure.Invalidf("%d is no Advice", advice)
	}
	return view.hint(backend.KindAdvise, r, &backend.Op{Kind: backend.Advise, Advice: advice}, bad)
}

func (view *Queue) hint(kind backend.CommandKind, r memory.Region, op *backend.Op, bad error) *Command {
	if view == nil {
		return Refused(kind, failure.Nil("queue"))
	}
	c, err := view.begin(kind, "")
	j := &view.q.job
	j.op, j.bytes = *op, r.Size
	if r.Size == 0 {
		j.op.Kind = backend.Marker
	}
	j.op.Dst.Address, j.op.Size = r.Address, r.Size
	if j.op.Kind == backend.Prefetch && view.q.info.Features&backend.BlockingPrefetch != 0 && view.capture == nil && view.composer == nil {
		prefetcher, prefetch := view.q.adapter.(backend.PrefetchDevice), j.op
		c.work.site, j.task = onHost, func(context.Context) error { return prefetcher.Prefetch(&prefetch) }
	}
	return view.commit(c, cmp.Or(err, view.q.use("the buffer", memory.Use{Region: r, Access: memory.Read}), bad))
}
