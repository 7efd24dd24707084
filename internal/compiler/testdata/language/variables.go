package main

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/crc64"
	"image/color"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// These variables get their values from the interpreter, so together they use all that it can run.

type treeNode struct {
	key         uint64
	left, right *treeNode
}

func (n *treeNode) with(key uint64) *treeNode {
	switch {
	case n == nil:
		return &treeNode{key: key}
	case key < n.key:
		n.left = n.left.with(key)
	default:
		n.right = n.right.with(key)
	}
	return n
}

var (
	searchTree *treeNode
	pascal     [][]uint16
	rootTable  [16]float32
	dayNames   = strings.Fields("Monday Tuesday  Wednesday Thursday")
	lastRow    = &pascal
)

func init() {
	for i := range uint64(20) {
		searchTree = searchTree.with(i * 37 % 64)
	}
	for n := range 9 {
		row := []uint16{1}
		for k := 1; k < n; k++ {
			row = append(row, pascal[n-1][k-1]+pascal[n-1][k])
		}
		pascal = append(pascal, append(row, 1))
	}
	for i := range rootTable {
		rootTable[i] = float32(math.Sqrt(float64(i))) / 3
	}
}

func linkedTables(t int, in, out []uint64) {
	for n := searchTree; n != nil; out[0]++ {
		out[1] = n.key
		if uint64(t) < n.key {
			n = n.left
		} else {
			n = n.right
		}
	}
	row, name := (*lastRow)[t%9], dayNames[t%4]
	out[2] = uint64(row[t%len(row)])<<8 | uint64(name[t%len(name)])
	out[3] = uint64(math.Float32bits(rootTable[t%16])) + bit(lastRow == &pascal)<<32
}

type measured interface{ measure() int }

type ruler struct{ marks [3]int8 }

func (r ruler) measure() int { return int(r.marks[2]) }

var operatorResults = func() (results []uint64) {
	add := func(values ...uint64) { results = append(results, values...) }
	defer func() { slices.Reverse(results) }()
	for _, x := range []int64{-129, 77, math.MinInt64, 1 << 33} {
		small, unsigned := int8(x), uint16(x)
		add(uint64(small*small), uint64(small>>3), uint64(small/-1), uint64(-small%5), uint64(unsigned<<9), uint64(^unsigned&^6))
		add(uint64(x>>70), uint64(x)>>uint8(small), uint64(min(x, 5)), max(uint64(x), 5), bit(x < 0), bit(uint64(x) >= 78))
		single, z := float32(x)/7, complex(float32(small), 0.5)
		add(uint64(math.Float32bits(-single)), math.Float64bits(float64(uint64(x))), uint64(int32(float64(small)*1.5)))
		add(uint64(math.Float32bits(imag(z*z-1))), bit(single <= 11), uint64(math.Float32bits(min(single, 1))))
	}
	type key struct {
		name string
		held any
	}
	counts := map[key]int{{"a", 1}: 5}
	for i, r := range "añb" + string(rune(0x4e16)) {
		counts[key{string(r), i + 1}]++
		add(uint64(r), uint64(len([]rune(string([]byte{byte(r)})))))
	}
	delete(counts, key{"b", 4})
	_, found := counts[key{"a", int8(1)}]
	add(uint64(len(counts)), uint64(counts[key{"a", 1}]), bit(found))
	for _, v := range []any{ruler{[3]int8{2: -4}}, &ruler{}, "text", nil} {
		switch v := v.(type) {
		case measured:
			add(uint64(v.measure()), bit(v == ruler{[3]int8{2: -4}}))
		case string:
			add(uint64(cmp.Compare(v[1:], "ex")))
		}
	}
	digits := []byte(strconv.Itoa(-90210) + strings.Repeat("ab", 2))
	slices.SortFunc(digits, func(a, b byte) int { return int(b) - int(a) })
	add(uint64(copy(digits[1:], digits)))
	clear(digits[:1])
	head := [6]byte(digits)
	for _, c := range slices.Backward(head[:]) {
		add(uint64(c))
	}
	power, _ := new(big.Int).SetString("123456789abcdef0123456789", 16)
	add(power.Mul(power, power).Rsh(power, 100).Uint64())
	return results
}()

func evaluatedOperators(t int, in, out []uint64) {
	out[0] = uint64(len(operatorResults))
	for i := t; i < len(operatorResults); i += 64 {
		out[1+i/64] = operatorResults[i]
	}
}

var (
	cubesOnce sync.Once
	cubes     []uint64
	fourths   = sync.OnceValues(func() (*[8]uint64, int) {
		table := new([8]uint64)
		for i := range table {
			table[i] = cube(i) * uint64(i)
		}
		return table, len(table)
	})
)

func cube(i int) uint64 {
	cubesOnce.Do(func() {
		for i := range uint64(64) {
			cubes = append(cubes, i*i*i)
		}
	})
	return cubes[i]
}

func lazyTables(t int, in, out []uint64) {
	table, n := fourths()
	out[0], out[1] = table[t%n], cube(t)
}

func multiplier(by uint64) func(uint64) uint64 { return func(x uint64) uint64 { return x * by } }

var (
	errOdd     = errors.New("odd")
	triple     = multiplier(3)
	measureOf  = ruler{[3]int8{2: 9}}.measure
	transforms = [...]func(uint64) uint64{triple, func(x uint64) uint64 { return ^x }, nil}
	outcomes   = []error{nil, errOdd, io.EOF, fmt.Errorf("%d is %w", 3, errOdd)}
	gauge      = measured(ruler{[3]int8{2: 7}})
)

func dynamicVariables(t int, in, out []uint64) {
	out[0] = triple(in[t%8]) + uint64(measureOf()+gauge.measure())
	if f := transforms[t%3]; f != nil {
		out[1] = f(in[t%8])
	}
	out[2] = bit(outcomes[t%4] == errOdd) + 2*bit(outcomes[t%4] == io.EOF) + 4*bit(outcomes[t%4] == nil)
	out[3] = uint64(color.GrayModel.Convert(color.RGBA{R: uint8(t), G: 200, A: 255}).(color.Gray).Y)
}

var castagnoli, ecma = crc32.MakeTable(crc32.Castagnoli), crc64.MakeTable(crc64.ECMA)

func libraryTables(t int, in, out []uint64) {
	var data [70]byte
	for i := range data {
		data[i] = byte(in[i%32] >> (t % 8))
	}
	out[0] = uint64(crc32.ChecksumIEEE(data[:t%9]))<<32 | uint64(crc32.Checksum(data[:t%9], castagnoli))
	out[1] = crc64.Checksum(data[:t+6], ecma)
	r := rune(t * t * 13)
	out[2] = bit(unicode.IsLetter(r)) + uint64(unicode.ToUpper(r))<<1
	var text [16]byte
	hex.Encode(text[:], data[:4])
	base64.StdEncoding.Encode(text[8:], data[:5])
	out[3] = uint64(text[t%16])
}

func nearZiggurat(t int, in, out []uint64) {
	r := rand.New(rand.NewPCG(uint64(t), 1))
	out[0], out[1] = math.Float64bits(r.NormFloat64()), math.Float64bits(r.ExpFloat64())
}
