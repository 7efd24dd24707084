package kernel

// HalfPair is two [Half] numbers in 32 bits, laid out as CUDA's __half2 and as a [2]Half. A device
// computes with both in one instruction, and gives each the result that the method of Half
// gives. Go's == compares the bits.
type HalfPair struct{ bits uint32 }

// HalfPairOf returns the pair of two numbers. The first comes first in memory.
func HalfPairOf(first, second Half) HalfPair {
	return HalfPair{uint32(first.bits) | uint32(second.bits)<<16}
}

// First returns the first number of p.
func (p HalfPair) First() Half { return Half{uint16(p.bits)} }

// Second returns the second number of p.
func (p HalfPair) Second() Half { return Half{uint16(p.bits >> 16)} }

// Add returns p + other, number by number.
func (p HalfPair) Add(other HalfPair) HalfPair {
	return HalfPairOf(p.First().Add(other.First()), p.Second().Add(other.Second()))
}

// Sub returns p - other, number by number.
func (p HalfPair) Sub(other HalfPair) HalfPair {
	return HalfPairOf(p.First().Sub(other.First()), p.Second().Sub(other.Second()))
}

// Mul returns p * other, number by number.
func (p HalfPair) Mul(other HalfPair) HalfPair {
	return HalfPairOf(p.First().Mul(other.First()), p.Second().Mul(other.Second()))
}

// FMA returns p*factor + addend, number by number and rounded once.
func (p HalfPair) FMA(factor, addend HalfPair) HalfPair {
	return HalfPairOf(p.First().FMA(factor.First(), addend.First()), p.Second().FMA(factor.Second(), addend.Second()))
}

// BFloat16Pair is two [BFloat16] numbers in 32 bits, laid out as CUDA's __nv_bfloat162 and as a [2]BFloat16. A device
// computes with both in one instruction, and gives each the result that the method of BFloat16
// gives. Go's == compares the bits.
type BFloat16Pair struct{ bits uint32 }

// BFloat16PairOf returns the pair of two numbers. The first comes first in memory.
func BFloat16PairOf(first, second BFloat16) BFloat16Pair {
	return BFloat16Pair{uint32(first.bits) | uint32(second.bits)<<16}
}

// First returns the first number of p.
func (p BFloat16Pair) First() BFloat16 { return BFloat16{uint16(p.bits)} }

// Second returns the second number of p.
func (p BFloat16Pair) Second() BFloat16 { return BFloat16{uint16(p.bits >> 16)} }

// Add returns p + other, number by number.
func (p BFloat16Pair) Add(other BFloat16Pair) BFloat16Pair {
	return BFloat16PairOf(p.First().Add(other.First()), p.Second().Add(other.Second()))
}

// Sub returns p - other, number by number.
func (p BFloat16Pair) Sub(other BFloat16Pair) BFloat16Pair {
	return BFloat16PairOf(p.First().Sub(other.First()), p.Second().Sub(other.Second()))
}

// Mul returns p * other, number by number.
func (p BFloat16Pair) Mul(other BFloat16Pair) BFloat16Pair {
	return BFloat16PairOf(p.First().Mul(other.First()), p.Second().Mul(other.Second()))
}

// FMA returns p*factor + addend, number by number and rounded once.
func (p BFloat16Pair) FMA(factor, addend BFloat16Pair) BFloat16Pair {
	return BFloat16PairOf(p.First().FMA(factor.First(), addend.First()), p.Second().FMA(factor.Second(), addend.Second()))
}
