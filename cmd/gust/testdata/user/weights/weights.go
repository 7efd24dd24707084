package weights

const (
	unused = iota
	Bias
)

var table = [2]float32{10, 20}

func At(i int) float32 { return table[i] + tile }

func unrelated() int { return 1 }
