package schedule

import (
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/kernelcall"
	"github.com/gustgpu/gust/internal/core/lifetime"
	"github.com/gustgpu/gust/internal/core/memory"
	"github.com/gustgpu/gust/internal/core/program"
)

// A driver's launch evicts everything else from the instruction cache, so that the way
// through begin, commit and place costs several times what it would in a loop. This
// file is a short cut for the commonest commands: a kernel, or a call of a library, that
// has nothing to wait for but the stream of the one before.

// NoFastPath turns the short cut off, so that tests can compare the two ways. Set it only
// while no queue is in use.
var NoFastPath bool

// plain reports whether the view adds nothing to a command that the short cut would leave out.
func (view *Queue) plain() bool {
	return !NoFastPath && (view == view.root || len(view.after) == 0 && view.capture == nil && view.composer == nil && view.expired() == nil)
}

// Launch submits a kernel.
func (view *Queue) Launch(config kernelcall.Config, call kernelcall.Call) *Command {
	q := view.q
	k, err := q.kernelOf(&call)
	left, good := call.Buffers()
	if err != nil || !good || !view.plain() {
		return view.launch(k, &config, &call, nil, err)
	}
	var t Turn
	q.mu.Lock()
	op := &q.job.op
	good = config.Resolve(&k.Limits, &op.Shape) == nil && !op.Shape.Empty() && t.begin(q)
	for ; good && left != 0; left &= left - 1 {
		object, start, end, access := call.Buffer(t.n, left)
		good = t.use(object, start, end, nil, access)
	}
	good = good && t.keep(k.Lifetime, call.Objects())
	var report *program.Report
	if good && k.Compiled != nil {
		report = t.enterGoKernel(k)
		good = report != nil
	} else {
		good = good && t.enter(nil)
	}
	if !good {
		t.giveUp(q)
		return view.launch(k, &config, &call, nil, nil)
	}

	t.commit(view, backend.KindLaunch, k.Name, k.Escort)
	marked := true
	if direct := t.st.direct; direct != nil {
		marked, err = t.event != nil, direct.LaunchDirectly(k, call.Borrowed(), &op.Shape, report, t.event)
	} else {
		op.Kind, op.Kernel, op.Options, op.Report = backend.Launch, k, nil, report
		op.Call = call // in the list above, it would be copied twice
		t.event, err = t.st.native.Submit(op, nil, q.events)
	}
	return t.End(marked, err)
}

// enterGoKernel is [Turn.enter] with a new report. It returns that, or nil if it fails.
func (t *Turn) enterGoKernel(k *kernelcall.Kernel) *program.Report {
	report, err := t.st.q.Reports.Get(k.Prints)
	if err != nil {
		return nil
	}
	if !t.enter(report) {
		report.Release()
		return nil
	}
	return report
}

// TryCall is the short cut to [Queue.Call], for native work with no scratch memory and no hazard. If it reports
// true, the caller submits that work to the turn's stream, and calls [Turn.End]. The scheduler is locked
// meanwhile, so the library must have no reason to wait, such as a kernel that it has yet to load. The uses
// include the library's own object.
func (view *Queue) TryCall(t *Turn, name string, uses []memory.Use) bool {
	if view == nil || !view.plain() || len(uses) > maxQuickUses {
		return false
	}
	// Libraries take long enough for several goroutines to gain by calling them at once, as the long way does.
	q := view.q
	if !q.mu.TryLock() {
		return false
	}
	good := q.calling == 0 && t.begin(q) && t.st.direct != nil
	var objects [maxQuickUses]*lifetime.Object
	n := 0
	for i := 0; good && i < len(uses); i++ {
		use := &uses[i]
		good = use.Err == nil && (use.Size == 0 || t.use(use.Lifetime, use.Address, use.Address+uint64(use.Size), use.Rows, use.Access))
		if use.Lifetime != nil { // otherwise it is an argument that the call lacks
			objects[n] = use.Lifetime
			n++
		}
	}
	if !good || !t.keep(objects[n-1], objects[:n-1]) || !t.enter(nil) {
		t.giveUp(q)
		return false
	}
	t.commit(view, backend.KindNative, name, libraryLoad)
	return true
}

// launchQuickly records a kernel just as the long way would, or returns nil if anything is unusual.
func (co *composer) launchQuickly(k *kernelcall.Kernel, config *kernelcall.Config, call *kernelcall.Call) *Command {
	q := co.view.q
	q.mu.Lock()
	defer q.unlock()
	r := co.recording
	if r == nil || call.Err() != nil || q.info.Features&backend.PinnedArguments == 0 || r.hold(q.device, k.Lifetime) != nil {
		return nil
	}
	var shape kernelcall.Shape
	if config.Resolve(&k.Limits, &shape) != nil || shape.Empty() {
		return nil
	}
	uses := call.AppendUses(r.uses)
	for i := len(r.uses); i < len(uses); i++ {
		if r.hold(q.device, uses[i].Lifetime) != nil {
			clear(uses[len(r.uses):])
			return nil
		}
	}
	op := r.addOp()
	op.Kind, op.Kernel, op.Shape, op.Options = backend.Launch, k, shape, nil
	op.Call = *call
	r.uses = uses
	r.noteKernel(k)
	r.endPart()
	return r.command
}
