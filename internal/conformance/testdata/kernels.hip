// The suite's kernels for HIP.

extern "C" {

__global__ void nothing() {}

__global__ void assign(unsigned *out, const unsigned *in, unsigned k, unsigned n) {
	unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) out[i] = in[i] + k;
}

__global__ void blend(unsigned *out, const unsigned *in, unsigned k, unsigned n) {
	unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) out[i] = 3 * out[i] + in[i] + k;
}

__global__ void locate(unsigned *out, unsigned width, unsigned height) {
	unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
	unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
	unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
	out[(z * height + y) * width + x] = x + 100 * y + 10000 * z;
}

__global__ void hold(volatile unsigned *flag) {
	while (*flag == 0) {}
}

}
