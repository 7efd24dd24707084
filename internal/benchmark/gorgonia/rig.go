//go:build linux && cgo

package main

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

// This is the variable of ../native/rig.c.
struct rig {
	void *streams[16], *source, *result, *pinned_in, *pinned_out;
	uint64_t in, out, digest;
};

static int call(void *f) { return ((int (*)(void))f)(); }
static int call_with(void *f, int64_t n) { return ((int (*)(int64_t))f)(n); }
static int prepare(void *f, char *name, int64_t size, int64_t detail) { return ((int (*)(char *, int64_t, int64_t))f)(name, size, detail); }
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"gorgonia.org/cu"
)

// The C loops are the very library that gust is compared with.
var (
	library unsafe.Pointer
	rig     *C.struct_rig
	runLoop unsafe.Pointer // looked up once, since it is timed
)

func symbol(name string) unsafe.Pointer {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	address := C.dlsym(library, text)
	if address == nil {
		check(fmt.Errorf("the C loops lack %s", name))
	}
	return address
}

func checkStatus(name string, status C.int) {
	if status != 0 {
		check(fmt.Errorf("%s failed with %d", name, status))
	}
}

func openRig(largest int) {
	path := C.CString("./loops.so")
	defer C.free(unsafe.Pointer(path))
	library = C.dlopen(path, C.RTLD_NOW)
	if library == nil {
		check(errors.New("cannot load loops.so: " + C.GoString(C.dlerror())))
	}
	rig, runLoop = (*C.struct_rig)(symbol("rig")), symbol("rig_run")
	checkStatus("rig_open", C.call_with(symbol("rig_open"), C.int64_t(largest)))
}

func prepareRig(name string, size, detail int) {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	checkStatus("rig_prepare", C.prepare(symbol("rig_prepare"), text, C.int64_t(size), C.int64_t(detail)))
}

func call(name string) { checkStatus(name, C.call(symbol(name))) }

func rigWake()     { call("rig_wake") }
func rigArm()      { call("rig_arm") }
func rigSettle()   { call("rig_settle") }
func rigRun(n int) { checkStatus("rig_run", C.call_with(runLoop, C.int64_t(n))) }

func rigTake() uint64 {
	call("rig_take")
	return uint64(rig.digest)
}

func lendStream(i int, s cu.Stream) { rig.streams[i] = unsafe.Pointer(s.C()) }

// memory is the rig's. The package cannot allocate pinned memory itself.
type memory struct {
	source, result, pinnedIn, pinnedOut unsafe.Pointer
	in, out                             cu.DevicePtr
}

func borrowMemory() memory {
	return memory{rig.source, rig.result, rig.pinned_in, rig.pinned_out, cu.DevicePtr(rig.in), cu.DevicePtr(rig.out)}
}
