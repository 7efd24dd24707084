//go:build !linux

package signals

func keep() (restore func()) { return func() {} }
