// Package conformance is the suite that every adapter must pass. It has only tests,
// which use package gust on the device that GUST_DEVICE names, by default "soft":
//
//	GUST_DEVICE=cuda:0 go test ./internal/conformance
//
// Without it, they also run on PoCL, Intel's CPU runtime, rusticl and the stand-ins for HIP
// and Level Zero.
package conformance
