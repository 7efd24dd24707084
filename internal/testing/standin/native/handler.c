// A layer for the OpenCL loader that installs a handler of SIGSEGV in clSVMAlloc, as Intel's
// driver does. The handler ends the process.
#include "layer.h"

#include <signal.h>
#include <unistd.h>

static void on_fault(int number) { _exit(70); }

static void *allocate(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
	signal(SIGSEGV, on_fault);
	return next.clSVMAlloc(context, flags, size, alignment);
}

static void intercept(void) { layer.clSVMAlloc = allocate; }
