package parallel

// An order gives each number of a class a key, so that keys compare as unsigned integers. That takes
// no arithmetic on floats, so every device can order a float64.
type order[K word, Floats flag] struct {
	flip K // the bits of a key to invert

	// These are for floats. Before the flip, a positive one's key is its magnitude above zero, and a
	// negative one's is its magnitude below zero-1+tie.
	zero K
	tie  K // 1 if the two zeros are equal, or else 0
	nan  K // the key of every NaN
}

func signBit[K word]() K { return 1 << (8*sizeOf[K]() - 1) }

func infinity[K word]() K {
	bits := uint64(0xff) << 23
	if sizeOf[K]() == 8 {
		bits = 0x7ff << 52
	}
	return K(bits)
}

// flipOf returns the bits to invert in the keys of an array's elements.
func flipOf[K word](a array, reversed bool) (flip K) {
	if a.isSigned() {
		flip = signBit[K]()
	}
	if reversed {
		flip = ^flip
	}
	return flip
}

// sortOrder is the order of [cmp.Compare], or its reverse: NaNs are equal and least, and so are the two zeros equal.
// The greatest key has all its bits set.
func sortOrder[K word, Floats flag](a array, descending bool) order[K, Floats] {
	flip := flipOf[K](a, descending)
	return order[K, Floats]{flip: flip, zero: ^infinity[K](), tie: 1, nan: flip}
}

// extremeOrder gives the greatest key to what Go's max, or its min, would choose: a NaN always, and -0 as less than 0.
func extremeOrder[K word, Floats flag](a array, least bool) order[K, Floats] {
	return order[K, Floats]{flip: flipOf[K](a, least), zero: signBit[K](), nan: ^K(0)}
}

func (o order[K, Floats]) key(x K) K {
	if !holds[Floats]() {
		return x ^ o.flip
	}
	// A CPU would take a branch on the sign, and predict it wrongly half the time.
	magnitude, negative := x&^signBit[K](), -(x >> (8*sizeOf[K]() - 1))
	key := (o.zero + (magnitude ^ negative) + o.tie&negative) ^ o.flip
	if magnitude > infinity[K]() {
		key = o.nan
	}
	return key
}

// number returns a number that has a key.
func (o order[K, Floats]) number(key K) K {
	key ^= o.flip
	switch {
	case !holds[Floats]():
		return key
	case key >= o.zero:
		return key - o.zero
	}
	return signBit[K]() | (o.zero - 1 + o.tie - key)
}

// last returns a number whose key is the greatest.
func (o order[K, Floats]) last() K {
	if holds[Floats]() && o.nan == ^K(0) {
		return ^K(0)
	}
	return o.number(^K(0))
}

func (o order[K, Floats]) less(a, b K) bool { return o.key(a) < o.key(b) }

// differ is Go's != for the numbers that have these bits.
func differ[Floats flag, K word](a, b K) bool {
	if holds[Floats]() {
		return a != b && (a|b)<<1 != 0 || a&^signBit[K]() > infinity[K]()
	}
	return a != b
}
