package gokernel

import (
	"os"
	"unsafe"

	"github.com/gustgpu/gust/internal/backend"
	"github.com/gustgpu/gust/internal/core/program"
)

// log is device memory in which launches of one stream print, one after the other. It goes back
// to the pool when the last of them has been collected. The device's lock guards it.
type log struct {
	memory *backend.Allocation
	users  int // the launches that are yet to be collected

	printed    uint64   // the words of the records that the host has dealt with
	fetched    []uint64 // the next words, which it has read back
	overflowed bool     // the loss of text has been announced
}

// crowded is how full a log may be known to be, and still take more launches. Without such a bound,
// a stream that always has a printing launch in flight would never start again.
const crowded = program.LogWords / 4

func (l *log) word(i uint64) backend.Place { return backend.Place{Address: l.memory.Address + 8*i} }

// useLog gives a launch the stream's log, or an empty one.
func (s *stream) useLog(e *entry) error {
	d := s.d
	d.mu.Lock()
	if s.log != nil && s.log.printed < crowded {
		e.log = s.log
		e.log.users++
	}
	d.mu.Unlock()
	if e.log != nil {
		return nil
	}
	memory, err := d.logs.get()
	if err != nil {
		return err
	}
	e.log = &log{memory: memory, users: 1}
	d.mu.Lock()
	s.log = e.log
	d.mu.Unlock()
	return s.clear(e.log.word(program.WordCursor).Address, 1)
}

func (s *stream) leaveLog(l *log) {
	l.users--
	if l.users > 0 {
		return
	}
	if s.log == l {
		s.log = nil
	}
	s.d.logs.put(l.memory)
}

// end returns where the records of a launch that is over end in its log, and reports whether some did
// not fit.
func (e *entry) end() (end uint64, lost bool) {
	cursor := uint64(uint32(e.receipt[receiptCursor]))
	return min(cursor, program.LogWords), cursor > program.LogWords
}

// print writes the text of the oldest entry to the standard output, or reports false if that text
// must be fetched first. The operations up to seq are over.
func (s *stream) print(e *entry, seq uint64) (bool, error) {
	l, f := e.log, &s.d.fetcher
	end, lost := e.end()
	end = max(end, l.printed) // a copy that has failed leaves the cursor 0
	for l.printed+uint64(len(l.fetched)) < end {
		if f.event == nil {
			if err := f.start(l, s.endOf(l, seq)); err != nil {
				return false, err
			}
		}
		if arrived, err := f.poll(); !arrived {
			return false, err
		}
	}
	n := end - l.printed
	text := e.kernel.AppendRecords(nil, l.fetched[:n])
	l.printed, l.fetched = end, l.fetched[n:]
	if lost && !l.overflowed {
		text, l.overflowed = append(text, program.Overflow...), true
	}
	if len(text) > 0 {
		_, _ = os.Stdout.Write(text) // as with fmt.Print, nobody could act on a failure
	}
	return true, nil
}

// endOf returns where the records of the operations up to seq end in l, so that one copy can fetch
// those of many launches.
func (s *stream) endOf(l *log, seq uint64) (most uint64) {
	for i := 0; i < s.backlog.size && s.backlog.at(i).seq <= seq; i++ {
		if e := s.backlog.at(i); e.log == l && e.kernel != nil {
			end, _ := e.end()
			most = max(most, end)
		}
	}
	return most
}

// fetcher reads logs back. It never waits, since whoever asks about an event must not be held up.
type fetcher struct {
	courier
	event backend.Event // of the copy that is under way, or nil
	log   *log
	words int
}

// start begins a copy of the next words of l, before the word end of its records.
func (f *fetcher) start(l *log, end uint64) (err error) {
	from := l.printed + uint64(len(l.fetched))
	f.log, f.words = l, int(min(end-from, courierBytes/8))
	f.event, err = f.copy(backend.Place{Host: f.staging.Host}, l.word(program.WordRecords+from), 8*f.words)
	return err
}

// poll reports whether the copy has ended, and if so adds its words to their log.
func (f *fetcher) poll() (bool, error) {
	arrived, err := f.event.Query()
	if arrived {
		f.log.fetched = append(f.log.fetched, unsafe.Slice((*uint64)(f.staging.Host), f.words)...)
	}
	if arrived || err != nil {
		f.event.Release()
		f.event, f.log = nil, nil
	}
	return arrived, err
}

func (f *fetcher) close() {
	if f.event != nil {
		_ = await(f.event) // the launches that it was for have failed
	}
	f.courier.close()
}

// LogBytes returns the pinned memory through which the device prints.
func (d *device) LogBytes() int64 {
	if d.fetcher.opened.Load() {
		return courierBytes
	}
	return 0
}
