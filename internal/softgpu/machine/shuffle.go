package machine

import (
	"math/big"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// shuffledBlocks is how many blocks of a shuffled launch take turns. It does not
// depend on the host, so neither does the order.
const shuffledBlocks = 4

// permutation returns a random permutation of the numbers below n, without listing them.
func permutation(random *rand.Rand, n uint64) func(i uint64) uint64 {
	first, stride, size := random.Uint64N(n), random.Uint64N(n), new(big.Int).SetUint64(n)
	for new(big.Int).GCD(nil, nil, new(big.Int).SetUint64(stride), size).Uint64() != 1 {
		stride = random.Uint64N(n)
	}
	return func(i uint64) uint64 {
		high, low := bits.Mul64(i, stride)
		return (bits.Rem64(high, low, n) + first) % n
	}
}

// workShuffled runs all blocks on one goroutine, in the order of the seed.
func (g *grid) workShuffled() {
	number := permutation(g.random, g.Grid.count())
	var resident []*block
	defer func() {
		for _, b := range resident {
			b.leave()
		}
	}()
	for !g.stopped() {
		for len(resident) < g.spinners.resident {
			i, ok := g.claim()
			if !ok {
				break
			}
			b := g.newBlock(0)
			b.start(number(i))
			resident = append(resident, b)
		}
		if len(resident) == 0 {
			return
		}
		k := g.random.IntN(len(resident))
		b := resident[k]
		if !b.round() {
			return
		}
		if b.running > 0 {
			continue
		}
		b.finish()
		if i, ok := g.claim(); ok {
			b.start(number(i))
		} else {
			b.leave()
			resident = slices.Delete(resident, k, k+1)
		}
	}
}
