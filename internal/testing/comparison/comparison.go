// Package comparison runs compiled kernels on a device, and compares what they do with what
// the same source did as Go. It needs neither the compiler's front end nor the go command.
package comparison

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/gustgpu/gust/launch"
)

// A Set is some kernels, each a func(in, out []uint64, n int), and launches of them.
type Set struct {
	Name    string
	Program string // the stored text
	In      []uint64
	Cases   []Case
	Prints  bool // running it takes os.Stdout, so its test cannot be parallel
}

// A Case is a launch, and what it did in Go.
type Case struct {
	Name   string
	Kernel int // its index in the program
	Blocks int
	Block  [3]int
	Shared int // bytes of dynamic shared memory
	N      int
	// HandsOver says that fences order some of its plain accesses. Oclgrind takes those for races.
	HandsOver bool

	Out    []uint64      // it starts as zeros
	Panics map[int]Panic // by the thread's number in the grid
	Text   string        // the lines of several threads may come in any order
	Near   bool          // Out holds float64s that may be off by 1 part in 10^13
}

// A Panic is how a thread stopped.
type Panic struct {
	// Reason is the panic's value as Go prints it. It is empty if any will do: in a statement that could
	// panic twice, Go does not say which comes first.
	Reason string
	Line   int // or 0 for any
}

// Load reads a file that [Set.Save] wrote.
func Load(path string) (*Set, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := new(Set)
	return s, gob.NewDecoder(bytes.NewReader(file)).Decode(s)
}

// Save writes the set to a file.
func (s *Set) Save(path string) error {
	var file bytes.Buffer
	if err := gob.NewEncoder(&file).Encode(s); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o666)
}

// Only returns the set with the cases for which keep is true.
func (s *Set) Only(keep func(i int, c *Case) bool) *Set {
	part := *s
	part.Cases = nil
	for i := range s.Cases {
		if keep(i, &s.Cases[i]) {
			part.Cases = append(part.Cases, s.Cases[i])
		}
	}
	return &part
}

func (c *Case) threadsPerBlock() int { return c.Block[0] * c.Block[1] * c.Block[2] }

// result is what a launch did on a device.
type result struct {
	out   []uint64
	fault *launch.FaultError
	text  string
}

// differs returns the first difference between a result and Go's, or else "".
func (c *Case) differs(got result) string {
	for i, want := range c.Out {
		x, y := math.Float64frombits(got.out[i]), math.Float64frombits(want)
		near := math.Abs(x-y) <= 1e-13*math.Abs(y) && !math.IsInf(y, 0) || math.IsNaN(x) && math.IsNaN(y)
		if got.out[i] != want && (!near || !c.Near) {
			each := max(1, len(c.Out)/(c.Blocks*c.threadsPerBlock()))
			return fmt.Sprintf("thread %d has out[%d] = %#x (%v), and in Go %#x (%v); the fault is %v", i/each, i%each, got.out[i], x, want, y, got.fault)
		}
	}
	if c.inOrder(got.text) != c.inOrder(c.Text) {
		return fmt.Sprintf("it printed\n%.300q, and in Go\n%.300q", c.inOrder(got.text), c.inOrder(c.Text))
	}
	if got.fault == nil {
		if len(c.Panics) > 0 {
			return fmt.Sprintf("no fault, and in Go %.300s", fmt.Sprint(c.Panics))
		}
		return ""
	}
	at := got.fault.Thread
	want, panicked := c.Panics[got.fault.Block[0]*c.threadsPerBlock()+(at[2]*c.Block[1]+at[1])*c.Block[0]+at[0]]
	switch {
	case !panicked:
		return fmt.Sprintf("%v, and in Go that thread does not panic", got.fault)
	case want.Reason != "" && !sameReason(got.fault.Reason, want.Reason), want.Line != 0 && want.Line != got.fault.Line:
		return fmt.Sprintf("%v, and in Go %+v", got.fault, want)
	}
	return ""
}

// sameReason allows for the words that Go's runtime puts first.
func sameReason(got, want string) bool {
	ofRuntime := strings.HasPrefix(want, "runtime error: ") && strings.HasSuffix(want, " "+got)
	return ofRuntime || got == want || got == "panic: "+want
}

func (c *Case) inOrder(text string) string {
	if c.Blocks*c.threadsPerBlock() == 1 {
		return text
	}
	return strings.Join(slices.Sorted(strings.Lines(text)), "")
}
