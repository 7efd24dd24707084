// A layer for the OpenCL loader that leaves a device with version 1.2, as macOS has. It refuses
// the later queries, and ends the process at a later function, which such a runtime lacks.
#include "layer.h"

#include <stdlib.h>

static cl_int device_info(cl_device_id device, cl_device_info name, size_t room, void *value, size_t *size) {
	static const char version[] = "OpenCL 1.2 ";
	if (name > CL_DEVICE_PRINTF_BUFFER_SIZE && name < 0x2000) return CL_INVALID_VALUE; // extensions start there
	if (name != CL_DEVICE_VERSION) return next.clGetDeviceInfo(device, name, room, value, size);
	if (value && room >= sizeof version) memcpy(value, version, sizeof version);
	if (size) *size = sizeof version;
	return CL_SUCCESS;
}

static void intercept(void) {
	layer.clGetDeviceInfo = device_info;
	// The table has the functions of 2.0 and later at its end.
	for (void **entry = (void **)&layer.clCreateCommandQueueWithProperties; entry < (void **)(&layer + 1); entry++) *entry = abort;
}
