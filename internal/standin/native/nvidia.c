// A layer for the OpenCL loader with two faults of NVIDIA's driver 580. Asked to describe
// parameters, it fails to build a program that has a kernel without any. And it reads
// the source of a small upload when that is enqueued, not in its turn.
#include "layer.h"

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

static void intercept(void) {
	layer.clBuildProgram = build, layer.clGetProgramBuildInfo = build_info, layer.clEnqueueWriteBuffer = write_buffer;
}
