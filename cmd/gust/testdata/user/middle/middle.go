package middle

import (
	"example.com/lib"
	"example.com/user/weights"
)

//gust:kernel
func Weigh(y []float32) { y[0] = weights.At(1) + weights.Bias + lib.Offset() }

//gust:kernel
func Euler(y []float32) { y[0] = lib.Euler() }

type Pair struct {
	lib.Matrix[float32]
	Extra [2][]float32
	Total *float32
	_     []int
}

//gust:kernel
func Sum(p Pair, _ struct{}) { *p.Total = p.Data[p.Rows] + p.Extra[1][0] + float32(len(p.Extra[0])) }

// An importer's variable has this type, which depends on the generated file.
var Call = WeighCall
