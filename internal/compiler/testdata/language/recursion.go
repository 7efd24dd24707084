package main

func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

func ackermann(m, n int) int {
	switch {
	case m == 0:
		return n + 1
	case n == 0:
		return ackermann(m-1, 1)
	}
	return ackermann(m-1, ackermann(m, n-1))
}

// female and male call themselves and each other.
func female(n int) int {
	if n == 0 {
		return 1
	}
	return n - male(female(n-1))
}

func male(n int) int {
	if n == 0 {
		return 0
	}
	return n - female(male(n-1))
}

func recursiveNumbers(t int, in, out []uint64) {
	for i := range 3 {
		out[i] = uint64(fibonacci(t%7 + i))
	}
	out[3], out[4], out[5] = uint64(ackermann(t%3, t%4)), uint64(female(t%8)), uint64(male(t%7))
	var paths func(x, y int) float32
	paths = func(x, y int) float32 {
		out[6]++
		if x == 0 || y == 0 {
			return 0.5
		}
		return paths(x-1, y) + paths(x, y-1)
	}
	out[7] = uint64(2 * paths(t&3, t>>4))
}

type link struct {
	value int
	next  *link
}

// chain passes down the address of a variable of each call.
func chain(n int, rest *link) (sum int) {
	if n == 0 {
		for l := rest; l != nil; l = l.next {
			l.value++
			sum = sum*3 + l.value
		}
		return sum
	}
	own := link{n, rest}
	var scratch [5]int
	scratch[n%5] = n
	for i := range 2 {
		scratch[i] += chain(n-1, &own)
	}
	return scratch[0] ^ scratch[1] + scratch[n%5] + own.value
}

func spread(n int, row [40]int) ([40]int, bool) {
	if n == 0 {
		return row, true
	}
	row[n]++
	left, even := spread(n-1, row)
	right, _ := spread(n/2, left)
	for i := range right {
		right[i] += left[i] + 2*row[i]
	}
	return right, !even
}

func recursiveVariables(t int, in, out []uint64) {
	out[0] = uint64(chain(t%5, nil))
	row, even := spread(t%4, [40]int{1, 2, t})
	out[1], out[2] = uint64(row[1]+row[2]*7+row[3]), bit(even)
}

type term interface{ eval(x int) int }

type (
	literal  int
	argument struct{}
	plus     struct{ a, b term }
	times    struct{ a, b term }
)

func (l literal) eval(int) int  { return int(l) }
func (argument) eval(x int) int { return x }
func (p *plus) eval(x int) int  { return p.a.eval(x) + p.b.eval(x+1) }
func (p *times) eval(x int) int { return p.a.eval(x) * p.b.eval(x) }

func recursiveMethods(t int, in, out []uint64) {
	var sums [3]plus
	var products [3]times
	var tree term = literal(t)
	for i := range t % 4 {
		sums[i] = plus{tree, argument{}}
		products[i] = times{&sums[i], tree}
		tree = &products[i]
	}
	out[0] = uint64(tree.eval(3))
}

// inner recurses on its own, and back into outer, while outer's values are in use.
func outerWalk(n int, visits *int) int {
	if n <= 0 {
		return 1
	}
	weight := n*7 + *visits
	var inner func(k int) int
	inner = func(k int) int {
		*visits++
		if k == 0 {
			return outerWalk(n-1, visits)
		}
		return inner(k-1)*3 + weight + inner(k/2)
	}
	return inner(n&1+1) + weight
}

func nestedRecursion(t int, in, out []uint64) {
	visits := t
	out[0], out[1] = uint64(outerWalk(t%3, &visits)), uint64(visits)
}
