package gokernel

import (
	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/program"
)

// entry is what is left to do on the host when an operation is over. It is a wait or a launch.
type entry struct {
	seq uint64 // of the operation, on its stream

	// A wait shows that another stream is over up to an operation.
	awaited *stream
	through uint64

	// A launch has borrowed whichever of these is not nil.
	receipt, arguments []uint64
	log                *log
	// Its kernel is nil if it was not submitted in full, so that its receipt says nothing.
	kernel *program.Kernel
	report *program.Report
	serial uint32 // 0 if it cannot fault
}

// backlog is a stream's entries, oldest first.
type backlog struct {
	ring       []entry // its length is a power of two, or 0
	head, size int
}

func (b *backlog) at(i int) *entry { return &b.ring[(b.head+i)&(len(b.ring)-1)] }

// has reports whether an entry is left of the operations up to seq.
func (b *backlog) has(seq uint64) bool { return b.size > 0 && b.at(0).seq <= seq }

func (b *backlog) push(e *entry) {
	if b.size == len(b.ring) {
		larger := make([]entry, max(16, 2*b.size))
		for i := range b.size {
			larger[i] = *b.at(i)
		}
		b.ring, b.head = larger, 0
	}
	*b.at(b.size) = *e
	b.size++
}

func (b *backlog) pop() {
	*b.at(0) = entry{}
	b.head, b.size = (b.head+1)&(len(b.ring)-1), b.size-1
}

// enter adds the entries of the operation seq: its waits, and own if that has borrowed anything.
func (s *stream) enter(seq uint64, after []backend.Event, own *entry) {
	d, borrowed := s.d, own.receipt != nil || own.arguments != nil
	if !borrowed && (len(after) == 0 || d.waiting.Load() == 0) {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	before := s.backlog.size
	for _, awaited := range after {
		if e := awaited.(*event); e.stream.backlog.has(e.seq) {
			s.backlog.push(&entry{seq: seq, awaited: e.stream, through: e.seq})
		}
	}
	if borrowed {
		own.seq = seq
		s.backlog.push(own)
	}
	if own.log != nil && own.kernel == nil {
		s.log = nil // nothing tells where this launch's records end
	}
	d.waiting.Add(int64(s.backlog.size - before))
}

// collect gives the host the faults and the text of the operations up to seq, which are over, and of
// all that they waited for. It reports false if some text is still on its way.
func (s *stream) collect(seq uint64) (bool, error) {
	if s.d.waiting.Load() == 0 {
		return true, nil
	}
	s.d.mu.Lock()
	defer s.d.mu.Unlock()
	return s.collectLocked(seq)
}

func (s *stream) collectLocked(seq uint64) (done bool, err error) {
	for s.backlog.has(seq) {
		e := s.backlog.at(0)
		switch {
		case e.awaited != nil:
			done, err = e.awaited.collectLocked(e.through)
		case e.kernel != nil && e.log != nil:
			done, err = s.print(e, seq)
		default:
			done = true
		}
		if !done {
			return false, err
		}
		if e.kernel != nil && e.serial != 0 && uint32(e.receipt[program.WordState]) == e.serial {
			e.report.Merge(e.kernel, e.receipt[:reportWords])
		}
		s.dropFirst()
	}
	return true, nil
}

// dropFirst removes the oldest entry, and gives back what it had borrowed.
func (s *stream) dropFirst() {
	e := s.backlog.at(0)
	s.d.receipts.put(e.receipt)
	s.d.argumentCopies.put(e.arguments)
	if e.log != nil {
		s.leaveLog(e.log)
	}
	s.backlog.pop()
	s.d.waiting.Add(-1)
}

// abandon empties the backlog of a stream that is closed. Only work that has failed is still in it.
func (s *stream) abandon() {
	s.d.mu.Lock()
	defer s.d.mu.Unlock()
	for s.backlog.size > 0 {
		s.dropFirst()
	}
}
