// A library on the CUDA runtime, which knows nothing of gust. Each function returns
// a cudaError_t.
#include <cuda_runtime_api.h>
#include <stdint.h>
#include <unistd.h>

#define TRY(call) do { cudaError_t status = (call); if (status) return status; } while (0)

static void dawdle(void *unused) { usleep(100000); }

// Makes a stream, an event and n bytes, in that order in made, and slowly fills the
// bytes with value. The event follows that.
int library_produce(uintptr_t made[3], size_t n, int value) {
	cudaStream_t stream;
	cudaEvent_t filled;
	void *data;
	TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	TRY(cudaEventCreate(&filled));
	TRY(cudaMalloc(&data, n));
	made[0] = (uintptr_t)stream, made[1] = (uintptr_t)filled, made[2] = (uintptr_t)data;
	TRY(cudaLaunchHostFunc(stream, dawdle, 0));
	TRY(cudaMemsetAsync(data, value, n, stream));
	return cudaEventRecord(filled, stream);
}

// Copies n bytes on the caller's stream, after one of its events and before another.
int library_copy(uintptr_t dst, uintptr_t src, size_t n, uintptr_t stream, uintptr_t after, uintptr_t done) {
	TRY(cudaStreamWaitEvent((cudaStream_t)stream, (cudaEvent_t)after, 0));
	TRY(cudaMemcpyAsync((void *)dst, (void *)src, n, cudaMemcpyDefault, (cudaStream_t)stream));
	return cudaEventRecord((cudaEvent_t)done, (cudaStream_t)stream);
}
