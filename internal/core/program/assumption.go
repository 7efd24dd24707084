package program

// Assumption is what the special code of a kernel takes for granted about its arguments. A
// launch for which it does not hold runs the general code.
type Assumption struct {
	// Zeros has, for each word of the arguments, the bits that are 0. It may be shorter than they are.
	Zeros []uint64
	// Disjoint says that no buffer which the kernel writes overlaps another.
	Disjoint bool
}

// Holds reports whether a is true of the words that hold the arguments for params. After
// them comes a word for each pointer, with the bytes in its buffer: through package unsafe, a kernel
// can reach them all.
func (a *Assumption) Holds(params []Param, words []uint64) bool {
	var ones uint64
	for i, zeros := range a.Zeros {
		ones |= words[i] & zeros
	}
	return ones == 0 && (!a.Disjoint || disjoint(params, words))
}

func disjoint(params []Param, words []uint64) bool {
	type span struct {
		start, end uint64
		written    bool
	}
	spans := make([]span, 0, 8)
	words, pointedTo := words[1:], words[Words(params):]
	for i := range params {
		p := &params[i]
		if p.Kind != Value {
			s := span{start: words[0], written: p.Written}
			if p.Kind == Slice {
				s.end = s.start + words[1]*uint64(p.Size)
			} else {
				s.end, pointedTo = s.start+pointedTo[0], pointedTo[1:]
			}
			for _, other := range spans {
				if (s.written || other.written) && s.start < other.end && other.start < s.end {
					return false
				}
			}
			spans = append(spans, s)
		}
		words = words[p.Words():]
	}
	return true
}
