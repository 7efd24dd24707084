// The C side of the OpenCL rows. Like loops.c, it needs no headers.
#include <stddef.h>
#include <stdint.h>

enum { MEM_HOST_PTR = 0x1103, EXECUTION_STATUS = 0x11d3 };
enum { NO_EVENT, RELEASED_EVENT, CHECKED_EVENT };

int clGetMemObjectInfo(void *, unsigned, size_t, void *, size_t *);
int clSetKernelArg(void *, unsigned, size_t, const void *);
int clSetKernelArgSVMPointer(void *, unsigned, const void *);
int clEnqueueNDRangeKernel(void *, void *, unsigned, const size_t *, const size_t *, const size_t *, unsigned, void *const *, void **);
int clFlush(void *);
int clWaitForEvents(unsigned, void *const *);
int clGetEventInfo(void *, unsigned, size_t, void *, size_t *);
int clReleaseEvent(void *);

// A checked event is asked how it ended this many launches later, as gust's are.
enum { LAG = 128 };
static void *unchecked[LAG];

static int check_and_keep(int i, void *event) {
	void *old = unchecked[i % LAG];
	int ended;
	unchecked[i % LAG] = event;
	return old ? clGetEventInfo(old, EXECUTION_STATUS, sizeof ended, &ended, NULL) | clReleaseEvent(old) : 0;
}

int check_the_rest(void) {
	int status = 0;
	for (int i = 0; i < LAG; i++) status |= check_and_keep(i, NULL);
	return status;
}

int launches(int64_t n, void *queue, void *kernel, void *buffer, int with_event, int wait) {
	const size_t size[] = {32, 1, 1};
	const float value = 2;
	void *shared = NULL; // the buffer's shared virtual memory, if it has that
	int status = clGetMemObjectInfo(buffer, MEM_HOST_PTR, sizeof shared, &shared, NULL);
	for (int i = 0; i < n && !status; i++) {
		void *event;
		status |= shared ? clSetKernelArgSVMPointer(kernel, 0, shared) : clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
		status |= clSetKernelArg(kernel, 1, sizeof value, &value);
		status |= clSetKernelArg(kernel, 2, sizeof i, &i);
		status |= clEnqueueNDRangeKernel(queue, kernel, 3, NULL, size, size, 0, NULL, with_event ? &event : NULL);
		status |= clFlush(queue);
		if (wait && !status) status = clWaitForEvents(1, &event);
		if (with_event && !status) status = with_event == CHECKED_EVENT ? check_and_keep(i, event) : clReleaseEvent(event);
	}
	return status;
}
