// A layer for the OpenCL loader with three faults of NVIDIA's driver 580. Asked to describe
// parameters, it fails to build a program that has a kernel without any. It reads the
// source of a small upload when that is enqueued, not in its turn. And it crashes if a
// sub-buffer is released before a younger one, as the driver does where they overlap.
#include "layer.h"

#include <pthread.h>
#include <stdlib.h>

static _Atomic(cl_program) refused;

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options, void (*notify)(cl_program, void *), void *data) {
	cl_int status = next.clBuildProgram(program, count, devices, options, notify, data);
	cl_kernel kernels[64];
	cl_uint n = 0, parameters;
	refused = NULL;
	if (status == CL_SUCCESS && strstr(options, "-cl-kernel-arg-info")) next.clCreateKernelsInProgram(program, 64, kernels, &n);
	while (n--) {
		next.clGetKernelInfo(kernels[n], CL_KERNEL_NUM_ARGS, sizeof parameters, &parameters, NULL);
		next.clReleaseKernel(kernels[n]);
		if (parameters) continue;
		refused = program;
		status = CL_BUILD_PROGRAM_FAILURE;
	}
	return status;
}

static cl_int build_info(cl_program program, cl_device_id device, cl_program_build_info name, size_t room, void *value, size_t *size) {
	static const char log[] = "ptxas application ptx input, line 27; fatal   : Parsing error near '}': syntax error";
	if (program != refused || name != CL_PROGRAM_BUILD_LOG) return next.clGetProgramBuildInfo(program, device, name, room, value, size);
	if (value && room >= sizeof log) memcpy(value, log, sizeof log);
	if (size) *size = sizeof log;
	return CL_SUCCESS;
}

static cl_int write_buffer(cl_command_queue queue, cl_mem mem, cl_bool blocking, size_t offset, size_t size, const void *from, cl_uint count, const cl_event *waits, cl_event *event) {
	if (size <= 1024) from = memcpy(malloc(size), from, size); // a test is too short to need a free
	return next.clEnqueueWriteBuffer(queue, mem, blocking, offset, size, from, count, waits, event);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct part { cl_mem mem, parent; struct part *older; } *parts;

static cl_mem create_part(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void *region, cl_int *status) {
	cl_mem mem = next.clCreateSubBuffer(parent, flags, type, region, status);
	struct part *p = malloc(sizeof *p);
	pthread_mutex_lock(&lock);
	*p = (struct part){mem, parent, parts}, parts = p;
	pthread_mutex_unlock(&lock);
	return mem;
}

static cl_int release(cl_mem mem) {
	pthread_mutex_lock(&lock);
	struct part **at = &parts;
	while (*at && (*at)->mem != mem) at = &(*at)->older;
	struct part *p = *at;
	if (p) {
		for (struct part *younger = parts; younger != p; younger = younger->older)
			if (younger->parent == p->parent) abort();
		*at = p->older;
		free(p);
	}
	pthread_mutex_unlock(&lock);
	return next.clReleaseMemObject(mem);
}

static void intercept(void) {
	layer.clCreateSubBuffer = create_part, layer.clReleaseMemObject = release;
	layer.clBuildProgram = build, layer.clGetProgramBuildInfo = build_info, layer.clEnqueueWriteBuffer = write_buffer;
}
