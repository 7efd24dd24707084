package program

import "sync/atomic"

// ReportWords are the words of a [Report], as a kernel that runs on the host writes them.
type ReportWords [reportWords]uint64

// LogMemory is the words of a log, likewise.
type LogMemory [WordRecords + LogWords]uint64

// Fault fills in the report, unless another thread has claimed it.
func (r *ReportWords) Fault(key, first, second uint64, thread, block [3]uint32) {
	if atomic.LoadUint64(&r[WordState]) != 0 || !atomic.CompareAndSwapUint64(&r[WordState], 0, Claimed) {
		return
	}
	pair := func(low, high uint32) uint64 { return uint64(low) | uint64(high)<<32 }
	copy(r[WordKey:], []uint64{key, first, second, pair(thread[0], thread[1]), pair(thread[2], block[0]), pair(block[1], block[2])})
	atomic.StoreUint64(&r[WordState], Filled)
}

// Print adds a record, if there is room.
func (l *LogMemory) Print(key uint64, operands []uint64) {
	if atomic.LoadUint64(&l[WordCursor]) > LogWords {
		return
	}
	words := uint64(1 + len(operands))
	end := atomic.AddUint64(&l[WordCursor], words)
	if end > LogWords {
		return
	}
	record := l[WordRecords+end-words:]
	copy(record[1:], operands)
	atomic.StoreUint64(&record[0], key)
}
