package source

import (
	"math"
	"runtime"
	"sync"
)

// Rounded is the prefix of a [Declaration] without a File, for a variable whose value from build time
// is the host's only if [RoundsPlainly] holds.
const Rounded = "~"

// RoundsPlainly reports whether the running program computes floats as gust build does. It then fuses
// no product with a sum, and has the assembly that package math uses on amd64 with FMA instructions.
var RoundsPlainly = sync.OnceValue(func() bool {
	const probe, want = 0.375, 0x3ff747a513dbef6b // without those instructions, the last bit is another
	return runtime.GOARCH == "amd64" && !thisBuild().tags["amd64.v3"] && math.Float64bits(math.Exp(probe)) == want
})
