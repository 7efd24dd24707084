// Package inspected has a kernel on which gust inspect has something to say.
package inspected

// Count counts four keys.
//
//gust:kernel
func Count(keys, out []uint32) {
	var counts [16]uint32
	for _, key := range [4]uint32(keys) {
		counts[key%16]++
	}
	for i := 0; keys[0] > 0; i++ {
		out[i] = counts[i%16]
	}
}
