package main

import (
	"bytes"
	"cmp"
	"container/heap"
	"crypto/md5"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash"
	"hash/adler32"
	"hash/crc32"
	"hash/fnv"
	"image/color"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// shuffled returns enough numbers that a sort must recurse.
func shuffled(t int, in []uint64) (numbers [30]int) {
	for i := range numbers {
		numbers[i] = int(in[(i*(1+t%7)+t)%41])
	}
	return numbers
}

func checksum(numbers []int) (sum uint64) {
	for _, n := range numbers {
		sum = sum*31 + uint64(n)
	}
	return sum
}

func someBytes(t int, in []uint64) []byte { return bytesOf(in)[t*3:][:t*3%70] }

func someText(t int) string { return "Hello wörld, hello"[t%12:][:t%8] }

func packageSlices(t int, in, out []uint64) {
	a, b := shuffled(t, in), shuffled(t, in)
	slices.Sort(a[:t%31])
	slices.SortFunc(b[:], func(x, y int) int { return cmp.Compare(y&15^t, x&15^t) })
	out[0], out[1] = checksum(a[:]), checksum(b[:])
	out[2] = checksum(slices.Compact(slices.Insert(a[:9], t%9, a[t%5:][:3]...)))
}

type intHeap struct{ sort.IntSlice }

func (h *intHeap) Push(x any) { h.IntSlice = append(h.IntSlice, x.(int)) }

func (h *intHeap) Pop() any {
	last := h.IntSlice[h.Len()-1]
	h.IntSlice = h.IntSlice[:h.Len()-1]
	return last
}

func packageSort(t int, in, out []uint64) {
	a, b := shuffled(t, in), shuffled(t, in)
	sort.Sort(sort.Reverse(sort.IntSlice(a[:])))
	sort.Slice(b[:], func(i, j int) bool { return b[i]&7 < b[j]&7 })
	out[0], out[1] = checksum(a[:]), checksum(b[:])
	h := &intHeap{b[:10]}
	heap.Init(h)
	for i := range 3 {
		heap.Push(h, i*t)
		out[2+i] = uint64(heap.Pop(h).(int))
	}
}

func packageBytes(t int, in, out []uint64) {
	a, b := someBytes(t, in), someBytes(t&^1, in)
	out[0], out[1] = bit(bytes.Equal(a, b))+2*bit(bytes.HasPrefix(a, b)), uint64(bytes.Compare(a, b))
	out[2], out[3] = uint64(bytes.IndexByte(a, 0xff)), uint64(bytes.Index(a, []byte{0, 0xff}))
	out[4], out[5] = uint64(bytes.Count(a, []byte{0})), uint64(bytes.IndexRune(a, 'é'))
	out[6], out[7] = uint64(subtle.ConstantTimeCompare(a, b)), uint64(utf8.RuneCount(a))
}

func packageStrings(t int, in, out []uint64) {
	text := someText(t)
	out[0], out[1] = uint64(strings.Index(text, "o w")), bit(strings.EqualFold(text, "LLO WÖ"))
	for field := range strings.SplitSeq(strings.TrimFunc(text, unicode.IsUpper), "l") {
		out[2] = out[2]*3 + digest(field)
	}
	var b strings.Builder
	b.WriteString(text)
	b.WriteRune('é')
	out[3] = digest(b.String())
}

func packageStrconv(t int, in, out []uint64) {
	var room [40]byte
	text := strconv.AppendInt(room[:0], int64(in[t%41]), 10)
	text = append(text, "0x"[:t%3]...)
	n, err := strconv.Atoi(string(text))
	out[0], out[1] = uint64(n), bit(err == nil)+2*bit(errors.Is(err, strconv.ErrRange))
	text = strconv.AppendFloat(room[:0], float64(t)/7, 'g', -1, 64)
	x, _ := strconv.ParseFloat(string(text), 64)
	out[2], out[3] = digest(text), math.Float64bits(x)
}

func packageEncoding(t int, in, out []uint64) {
	var order binary.ByteOrder = binary.BigEndian
	if t&1 == 0 {
		order = binary.LittleEndian
	}
	var raw, text [24]byte
	order.PutUint64(raw[:], in[t%41])
	out[0] = uint64(order.Uint32(raw[2:]))
	hex.Encode(text[:], raw[:8])
	text[5] += byte(t & 2 * 30)
	n, err := hex.Decode(raw[:], text[:16])
	out[1] = uint64(n) + bit(err == nil)
	out[2] = digest(base64.StdEncoding.AppendEncode(text[:0], raw[:t%9]))
}

func packageHash(t int, in, out []uint64) {
	h := [...]hash.Hash{crc32.NewIEEE(), adler32.New(), fnv.New64a(), md5.New()}[t&3]
	h.Write(someBytes(t, in))
	sum := sha256.Sum256(someBytes(t, in))
	out[0], out[1] = digest(h.Sum(nil)), digest(sum[:])
}

func nearRandom(t int, in, out []uint64) {
	r := rand.New(rand.NewPCG(uint64(t), 2))
	put(out, r.NormFloat64(), r.ExpFloat64(), float64(r.IntN(100)))
}

func packageColor(t int, in, out []uint64) {
	c := color.NRGBA{uint8(t), 200, 3, uint8(in[t%41])}
	out[0] = uint64(color.GrayModel.Convert(c).(color.Gray).Y)
	out[1] = uint64(color.Palette{color.Gray{3}, color.RGBA{20, 200, 2, 255}, color.White}.Index(c))
}

func packageTime(t int, in, out []uint64) {
	d := time.Duration(in[t%41])
	out[0], out[1] = uint64(d.Round(time.Second)), digest(d.String())
	year, month, day := time.Unix(int64(int32(d)), 0).UTC().Date()
	out[2] = uint64(time.Date(year, month+1, day, t, 0, 0, 0, time.UTC).Unix())
}

func packageGrowth(t int, in, out []uint64) {
	var room [128]byte
	buffer := bytes.NewBuffer(room[:0])
	buffer.Write(someBytes(t, in))
	full := []byte{1, byte(t)}
	longer := append(full, 3)
	longer[0] = 9
	out[0], out[1], out[2] = digest(buffer.Bytes()), digest(full), digest(longer)
}
