package machine

import "github.com/gustgpu/gust/internal/format/ptx"

// A meeting is the state of a warp's .sync instructions. Lanes meet when all
// that they name have reached an instruction of the same kind with the same
// member mask. It need not be the same instruction.
type meeting struct {
	waiting mask
	keys    vector // each lane's kind, above its member mask
	offers  vector // each lane's input
}

// A meetingKind says what lanes compute when they meet.
type meetingKind uint64

const (
	synchronize meetingKind = iota
	converge                // before bar.arrive
	shuffle                 // an offer is a value, with the lane to read above it
	ballot                  // the result is the lanes that offer 1, with all that met above them
	match                   // the result is the lanes that offer the same, with all that met above them
	reduceAdd
	reduceAnd
	reduceOr
	reduceXor
	reduceMin
	reduceMax
)

var warpReductions = map[string]meetingKind{
	".add": reduceAdd, ".and": reduceAnd, ".or": reduceOr, ".xor": reduceXor, ".min": reduceMin, ".max": reduceMax,
}

// emitMeeting emits a step that waits for the members. Afterwards readResults
// gives each lane's result.
func (d *decoder) emitMeeting(kind meetingKind, offer, members operand) {
	d.emit(func(w *warp, lanes mask) {
		m, masks := &w.meeting, w.operand(members)
		for lane := range lanes.all() {
			m.keys[lane] = uint64(kind)<<32 | uint64(uint32(masks[lane]))
		}
		m.offers.merge(w.operand(offer), lanes)
		m.waiting |= lanes
		w.blocked |= lanes
		if w.settleMeetings() != lanes {
			w.suspend()
		}
	})
}

func readResults(w *warp, d *vector) { *d = w.results }

// meet consumes .sync and the member mask, emits a meeting and returns its result.
func (d *decoder) meet(kind meetingKind, offer operand) operand {
	if !d.flag(".sync") {
		d.lacks("%s without .sync, which sm_70 removed", d)
	}
	d.emitMeeting(kind, offer, d.input(ptx.B32))
	return d.emitRead(d.temporary(), readResults)
}

// settleMeetings completes the meetings that nobody is missing from, and
// returns their lanes.
func (w *warp) settleMeetings() (released mask) {
	m := &w.meeting
	for rest := m.waiting; rest != 0; {
		key := m.keys[rest.first()]
		group := m.keys.matching(key, rest)
		rest &^= group
		if mask(key)&w.live&^group == 0 {
			meetingKind(key>>32).compute(&w.results, &m.offers, group)
			if released |= group; w.block.checker != nil {
				w.orderMeeting(group)
			}
		}
	}
	m.waiting &^= released
	w.blocked &^= released
	return released
}

func (k meetingKind) compute(results, offers *vector, group mask) {
	switch k {
	case synchronize, converge:
	case shuffle:
		for lane := range group.all() {
			source := int(offers[lane] >> 32 % warpSize)
			results[lane] = offers[source] * bit(group.has(source)) // PTX leaves the other case open
		}
	case ballot:
		results.set(uint64(group)<<32|uint64(offers.truth()&group), group)
	case match:
		for lane := range group.all() {
			results[lane] = uint64(group)<<32 | uint64(offers.matching(offers[lane], group))
		}
	default:
		x := int64(offers[group.first()])
		for lane := range group.rest().all() {
			x = k.reduce(x, int64(offers[lane]))
		}
		results.set(uint64(x), group)
	}
}

func (k meetingKind) reduce(a, b int64) int64 {
	switch k {
	case reduceAnd:
		return a & b
	case reduceOr:
		return a | b
	case reduceXor:
		return a ^ b
	case reduceMin:
		return min(a, b)
	case reduceMax:
		return max(a, b)
	default:
		return a + b
	}
}

// shuffleModes has the lane that each mode reads, and whether that is in range.
// segment masks the bits of a lane that number its segment, and bound is the
// furthest lane that may be read.
var shuffleModes = map[string]func(lane, b, segment, bound int) (source int, ok bool){
	".up":   func(lane, b, _, bound int) (int, bool) { return lane - b, lane-b >= bound },
	".down": func(lane, b, _, bound int) (int, bool) { return lane + b, lane+b <= bound },
	".bfly": func(lane, b, _, bound int) (int, bool) { return lane ^ b, lane^b <= bound },
	".idx": func(lane, b, segment, bound int) (int, bool) {
		source := lane&segment | b&^segment
		return source, source <= bound
	},
}

func lowerShuffle(d *decoder) {
	const inRange = 63 // an offer's bit that says so
	mode, t := mustChoose(d, shuffleModes, "a mode"), d.takeType(only(ptx.B32))
	dst, valid := d.destinationPair(t)
	offer := d.emitScalar(d.temporary(), func(a, b, c, id uint64) uint64 {
		lane, segment, clamp := int(id), int(c>>8%warpSize), int(c%warpSize)
		source, ok := mode(lane, int(b%warpSize), segment, lane&segment|clamp&^segment)
		if !ok {
			source = lane
		}
		return bit(ok)<<inRange | uint64(source)<<32 | uint64(uint32(a))
	}, append(d.inputs(3, t), d.emitRead(d.temporary(), specials["%laneid"].read))...)
	d.emitVector(dst, copyLanes, d.meet(shuffle, offer))
	if valid != sink {
		d.emitVector(valid, loopsFor(ptx.U64).shiftRight, offer, d.immediate(inRange))
	}
}

// unanimous tells from the result of a ballot or a match whether it has all the lanes that met.
func unanimous(result, _, _, _ uint64) uint64 { return bit(uint32(result) == uint32(result>>32)) }

var votes = map[string]scalarOp{
	".all": unanimous,
	".any": func(result, _, _, _ uint64) uint64 { return bit(uint32(result) != 0) },
	".uni": func(result, _, _, _ uint64) uint64 { return bit(uint32(result) == 0) | unanimous(result, 0, 0, 0) },
}

func lowerVote(d *decoder) {
	if d.flag(".ballot") {
		d.emitVector(d.destination(d.takeType(only(ptx.B32))), copyLanes, d.meet(ballot, d.input(ptx.Pred)))
		return
	}
	decide := mustChoose(d, votes, "a mode")
	d.emitScalar(d.destination(d.takeType(only(ptx.Pred))), decide, d.meet(ballot, d.input(ptx.Pred)))
}

// extended consumes an input, and returns it with all 64 bits defined.
func (d *decoder) extended(t ptx.Type) operand {
	return d.emitVector(d.temporary(), loopsFor(t).extend, d.input(t))
}

func lowerMatch(d *decoder) {
	t := d.takeType(wordBits)
	if d.require(".any", ".all") == ".any" {
		d.emitVector(d.destination(ptx.B32), copyLanes, d.meet(match, d.extended(t)))
		return
	}
	dst, same := d.destinationPair(ptx.B32)
	result := d.meet(match, d.extended(t))
	d.emitVector(dst, selectLanes, result, d.immediate(0), d.emitScalar(same, unanimous, result))
}

func lowerRedux(d *decoder) {
	kind, t := mustChoose(d, warpReductions, "an operation"), d.takeType(int32Types|only(ptx.B32))
	d.emitVector(d.destination(t), copyLanes, d.meet(kind, d.extended(t)))
}

func lowerElect(d *decoder) {
	leader, elected := d.destinationPair(ptx.B32)
	lowest := d.emitScalar(d.temporary(), func(result, _, _, _ uint64) uint64 { return uint64(mask(result >> 32).first()) }, d.meet(ballot, sink))
	d.emitVector(elected, loopsFor(ptx.U32).equal, lowest, d.emitRead(d.temporary(), specials["%laneid"].read), d.immediate(0))
	d.emitVector(leader, copyLanes, lowest)
}

func lowerActivemask(d *decoder) {
	dst := d.destination(d.takeType(only(ptx.B32)))
	d.emit(func(w *warp, lanes mask) { w.operand(dst).set(uint64(lanes), lanes) })
}
