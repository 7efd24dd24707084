package parallel

// These are the inner loops of the folds on a CPU. They gain on a plain loop in two ways: they test the counter
// once for several elements, and each step seldom needs the result of the step before.

func (sumFold[T]) total(src []T, _ int) (sum T) {
	i := 0
	pair := func(k int) T { return *ref(src, i+k) + *ref(src, i+k+1) }
	for ; i < len(src)-7; i += 8 {
		sum += (pair(0) + pair(2)) + (pair(4) + pair(6))
	}
	//gust:unroll 1
	for ; i < len(src); i++ {
		sum += src[i]
	}
	return sum
}

func (sumFold[T]) scan(sum T, dst, src []T, i, end int, y yield) {
	// pair moves the sum past two elements with one addition, and returns the sums before them and between them.
	pair := func(k int) (before, between T) {
		first, second := *ref(src, i+k), *ref(src, i+k+1)
		before, between = sum, sum+first
		sum += first + second
		return before, between
	}
	if y == inclusive {
		for ; i < end-3; i += 4 {
			_, *ref(dst, i) = pair(0)
			*ref(dst, i+1), *ref(dst, i+2) = pair(2)
			*ref(dst, i+3) = sum
		}
	}
	for ; i < end-3; i += 4 {
		*ref(dst, i), *ref(dst, i+1) = pair(0)
		*ref(dst, i+2), *ref(dst, i+3) = pair(2)
	}
	//gust:unroll 1
	for ; i < end; i++ {
		shown := sum
		sum += *ref(src, i)
		if y == inclusive {
			shown = sum
		}
		*ref(dst, i) = shown
	}
}

// total skips the elements that cannot beat the best one so far. After one that may, it takes a few without
// skipping, since sorted elements beat each other all the time.
func (f extremeFold[K, Floats]) total(src []K, first int) extreme[K] {
	const few = 16
	if len(src) == 0 {
		return extreme[K]{}
	}
	best, at := f.order.key(src[0]), 0
	for i := 1; i < len(src) && best != ^K(0); i = skipLesser[Floats](src, i, src[at], f.order.flip) {
		for stop := min(i+few, len(src)); i < stop; i++ {
			if key := f.order.key(src[i]); key > best {
				best, at = key, i
			}
		}
	}
	return extreme[K]{best, first + at + 1}
}

// skipLesser skips elements from i on that are neither NaN nor greater than bound, and returns where it has stopped,
// which may be early. A flip of [flipOf] says what is greater. It needs no keys, which take long to make for floats.
func skipLesser[Floats flag, K word](src []K, i int, bound, flip K) int {
	if !holds[Floats]() {
		return skipUntil(src, i, func(x K) bool { return x^flip > bound^flip })
	}
	sign := bound & signBit[K]()
	switch {
	case bound^sign > infinity[K]():
		return i
	case sign != flip&signBit[K](): // the lesser numbers all have the bound's sign, and a greater magnitude
		return skipUntil(src, i, func(x K) bool { return x-bound > (sign|infinity[K]())-bound })
	}
	// The bits of each sign grow with the magnitude, and the NaNs come last.
	positive, negative := bound, signBit[K]()|infinity[K]()
	if sign != 0 {
		positive, negative = infinity[K](), bound
	}
	return skipUntil(src, i, func(x K) bool { return x > negative || greaterSigned(x, positive) })
}

// greaterSigned reports whether a is greater than b, as signed integers of 4 or 8 bytes.
func greaterSigned[K word](a, b K) bool {
	if sizeOf[K]() == 4 {
		return int32(a) > int32(b)
	}
	return int64(a) > int64(b)
}

// skipUntil skips groups of elements from i on, and stops at the first that has a wanted element, or is not whole.
func skipUntil[T any](src []T, i int, wanted func(T) bool) int {
	for i = max(i, 0); i < len(src)-(skipGroup-1); i += skipGroup { // the compiler then sees that src is not empty
		is := func(k int) bool { return wanted(*ref(src, i+k)) }
		if is(0) || is(1) || is(2) || is(3) || is(4) || is(5) || is(6) || is(7) {
			break
		}
	}
	return i
}

const skipGroup = 8

// total folds two halves side by side, since the operation need not commute.
func (f operationFold[T, Op]) total(src []T, _ int) (s optional[T]) {
	half := len(src) / 2
	if half > 0 {
		a, b, later := src[0], src[half], src[half:][:half]
		for i := 1; i < half; i++ {
			a, b = f.op.Apply(a, *ref(src, i)), f.op.Apply(b, *ref(later, i))
		}
		s = optional[T]{f.op.Apply(a, b), true}
	}
	if 2*half < len(src) {
		s = f.add(s, src[2*half], 0)
	}
	return s
}

func (f operationFold[T, Op]) scan(s optional[T], dst, src []T, i, end int, y yield) {
	s = f.join(f.initial, s)
	total := s.value
	if !s.ok { // an exclusive scan has an initial value
		total = *ref(src, i)
		*ref(dst, i) = total
		i++
	}
	inPairs := sizeOf[T]() <= 8 // the operation on a small T leaves most of a core idle
	if y == inclusive {
		for ; inPairs && i < end-1; i += 2 {
			*ref(dst, i), total = f.pair(total, *ref(src, i), *ref(src, i+1))
			*ref(dst, i+1) = total
		}
	}
	for ; inPairs && i < end-1; i += 2 {
		before := total
		*ref(dst, i+1), total = f.pair(total, *ref(src, i), *ref(src, i+1))
		*ref(dst, i) = before
	}
	//gust:unroll 1
	for ; i < end; i++ {
		shown := total
		total = f.op.Apply(total, *ref(src, i))
		if y == inclusive {
			shown = total
		}
		*ref(dst, i) = shown
	}
}

// pair returns the totals after each of two more elements. That takes three operations, but only one of them delays the next pair.
func (f operationFold[T, Op]) pair(total, a, b T) (between, after T) {
	return f.op.Apply(total, a), f.op.Apply(total, f.op.Apply(a, b))
}
