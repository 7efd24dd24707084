// A stand-in for the driver: a few of its symbols, each giving an answer that
// shows what it was passed. It needs no header of NVIDIA's.
#include <stdint.h>
#include <string.h>

enum { OK, INVALID_VALUE, INVALID_CONTEXT = 201, NOT_READY = 600 };

typedef uintptr_t handle;
typedef struct { int type, id; } location;
typedef struct { char bytes[64]; } ipc_handle;
typedef struct { int result; handle node, from; } update_info;

int cuInit(unsigned flags) { return flags ? INVALID_VALUE : OK; }

// Context 13 cannot be made current.
static __thread handle contexts[8];
static __thread int top;

int cuCtxGetCurrent(handle *out) { *out = contexts[top]; return OK; }
int cuCtxSetCurrent(handle c) { return c == 13 ? INVALID_CONTEXT : (contexts[top] = c, OK); }
int cuCtxPushCurrent_v2(handle c) { return c == 13 ? INVALID_CONTEXT : (contexts[++top] = c, OK); }
#ifndef WITHOUT_POP
int cuCtxPopCurrent_v2(handle *out) { *out = contexts[top--]; return OK; }
#endif

int cuMemGetInfo(unsigned *free, unsigned *total) { *free = *total = 1; return OK; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { *free = 3ull << 32; *total = 5ull << 32; return OK; }

int cuDeviceGetUuid_v2(char *uuid, int device) { memset(uuid, device, 16); return OK; }
int cuDeviceGetName(char *name, int length, int device) { strncpy(name, "stand-in", length); return OK; }
int cuFuncGetName(const char **name, handle f) { return f ? (*name = "saxpy", OK) : INVALID_VALUE; }
int cuModuleGetFunction(handle *f, handle module, const char *name) { *f = module + strlen(name); return OK; }

int cuGraphGetNodes(handle graph, handle *nodes, size_t *count) {
	if (!nodes || *count > 3) *count = 3;
	for (size_t i = 0; nodes && i < *count; i++) nodes[i] = graph + i;
	return OK;
}

int cuGraphExecUpdate_v2(handle exec, handle graph, update_info *info) {
	info->result = 2;
	info->node = graph;
	return 910;
}

int cuIpcOpenMemHandle_v2(uint64_t *out, ipc_handle h, unsigned flags) {
	*out = h.bytes[0] << 16 | h.bytes[63] << 8 | flags;
	return OK;
}

int cuMemAdvise_v2(uint64_t address, size_t count, int advice, location l) {
	return address == 1 && count == 2 && advice == 3 && l.type == 1 && l.id == -5 ? OK : INVALID_VALUE;
}

int cuTexRefSetMipmapLevelClamp(handle t, float low, float high) {
	return t == 7 && low == 1.5f && high == -2.25f ? OK : INVALID_VALUE;
}

int cuOccupancyMaxPotentialBlockSize(int *grid, int *block, handle f, size_t (*shared)(int), size_t fixed, int limit) {
	*block = shared(limit);
	*grid = f;
	return OK;
}

// Only the first version, as in a driver before CUDA 12.8.
int cuEventElapsedTime(float *ms, handle start, handle end) { *ms = (end - start) / 4.0f; return OK; }

int cuEventCreate(handle *event, unsigned flags) { *event = contexts[top] << 8 | flags; return OK; }
int cuEventRecord(handle event, handle stream) { return OK; }
int cuEventQuery(handle event) { return NOT_READY; }
int cuStreamQuery(handle stream) { return NOT_READY; }

// The kernel's one parameter receives the other arguments as decimal digits.
int cuLaunchKernel(handle f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, handle stream, void **params, void **extra) {
	uint64_t digits[] = {f, gx, gy, gz, bx, by, bz, shared, stream}, number = 0;
	for (int i = 0; i < 9; i++) number = 10 * number + digits[i];
	*(uint64_t *)params[0] = number;
	return extra ? INVALID_VALUE : OK;
}
