//go:build !linux

package guard

// KeepSignals does nothing outside Linux.
func KeepSignals() (restore func()) { return func() {} }
