// What the C loops use of the CUDA driver, declared here so that building them needs no toolkit.
#include <stdint.h>

typedef void *handle;
enum { OUT_OF_MEMORY = 2, NOT_READY = 600 };
enum { NON_BLOCKING = 1, UNTIMED = 2, MAPPED = 2, EQUAL = 1, RELAXED_CAPTURE = 2, RELEASE_THRESHOLD = 4 };

int cuInit(unsigned);
int cuDevicePrimaryCtxRetain(handle *, int);
int cuCtxGetCurrent(handle *);
int cuCtxSetCurrent(handle);
int cuCtxSynchronize(void);
int cuModuleLoad(handle *, const char *);
int cuModuleGetFunction(handle *, handle, const char *);
int cuLaunchKernel(handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, handle, void **, void **);
int cuLaunchKernelEx(const void *, handle, void **, void **);
int cuEventCreate(handle *, unsigned);
int cuEventRecord(handle, handle);
int cuEventQuery(handle);
int cuEventSynchronize(handle);
int cuStreamCreate(handle *, unsigned);
int cuStreamSynchronize(handle);
int cuStreamWaitEvent(handle, handle, unsigned);
int cuStreamWaitValue32_v2(handle, uint64_t, uint32_t, unsigned);
int cuStreamBeginCapture_v2(handle, int);
int cuStreamEndCapture(handle, handle *);
int cuGraphInstantiateWithFlags(handle *, handle, unsigned long long);
int cuGraphLaunch(handle, handle);
int cuDeviceGetDefaultMemPool(handle *, int);
int cuMemPoolSetAttribute(handle, int, void *);
int cuMemAllocFromPoolAsync(uint64_t *, uint64_t, handle, handle);
int cuMemFreeAsync(uint64_t, handle);
int cuMemAlloc_v2(uint64_t *, uint64_t);
int cuMemHostAlloc(void **, uint64_t, unsigned);
int cuMemsetD8Async(uint64_t, unsigned char, uint64_t, handle);
int cuMemsetD8_v2(uint64_t, unsigned char, uint64_t);
int cuMemcpyHtoD_v2(uint64_t, const void *, uint64_t);
int cuMemcpyDtoH_v2(void *, uint64_t, uint64_t);
int cuMemcpyHtoDAsync_v2(uint64_t, const void *, uint64_t, handle);
int cuMemcpyDtoHAsync_v2(void *, uint64_t, uint64_t, handle);
