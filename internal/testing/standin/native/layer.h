// What makes a library a layer for the OpenCL loader. It defines intercept, to put its
// functions in layer, and reaches the driver through next.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <string.h>

static struct _cl_icd_dispatch next, layer;
static void intercept(void);

cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size) {
	if (name != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
	if (value) *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
	if (size) *size = sizeof(cl_layer_api_version);
	return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const struct _cl_icd_dispatch *target, cl_uint *layer_count, const struct _cl_icd_dispatch **table) {
	*layer_count = count < sizeof next / sizeof(void *) ? count : sizeof next / sizeof(void *);
	memcpy(&next, target, *layer_count * sizeof(void *));
	layer = next, intercept();
	*table = &layer;
	return CL_SUCCESS;
}
