package middle

import "example.com/lib"

// This depends on the same string of the library's as Weigh, and a package can declare a link to that only once.
//
//gust:kernel
func again(y []float32) { y[0] = lib.Offset() }
