package kernel

// WarpSize is the number of threads in a warp: consecutive threads of a block,
// counted along X first. Each thread of a warp that has not ended must make the same
// call of a shuffle, a vote or [SyncWarp].
//
// It is 32 on every back end, also where the hardware runs wider groups.
const WarpSize = 32

// Lane returns the index of the thread in its warp.
func Lane() int { return onDevice[int]("Lane") }

// SyncWarp is [Sync] for a warp.
func SyncWarp() { onDevice[any]("SyncWarp") }

// Shuffle returns the v of another lane. In every shuffle the second argument counts
// modulo [WarpSize], and a lane that has ended gives any value.
func Shuffle[T Number](v T, lane int) T { return onDevice[T]("Shuffle", v, lane) }

// ShuffleUp returns the v of lane Lane()-delta, or the thread's own if there is none.
func ShuffleUp[T Number](v T, delta int) T { return onDevice[T]("ShuffleUp", v, delta) }

// ShuffleDown returns the v of lane Lane()+delta, or the thread's own if there is none.
func ShuffleDown[T Number](v T, delta int) T { return onDevice[T]("ShuffleDown", v, delta) }

// ShuffleXor returns the v of lane Lane()^mask.
func ShuffleXor[T Number](v T, mask int) T { return onDevice[T]("ShuffleXor", v, mask) }

// All reports whether vote is true in every lane.
func All(vote bool) bool { return onDevice[bool]("All", vote) }

// Any reports whether vote is true in some lane.
func Any(vote bool) bool { return onDevice[bool]("Any", vote) }

// Ballot returns a bit for each lane, which is set if its vote is true. A warp has
// 32 lanes on every back end.
func Ballot(vote bool) uint32 { return onDevice[uint32]("Ballot", vote) }
