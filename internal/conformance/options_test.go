package conformance

import (
	"errors"
	"os"
	"testing"

	"github.com/gustgpu/gust"
	"github.com/gustgpu/gust/launch"
)

func (r *rig) takesPTX() bool { return r.dev.Info().Runtime == "cuda" || r.dev.Info().Runtime == "cpu" }

// hasRegisters reports whether the device tells how many registers a kernel takes.
func (r *rig) hasRegisters() bool { return r.dev.Info().Runtime == "cuda" }

// ptxKernel loads a kernel from a file in testdata, or skips the test on a device that takes no PTX.
func (r *rig) ptxKernel(file, name string) *gust.Kernel {
	r.Helper()
	r.need(r.takesPTX(), "PTX")
	code := must(os.ReadFile("testdata/" + file))(r)
	return must(keep(r.dev.LoadModule(code, nil))(r).Kernel(name))(r)
}

// offeredOptions returns options that the device takes for a grid of two blocks.
func (r *rig) offeredOptions() []*gust.LaunchOptions {
	offered := []*gust.LaunchOptions{nil, {}}
	if r.has.Cooperative {
		offered = append(offered, &gust.LaunchOptions{Cooperative: true})
	}
	if r.has.Clusters {
		offered = append(offered, &gust.LaunchOptions{Cluster: [3]int{2}})
	}
	return offered
}

var twoBlocks = launch.Grid(2).Block(2)

func TestALaunchWithOptionsKeepsItsPlace(t *testing.T) {
	eachKind(t, func(r *rig) {
		for _, opts := range r.offeredOptions() {
			x, y := upload(r, count(4)...), upload(r, count(4)...)
			loaded, end := r.userEvent()
			gust.Fill(r.q.After(loaded), x, 10)
			launched := r.q.LaunchWith(twoBlocks, r.kernel("blend").With(y, launch.In(x), 1, 4), opts)
			plain := r.assign(r.q, x, y, 0) // it must not inherit the options, which its grid does not suit
			r.pending(launched, plain)
			end(nil)
			holds(r, x, 14, 17, 20, 23)
			r.complete(r.q.LaunchWith(launch.Over(0), r.kernel("nothing").With(), opts))
		}
	})
}

func TestALaunchKeepsACopyOfItsOptions(t *testing.T) {
	r := newRig(t)
	opts := &gust.LaunchOptions{Cooperative: r.has.Cooperative}
	loaded, end := r.userEvent()
	held := r.q.After(loaded).LaunchWith(one, r.kernel("nothing").With(), opts)
	opts.Cluster = [3]int{-1}
	end(nil)
	r.complete(held)
}

func TestAGraphKeepsTheOptionsOfALaunch(t *testing.T) {
	eachKind(t, func(r *rig) {
		for _, opts := range r.offeredOptions() {
			x, y, z := upload(r, count(4)...), upload(r, count(4)...), upload(r, count(4)...)
			assign := r.kernel("assign")
			var step *gust.Event
			g := r.capture(func(q *gust.Queue) {
				gust.Fill(q, x, 5)
				step = q.LaunchWith(twoBlocks, assign.With(launch.Out(y), launch.In(x), 1, 4), opts)
				r.assign(q, x, y, 100)
			})
			r.q.LaunchGraph(g)
			holds(r, x, 106, 106, 106, 106)
			r.ok(gust.Bind(g, y, z), g.SetCall(step, assign.With(launch.Out(y), launch.In(x), 2, 4)))
			r.q.LaunchGraph(g)
			holds(r, y, 6, 6, 6, 6)
			holds(r, z, 7, 7, 7, 7)
		}
	})
}

func TestWrongLaunchOptions(t *testing.T) {
	r := newRig(t)
	refused := func(opts *gust.LaunchOptions, cause error, words ...string) {
		t.Helper()
		x, y := upload(r, count(4)...), upload(r, count(4)...)
		call := r.kernel("assign").With(launch.Out(y), launch.In(x), 1, 4)
		fails(t, r.q.LaunchWith(twoBlocks, call, opts).Err(), cause, words...)
		fails(t, y.Read(r.ctx, r.q, count(4)), gust.ErrDependency)
		holds(r, x, count(4)...)
		_, err := r.q.Capture(func(q *gust.Queue) error { return nilAfter(q.LaunchWith(twoBlocks, call, opts)) })
		fails(t, err, cause, words...)
	}
	for _, cluster := range [][3]int{{3}, {-1}, {1, 2}, {1, 1, 2}, {1 << 32}} {
		refused(&gust.LaunchOptions{Cluster: cluster}, gust.ErrInvalid, "do not divide")
	}
	if !r.has.Clusters {
		refused(&gust.LaunchOptions{Cluster: [3]int{2}}, errors.ErrUnsupported, "clusters")
	}
	if !r.has.Cooperative {
		refused(&gust.LaunchOptions{Cooperative: true}, errors.ErrUnsupported, "cooperative")
	}
	fails(t, r.q.LaunchWith(one, launch.Call{}, &gust.LaunchOptions{Overlap: true}).Err(), gust.ErrInvalid, "no kernel")
}

func TestCooperativeBlocksWaitForEachOther(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.need(r.has.Cooperative, "cooperative launches")
		meet, words := r.ptxKernel("sm70.ptx", "meet"), upload[uint32](r, 0, 0)
		blocks := must(meet.Occupancy(1, 0))(r) * r.dev.Info().Multiprocessors
		submit := func(q *gust.Queue, blocks int) *gust.Event {
			gust.Fill(q, words, 0)
			return q.LaunchWith(launch.Grid(blocks).Block(1), meet.With(words), &gust.LaunchOptions{Cooperative: true})
		}
		submit(r.q, blocks)
		holds(r, words, uint32(blocks), uint32(blocks))
		r.q.LaunchGraph(r.capture(func(q *gust.Queue) { submit(q, 2) }))
		holds(r, words, 2, 2)

		// Only the driver refuses these, so they show that the option reaches it.
		tooMany := func(q *gust.Queue) *gust.Event {
			return q.LaunchWith(launch.Grid(1<<20).Block(1), r.kernel("nothing").With().Using(words), &gust.LaunchOptions{Cooperative: true})
		}
		fails(r, tooMany(r.q).Wait(r.ctx), gust.ErrInvalid, "Occupancy")
		fails(r, words.Read(r.ctx, r.q, count(2)), gust.ErrDependency)
		gust.Fill(r.q, words, 0)
		g := r.capture(func(q *gust.Queue) { tooMany(q) })
		fails(r, r.q.LaunchGraph(g).Wait(r.ctx), gust.ErrInvalid, "Occupancy")
		submit(r.q, 1)
		holds(r, words, 1, 1)
	})
}

func TestClustersGroupBlocks(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.need(r.has.Clusters, "clusters")
		rank, out := r.ptxKernel("sm90.ptx", "rank"), upload[uint32](r, 9, 9, 9, 9)
		submit := func(q *gust.Queue, cluster int) *gust.Event {
			return q.LaunchWith(launch.Grid(4).Block(1), rank.With(out), &gust.LaunchOptions{Cluster: [3]int{cluster}})
		}
		submit(r.q, 2)
		holds(r, out, 0, 1, 0, 1)
		r.q.LaunchGraph(r.capture(func(q *gust.Queue) { submit(q, 4) }))
		holds(r, out, 0, 1, 2, 3)
		tooLarge := r.q.LaunchWith(launch.Grid(64).Block(1), r.kernel("nothing").With(), &gust.LaunchOptions{Cluster: [3]int{64}})
		fails(r, tooLarge.Wait(r.ctx), gust.ErrInvalid, "at most 8")
	})
}

func TestOverlappedKernelsSeeEarlierResults(t *testing.T) {
	overlap := &gust.LaunchOptions{Overlap: true}
	t.Run("where kernels overlap", func(t *testing.T) {
		r := newRig(t)
		r.need(r.has.Overlap, "overlapped launches")
		twice, word := r.ptxKernel("sm90.ptx", "twice"), upload[uint32](r, 1)
		r.q = r.queue(gust.QueueOptions{InOrder: true, DiscardEvents: true})
		chain := func(q *gust.Queue) {
			for range 4 {
				q.LaunchWith(one, twice.With(word), overlap)
			}
		}
		chain(r.q)
		r.q.LaunchGraph(r.capture(chain))
		holds(r, word, 256)
	})

	// On these queues the option has no effect, so the kernel need not wait for the one before it.
	eachKind(t, func(r *rig) {
		x, zero := upload[uint32](r, 1), upload[uint32](r, 0)
		_, open := r.gate(r.q, x)
		first := r.q.LaunchWith(one, r.kernel("blend").With(x, launch.In(zero), 0, 1), overlap)
		r.q.LaunchWith(one, r.kernel("blend").With(x, launch.In(zero), 1, 1), overlap)
		r.pending(first)
		open()
		holds(r, x, 10)
	})
}
