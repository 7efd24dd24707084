// Package conformance is the suite that every adapter must pass. It has only tests,
// which use package gust on the device that GUST_DEVICE names, by default "soft":
//
//	GUST_DEVICE=cuda:0 go test ./internal/conformance
//
// Only kernels_test.go knows a runtime's language.
package conformance
