package kernel

import "strconv"

// String formats h as package fmt formats h.Float32(). It works only on the host.
func (h Half) String() string { return format(h.Float32()) }

// String formats b as package fmt formats b.Float32(). It works only on the host.
func (b BFloat16) String() string { return format(b.Float32()) }

func format(x float32) string { return strconv.FormatFloat(float64(x), 'g', -1, 32) }
