// Package version1 has a generated file in version 1 of the format, as users have them.
// Never run gust build here.
package version1

import "github.com/gustgpu/gust/kernel"

// Line is a*x + b.
type Line struct{ A, B float64 }

// Apply has each kind of parameter, prints, and can fault.
//
//gust:kernel
func Apply(line Line, x []float64, skip int16, count *int32) {
	i := kernel.Global().X + int(skip)
	x[i] = line.A*x[i] + line.B
	kernel.AtomicAdd(count, 1)
	if i == 1 {
		kernel.Printf("x[%d] is %v\n", i, x[i])
	}
}
