// A layer for the OpenCL loader that is as late as the specification allows: what a read
// brings shows only once the host has waited for it. It takes one read at a time.
#include "layer.h"

#include <stdlib.h>

static struct { cl_event event; void *to, *held; size_t size; } late;

static cl_int read_buffer(cl_command_queue queue, cl_mem mem, cl_bool blocking, size_t offset, size_t size, void *to, cl_uint count, const cl_event *waits, cl_event *event) {
	if (blocking || !event || late.event) abort();
	late.to = to, late.held = malloc(size), late.size = size;
	cl_int status = next.clEnqueueReadBuffer(queue, mem, blocking, offset, size, late.held, count, waits, event);
	if (status == CL_SUCCESS) late.event = *event;
	return status;
}

static cl_int wait_for(cl_uint count, const cl_event *events) {
	cl_int status = next.clWaitForEvents(count, events);
	while (status == CL_SUCCESS && count--) {
		if (events[count] != late.event) continue;
		memcpy(late.to, late.held, late.size);
		free(late.held);
		late.event = NULL;
	}
	return status;
}

static void intercept(void) { layer.clEnqueueReadBuffer = read_buffer, layer.clWaitForEvents = wait_for; }
