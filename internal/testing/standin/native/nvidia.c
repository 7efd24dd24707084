// A layer for the OpenCL loader with the faults of NVIDIA's driver 580:
//   - Asked to describe parameters, it fails to build a program that has a kernel without any.
//   - It reads the source of a small upload when that is enqueued, not in its turn.
//   - It crashes if a sub-buffer is released before a younger one, as the driver does where they overlap.
//   - Once a parameter has had shared virtual memory, it refuses a launch with anything else there.
//   - clSVMAlloc often fails although there is memory.
//   - It says that a block has at most 256 threads. A Go kernel lacks the registers for more, unless it
//     declares its block or was built with a limit on them.
#include "layer.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// A note is what the layer knows of a program or a kernel. A newer one hides any of an object that had the same address.
static struct note { void *object; cl_ulong had_svm, spoiled; int capped; struct note *older; } *notes;

static struct note *note(void *object, int fresh) {
	pthread_mutex_lock(&lock);
	struct note *n = fresh ? NULL : notes;
	while (n && n->object != object) n = n->older;
	if (!n) {
		n = calloc(1, sizeof *n);
		n->object = object, n->older = notes, notes = n;
	}
	pthread_mutex_unlock(&lock);
	return n;
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t room, void *value, size_t *size) {
	static const char more[] = " cl_nv_device_attribute_query cl_nv_compiler_options";
	cl_int status = next.clGetDeviceInfo(device, name, room, value, size);
	if (name != CL_DEVICE_EXTENSIONS || status != CL_SUCCESS) return status;
	if (size) *size += strlen(more);
	if (value && strlen(value) + sizeof more <= room) strcat(value, more);
	return status;
}

static cl_int group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t room, void *value, size_t *size) {
	cl_int status = next.clGetKernelWorkGroupInfo(kernel, device, name, room, value, size);
	if (name == CL_KERNEL_WORK_GROUP_SIZE && value) *(size_t *)value = 256;
	return status;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status) {
	cl_kernel kernel = next.clCreateKernel(program, name, status);
	note(kernel, 1)->capped = note(program, 0)->capped || strcmp(name, "go_kernel") != 0;
	return kernel;
}

static cl_int set_svm(cl_kernel kernel, cl_uint index, const void *pointer) {
	struct note *n = note(kernel, 0);
	cl_ulong bit = index < 64 ? 1ull << index : 0;
	n->had_svm |= bit, n->spoiled &= ~bit;
	return pointer ? next.clSetKernelArgSVMPointer(kernel, index, pointer) : CL_SUCCESS;
}

static cl_int set_other(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
	struct note *n = note(kernel, 0);
	if (index < 64) n->spoiled |= n->had_svm & 1ull << index;
	return next.clSetKernelArg(kernel, index, size, value);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global, const size_t *local, cl_uint count, const cl_event *waits, cl_event *event) {
	struct note *n = note(kernel, 0);
	size_t declared[3] = {0};
	next.clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof declared, declared, NULL);
	if (n->spoiled) return CL_INVALID_KERNEL_ARGS;
	if (!n->capped && !declared[0] && local[0] * local[1] * local[2] > 256) return CL_OUT_OF_RESOURCES;
	return next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count, waits, event);
}

static _Atomic(cl_program) refused;

static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options, void (*notify)(cl_program, void *), void *data) {
	char *known = strdup(options), *cap = strstr(known, " -cl-nv-maxrregcount=64");
	if (cap) *cap = 0;
	note(program, 1)->capped = cap != NULL;
	cl_int status = next.clBuildProgram(program, count, devices, known, notify, data);
	free(known);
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

static void *svm_alloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
	static _Atomic unsigned calls;
	return calls++ % 3 ? next.clSVMAlloc(context, flags, size, alignment) : NULL;
}

static void intercept(void) {
	layer.clSVMAlloc = svm_alloc;
	layer.clGetDeviceInfo = device_info, layer.clGetKernelWorkGroupInfo = group_info, layer.clCreateKernel = create_kernel;
	layer.clSetKernelArgSVMPointer = set_svm, layer.clSetKernelArg = set_other, layer.clEnqueueNDRangeKernel = launch;
	layer.clCreateSubBuffer = create_part, layer.clReleaseMemObject = release;
	layer.clBuildProgram = build, layer.clGetProgramBuildInfo = build_info, layer.clEnqueueWriteBuffer = write_buffer;
}
