//nolint:revive // the names in this file mean what they do in package kernel, which documents them
package model

import (
	"fmt"
	"unsafe"
)

const WarpSize = 32

type Dim struct{ X, Y, Z int }

type Integer interface {
	~int32 | ~uint32 | ~int64 | ~uint64 | ~int | ~uint
}

type Number interface {
	Integer | ~float32 | ~float64
}

func Thread() Dim {
	size, n := BlockSize(), current.number
	return Dim{n % size.X, n / size.X % size.Y, n / size.X / size.Y}
}

func Block() Dim     { return Dim{X: current.index} }
func BlockSize() Dim { return Dim{current.Block[0], current.Block[1], current.Block[2]} }
func Lane() int      { return current.number % WarpSize }

func Printf(format string, args ...any) { current.outcome.Text += fmt.Sprintf(format, args...) }

func Shared[T any]() *T {
	call := caller()
	if current.static[call] == nil {
		current.static[call] = new(T)
	}
	return current.static[call].(*T)
}

func DynamicShared[T any]() []T {
	return unsafe.Slice((*T)(unsafe.Pointer(&current.dynamic[0])), current.Shared/int(unsafe.Sizeof(*new(T))))
}

const inWarp, inBlock = false, true

func Sync()     { meet(inBlock, true) }
func SyncWarp() { meet(inWarp, true) }
func Fence()    {}

func Shuffle[T any](v T, lane int) T      { return from(lane&31, v) }
func ShuffleUp[T any](v T, delta int) T   { return from(Lane()-delta&31, v) }
func ShuffleDown[T any](v T, delta int) T { return from(Lane()+delta&31, v) }
func ShuffleXor[T any](v T, mask int) T   { return from(Lane()^mask&31, v) }

// from returns the v of a lane, or the thread's own if that lane has none.
func from[T any](lane int, v T) T {
	all := meet(inWarp, v)
	if lane < 0 || lane >= len(all) || all[lane] == nil {
		return v
	}
	return all[lane].(T)
}

func Ballot(vote bool) uint32        { return lanesWith(true, vote) }
func Any(vote bool) bool             { return lanesWith(true, vote) != 0 }
func All(vote bool) bool             { return lanesWith(false, vote) == 0 }
func Match[T comparable](v T) uint32 { return lanesWith(v, v) }

func lanesWith(wanted, v any) (lanes uint32) {
	for lane, theirs := range meet(inWarp, v) {
		if theirs == wanted {
			lanes |= 1 << lane
		}
	}
	return lanes
}

func add[T Number](a, b T) T     { return a + b }
func lesser[T Number](a, b T) T  { return min(a, b) }
func greater[T Number](a, b T) T { return max(a, b) }

func WarpSum[T Number](v T) T                           { return WarpReduce(v, add) }
func WarpMin[T Number](v T) T                           { return WarpReduce(v, lesser) }
func WarpMax[T Number](v T) T                           { return WarpReduce(v, greater) }
func WarpReduce[T any](v T, op func(a, b T) T) T        { return fold(op, meet(inWarp, v)) }
func WarpInclusiveSum[T Number](v T) T                  { return WarpInclusiveScan(v, add) }
func WarpInclusiveScan[T any](v T, op func(a, b T) T) T { return fold(op, meet(inWarp, v)[:Lane()+1]) }
func WarpExclusiveSum[T Number](v T) (prefix, total T) {
	return exclusiveSum[T](Lane(), meet(inWarp, v))
}
func BlockSum[T Number](v T) T                    { return BlockReduce(v, add) }
func BlockMin[T Number](v T) T                    { return BlockReduce(v, lesser) }
func BlockMax[T Number](v T) T                    { return BlockReduce(v, greater) }
func BlockReduce[T any](v T, op func(a, b T) T) T { return fold(op, meet(inBlock, v)) }
func BlockInclusiveSum[T Number](v T) T           { return BlockInclusiveScan(v, add) }

func BlockInclusiveScan[T any](v T, op func(a, b T) T) T {
	end := current.number + 1
	return fold(op, meet(inBlock, v)[:end])
}

func BlockExclusiveSum[T Number](v T) (prefix, total T) {
	own := current.number
	return exclusiveSum[T](own, meet(inBlock, v))
}

func exclusiveSum[T Number](own int, all []any) (prefix, total T) {
	return fold(add[T], all[:own]), fold(add[T], all)
}

// fold combines the values that are not nil, from the left.
func fold[T any](op func(a, b T) T, values []any) (result T) {
	first := true
	for _, v := range values {
		switch {
		case v == nil:
		case first:
			result, first = v.(T), false
		default:
			result = op(result, v.(T))
		}
	}
	return result
}

func AtomicAdd[T Number](p *T, v T) T  { return update(p, func(x T) T { return x + v }) }
func AtomicMin[T Number](p *T, v T) T  { return update(p, func(x T) T { return min(x, v) }) }
func AtomicMax[T Number](p *T, v T) T  { return update(p, func(x T) T { return max(x, v) }) }
func AtomicOr[T Integer](p *T, v T) T  { return update(p, func(x T) T { return x | v }) }
func AtomicXor[T Integer](p *T, v T) T { return update(p, func(x T) T { return x ^ v }) }
func AtomicSwap[T Number](p *T, v T) T { return update(p, func(T) T { return v }) }
func AtomicLoad[T Number](p *T) T      { return update(p, func(x T) T { return x }) }
func AtomicStore[T Number](p *T, v T)  { AtomicSwap(p, v) }

func AtomicCompareAndSwap[T Integer](p *T, expected, v T) T {
	return update(p, func(x T) T {
		if x == expected {
			return v
		}
		return x
	})
}

// update lets the other threads run first, so that a spin-wait ends.
func update[T any](p *T, f func(T) T) (old T) {
	current.yield(struct{}{})
	old = *p
	*p = f(old)
	return old
}
