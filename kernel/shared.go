package kernel

// Shared returns a variable that the threads of a block have in common. There is one
// for each place in the source that calls Shared, and in generic code for each
// instance. It is zero when the block starts, and a later call from the same place does
// not clear it again. T cannot hold pointers.
func Shared[T any]() *T { return onDevice[*T]("Shared") }

// SharedUninitialized is [Shared] without the zeroing, which costs a block some stores
// and a barrier. The variable starts with whatever earlier kernels left there, so write
// each part before reading it. The software device's checks report a read before a write.
func SharedUninitialized[T any]() *T { return onDevice[*T]("SharedUninitialized") }

// SharedPerCall is [Shared] for a helper whose callers must not have the variable in common.
// There is one for each chain of calls from the kernel, so a helper that is called from two
// places has two. A loop that repeats a call gets the same variable each time, and does not
// clear it again.
func SharedPerCall[T any]() *T { return onDevice[*T]("SharedPerCall") }

// SharedPerCallUninitialized is [SharedPerCall] without the zeroing, as [SharedUninitialized]
// is for [Shared].
func SharedPerCallUninitialized[T any]() *T { return onDevice[*T]("SharedPerCallUninitialized") }

// DynamicShared returns the block's memory that the launch asked for with
// launch.Config.Shared, as the elements that fit in it. Every call returns the same
// memory, which is zero when the block starts. T cannot hold pointers.
func DynamicShared[T any]() []T { return onDevice[[]T]("DynamicShared") }

// DynamicSharedUninitialized is [DynamicShared] without the zeroing, as
// [SharedUninitialized] is for [Shared]. If the kernel also uses DynamicShared, the memory
// starts zeroed for both.
func DynamicSharedUninitialized[T any]() []T { return onDevice[[]T]("DynamicSharedUninitialized") }
