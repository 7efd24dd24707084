package kernel

// WarpSize is the number of threads in a warp: consecutive threads of a block,
// counted along X first. Each thread of a warp that has not ended must make the same
// call of a shuffle, a vote, [Match], [SyncWarp], or a function whose name starts with Warp.
//
// It is 32 on every back end, also where the hardware runs wider groups.
const WarpSize = 32

// Lane returns the index of the thread in its warp.
func Lane() int { return onDevice[int]("Lane") }

// SyncWarp is [Sync] for a warp.
func SyncWarp() { onDevice[any]("SyncWarp") }

// Shuffle returns the v of another lane. In every shuffle the second argument counts
// modulo [WarpSize], and a lane that has ended gives any value. T is a number, a bool, or
// an array or a struct of those.
func Shuffle[T any](v T, lane int) T { return onDevice[T]("Shuffle", v, lane) }

// ShuffleUp returns the v of lane Lane()-delta, or the thread's own if there is none.
func ShuffleUp[T any](v T, delta int) T { return onDevice[T]("ShuffleUp", v, delta) }

// ShuffleDown returns the v of lane Lane()+delta, or the thread's own if there is none.
func ShuffleDown[T any](v T, delta int) T { return onDevice[T]("ShuffleDown", v, delta) }

// ShuffleXor returns the v of lane Lane()^mask.
func ShuffleXor[T any](v T, mask int) T { return onDevice[T]("ShuffleXor", v, mask) }

// All reports whether vote is true in every lane.
func All(vote bool) bool { return onDevice[bool]("All", vote) }

// Any reports whether vote is true in some lane.
func Any(vote bool) bool { return onDevice[bool]("Any", vote) }

// Ballot returns a bit for each lane, which is set if its vote is true. A warp has
// 32 lanes on every back end.
func Ballot(vote bool) uint32 { return onDevice[uint32]("Ballot", vote) }

// Match returns a bit for each lane whose v has the same bits as this thread's. So a NaN can
// match, and 0 does not match -0. T is as for [Shuffle].
func Match[T any](v T) uint32 { return onDevice[uint32]("Match", v) }
