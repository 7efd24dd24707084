//go:build !linux || !cgo

package main

import "log"

func main() { log.Fatal("gorgonia/cu's part in the benchmark needs Linux and cgo") }
