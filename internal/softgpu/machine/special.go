package machine

import (
	"regexp"
	"strings"
	"time"

	"github.com/gustgpu/gust/internal/core/hosttime"
	"github.com/gustgpu/gust/internal/format/ptx"
)

var epoch = hosttime.Now()

// uptime is the machine's monotonic clock.
func uptime() time.Duration { return hosttime.Since(epoch) }

// A special is a register that the machine provides.
type special struct {
	size int
	read reader
}

func uniform(size int, value func(w *warp) uint64) special {
	return special{size, func(w *warp, d *vector) { d.fill(value(w)) }}
}

func fixed(value uint64) special { return uniform(4, func(*warp) uint64 { return value }) }

func perLane(value func(lane uint64) uint64) special {
	var v vector
	for lane := range v {
		v[lane] = value(uint64(lane))
	}
	return special{4, func(_ *warp, d *vector) { *d = v }}
}

// timer counts nanoseconds from start, so the cycle counters run at 1 GHz.
func timer(size int, start int64, shift int) special {
	return uniform(size, func(w *warp) uint64 {
		w.polled, w.block.probe.changed = true, true
		return uint64(start+int64(uptime())) >> shift
	})
}

var specials = func() map[string]special {
	m := map[string]special{
		"%laneid":      perLane(func(lane uint64) uint64 { return lane }),
		"%lanemask_eq": perLane(func(lane uint64) uint64 { return 1 << lane }),
		"%lanemask_lt": perLane(lowBits),
		"%lanemask_le": perLane(func(lane uint64) uint64 { return lowBits(lane + 1) }),
		"%lanemask_ge": perLane(func(lane uint64) uint64 { return ^lowBits(lane) }),
		"%lanemask_gt": perLane(func(lane uint64) uint64 { return ^lowBits(lane + 1) }),

		"%warpid":  uniform(4, func(w *warp) uint64 { return uint64(w.index) }),
		"%nwarpid": fixed(MaxBlockThreads / warpSize),
		"%smid":    uniform(4, func(w *warp) uint64 { return uint64(w.block.core) }),
		"%nsmid":   uniform(4, func(w *warp) uint64 { return uint64(w.block.cores) }),

		"%dynamic_smem_size": uniform(4, func(w *warp) uint64 { return uint64(w.block.DynamicShared) }),
		"%total_smem_size":   uniform(4, func(w *warp) uint64 { return uint64(len(w.block.shared)) }),

		"%reserved_smem_offset_begin": fixed(reservedBase),
		"%reserved_smem_offset_1":     fixed(reservedBase),
		"%reserved_smem_offset_end":   fixed(sharedBase),
		"%reserved_smem_offset_cap":   fixed(sharedBase - reservedBase),

		"%aggr_smem_size": uniform(4, func(w *warp) uint64 { return uint64(len(w.block.shared)) }),

		// A launch without clusters makes each block a cluster by itself.
		"%cluster_ctarank":  fixed(0),
		"%cluster_nctarank": fixed(1),

		"%envreg1": workspaceHalf(32),
		"%envreg2": workspaceHalf(0),

		"%clock":          timer(4, 0, 0),
		"%clock_hi":       timer(4, 0, 32),
		"%clock64":        timer(8, 0, 0),
		"%globaltimer":    timer(8, epoch.UnixNano(), 0),
		"%globaltimer_lo": timer(4, epoch.UnixNano(), 0),
		"%globaltimer_hi": timer(4, epoch.UnixNano(), 32),
	}
	for i, axis := range []string{".x", ".y", ".z"} {
		m["%tid"+axis] = special{4, func(w *warp, d *vector) { *d = w.threadIndex[i] }}
		m["%ntid"+axis] = uniform(4, func(w *warp) uint64 { return w.block.Block.axis(i) })
		m["%ctaid"+axis] = uniform(4, func(w *warp) uint64 { return w.block.index.axis(i) })
		m["%nctaid"+axis] = uniform(4, func(w *warp) uint64 { return w.block.Grid.axis(i) })
		m["%clusterid"+axis], m["%nclusterid"+axis] = m["%ctaid"+axis], m["%nctaid"+axis]
		m["%cluster_ctaid"+axis], m["%cluster_nctaid"+axis] = fixed(0), fixed(1)
	}
	return m
}()

func (d Dim) axis(i int) uint64 { return uint64([...]uint32{d.X, d.Y, d.Z}[i]) }

// otherSpecials matches the special registers that the machine lacks, so that
// they are not reported as undefined names.
var otherSpecials = regexp.MustCompile(`^%(n?tid$|n?ctaid$|gridid$|n?cluster|is_explicit_cluster$|envreg\d|pm\d|reserved_smem_offset|current_graph_exec$)`)

// specialRegister returns the reader of n as a value of type t, or nil if n is
// not a special register.
func (d *decoder) specialRegister(n ptx.Name, t ptx.Type) reader {
	if d.scope.find(n.Text) != nil {
		return nil
	}
	s, ok := specials[n.Text+n.Component]
	switch {
	case !ok && otherSpecials.MatchString(n.Text):
		d.lacks("the special register %s%s", n.Text, n.Component)
	case ok && (!(bitTypes | integerTypes).has(t) || t.Size() > s.size):
		d.invalid("%s needs a %v, and %s has %d bits", d, t, n.Text, 8*s.size)
	}
	if strings.HasPrefix(n.Text, "%reserved_smem") {
		d.program.reservesShared = true
	}
	return s.read
}

var specialUniformity = map[string]uniformity{"%ntid": perLaunch, "%nctaid": perLaunch, "%ctaid": perBlock}
