package program

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
)

// The words of a [Report].
//
// A kernel is given the address of a word that holds the address of its report. That is
// the report's own first word, unless the host wants to choose the report later.
//
// The first thread to fault changes the state from 0 to Claimed, writes the words up
// to the cursor, fences, and sets the state to Filled.
//
// A thread that prints adds the words that it needs to the cursor. If they fit in
// the log, it writes the operands after the first word, fences, and writes the
// site's key to the first.
const (
	WordSelf     = 0
	WordState    = 1
	WordKey      = 2
	WordOperands = 3 // two of them
	WordPlace    = 5 // the thread's x, y and z and the block's, 32 bits each
	WordCursor   = 8
	WordLog      = 9 // only a kernel that prints needs the report to go on from here

	LogWords = 1<<17 - WordLog
)

// The states of a report other than 0.
const (
	Claimed = 1
	Filled  = 2
)

// FaultError is the error of a Go kernel that did what would be a panic in Go.
type FaultError struct {
	Kernel        string
	File          string // its name, after its package's path if that is not the kernel's
	Line          int
	Block, Thread [3]int // of the first thread to report
	Reason        string // such as "index out of range [7] with length 5"
}

func (f *FaultError) Error() string {
	return fmt.Sprintf("kernel %s stopped at %s:%d in block %v, thread %v: %s", f.Kernel, f.File, f.Line, f.Block, f.Thread, f.Reason)
}

// loaded holds, by ID, the sites of each program that a device may report on.
var loaded sync.Map

type kernelSite struct {
	kernel string
	*Site
}

// Register lets reports be read that name the sites of p.
func (p *Program) Register() {
	var sites []kernelSite
	for _, k := range p.Kernels {
		for _, s := range k.Sites {
			sites = append(sites, kernelSite{k.Name, s})
		}
	}
	loaded.Store(p.ID, sites)
}

func siteOf(key uint64) (kernelSite, bool) {
	found, _ := loaded.Load(key >> siteBits)
	sites, _ := found.([]kernelSite)
	if n := key % MaxSites; n < uint64(len(sites)) {
		return sites[n], true
	}
	return kernelSite{}, false
}

// Report is host memory that kernels write to. Its methods may be called while they
// run, but not at once.
type Report struct {
	Address uint64 // as the device sees it
	words   []uint64
	printed uint64 // the words of the log that have been read
}

// HasLog reports whether r will do for a kernel that prints.
func (r *Report) HasLog() bool { return len(r.words) > WordLog }

// TakeFault returns a *[FaultError] if a thread has reported one, and makes room for the next.
func (r *Report) TakeFault() error {
	if atomic.LoadUint64(&r.words[WordState]) != Filled {
		return nil
	}
	defer atomic.StoreUint64(&r.words[WordState], 0)
	f := &FaultError{Reason: "its report is damaged"}
	if s, ok := siteOf(r.words[WordKey]); ok {
		f = &FaultError{Kernel: s.kernel, File: s.File, Line: s.Line, Reason: s.format(r.words[WordOperands:WordPlace])}
	}
	place := func(i int) int { return int(uint32(r.words[WordPlace+i/2] >> (i % 2 * 32))) }
	for i := range 3 {
		f.Thread[i], f.Block[i] = place(i), place(3+i)
	}
	return f
}

// Flush writes what has been printed since the last Flush. If no kernel is using r,
// the caller says so, and the log starts again.
func (r *Report) Flush(w io.Writer, idle bool) {
	cursor := atomic.LoadUint64(&r.words[WordCursor])
	if cursor == 0 {
		return
	}
	var text []byte
	log := r.words[WordLog:]
	for r.printed < uint64(len(log)) {
		s, ok := siteOf(atomic.LoadUint64(&log[r.printed]))
		end := r.printed + 1
		if ok {
			end += uint64(s.Words())
		}
		if !ok || end > uint64(len(log)) {
			break
		}
		text = append(text, s.format(log[r.printed+1:end])...)
		r.printed = end
	}
	if idle {
		if cursor > LogWords {
			text = append(text, "gust: kernels printed more than there is room for between two waits, and the rest is lost\n"...)
		}
		clear(log[:r.printed])
		r.printed = 0
		atomic.StoreUint64(&r.words[WordCursor], 0)
	}
	_, _ = w.Write(text) // as with fmt.Print, nobody could act on a failure
}

// Reports is a pool of reports for one context.
type Reports struct {
	// Map returns host memory that the device can write, and its address there. It
	// lasts as long as the pool.
	Map func(words int) ([]uint64, uint64, error)

	mu           sync.Mutex
	plain, large []*Report
}

// reportsInSlab is how many reports with no log are mapped at once.
const reportsInSlab = 1024

func (p *Reports) list(log bool) *[]*Report {
	if log {
		return &p.large
	}
	return &p.plain
}

// Get returns an empty report, which has a log if that is asked for.
func (p *Reports) Get(log bool) (*Report, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	list := p.list(log)
	if len(*list) == 0 {
		n, size := reportsInSlab, WordLog
		if log {
			n, size = 1, WordLog+LogWords
		}
		words, address, err := p.Map(n * size)
		if err != nil {
			return nil, err
		}
		clear(words)
		for i := range n {
			*list = append(*list, &Report{Address: address + uint64(8*i*size), words: words[i*size : (i+1)*size]})
		}
	}
	r := (*list)[len(*list)-1]
	*list, r.words[WordSelf] = (*list)[:len(*list)-1], r.Address
	return r, nil
}

// Put takes back a report that no kernel is using. It flushes its log to w, and
// returns the fault that was left in it.
func (p *Reports) Put(r *Report, w io.Writer) error {
	r.Flush(w, true)
	err := r.TakeFault()
	p.mu.Lock()
	defer p.mu.Unlock()
	list := p.list(r.HasLog())
	*list = append(*list, r)
	return err
}
