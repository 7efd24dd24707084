// The kernels of ../checked in CUDA C++, with its usual 32-bit indices and float4.
#include <cfloat>

constexpr int Threads = 256, Tile = 32, Warps = Threads / 32;

template <class F> __device__ float across(float v, float *parts, F combine) {
	for (int mask = 16; mask > 0; mask /= 2)
		v = combine(v, __shfl_xor_sync(~0u, v, mask));
	if (threadIdx.x % 32 == 0)
		parts[threadIdx.x / 32] = v;
	__syncthreads();
	v = parts[0];
	for (int i = 1; i < Warps; i++)
		v = combine(v, parts[i]);
	return v;
}

// A grid-stride loop, unrolled as gust does by itself. With #pragma unroll, nvcc keeps a test
// between the loads.
template <class T, class F> __device__ void inFours(int n, const T *data, F visit) {
	int i = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * Threads;
	for (; i < n - 3 * stride; i += 4 * stride) {
		T a = data[i], b = data[i + stride], c = data[i + 2 * stride], d = data[i + 3 * stride];
		visit(a), visit(b), visit(c), visit(d);
	}
	for (; i < n; i += stride)
		visit(data[i]);
}

struct Add {
	__device__ float operator()(float a, float b) { return a + b; }
};
struct Larger {
	__device__ float operator()(float a, float b) { return fmaxf(a, b); }
};

extern "C" {

__global__ void Saxpy(int n, const float *x, float *y, float a) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n)
		y[i] += a * x[i];
}

__global__ void Reduce(int n, const float *x, float *sum) {
	__shared__ float parts[Warps];
	float v = 0;
	inFours(n, x, [&](float element) { v += element; });
	v = across(v, parts, Add());
	if (threadIdx.x == 0)
		atomicAdd(sum, v);
}

__global__ void Transpose(int n, const float *in, float *out) {
	__shared__ float tile[Tile][Tile + 1];
	int x = threadIdx.x, y = threadIdx.y, bx = blockIdx.x, by = blockIdx.y;
	for (int j = 0; j < Tile; j += Threads / Tile)
		tile[y + j][x] = in[(by * Tile + y + j) * n + bx * Tile + x];
	__syncthreads();
	for (int j = 0; j < Tile; j += Threads / Tile)
		out[(bx * Tile + y + j) * n + by * Tile + x] = tile[x][y + j];
}

__global__ void Stencil(int n, const float *in, float *out) {
	int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
	if (x > 0 && x < n - 1 && y > 0 && y < n - 1) {
		int i = y * n + x;
		out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
	}
}

__global__ void Histogram(int n, const unsigned char *data, unsigned *counts) {
	__shared__ unsigned bins[Threads];
	bins[threadIdx.x] = 0;
	__syncthreads();
	inFours(n, data, [&](unsigned char element) { atomicAdd(&bins[element], 1); });
	__syncthreads();
	atomicAdd(&counts[threadIdx.x], bins[threadIdx.x]);
}

__global__ void Multiply(int n, const float *a, const float *b, float *c) {
	__shared__ float as[Tile][Tile], bs[Tile][Tile];
	int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * blockDim.x + tx, y = blockIdx.y * blockDim.y + ty;
	float sum = 0;
	for (int k = 0; k < n; k += Tile) {
		as[ty][tx] = a[y * n + k + tx];
		bs[ty][tx] = b[(k + ty) * n + x];
		__syncthreads();
		for (int j = 0; j < Tile; j++)
			sum += as[ty][j] * bs[j][tx];
		__syncthreads();
	}
	c[y * n + x] = sum;
}

__global__ void Bodies(int n, const float4 *bodies, float4 *accelerations) {
	__shared__ float4 tile[Threads];
	int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
	float4 own = bodies[i];
	float ax = 0, ay = 0, az = 0;
	for (int first = 0; first < n; first += Threads) {
		tile[t] = bodies[first + t];
		__syncthreads();
		for (int j = 0; j < Threads; j++) {
			float4 other = tile[j];
			float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
			float r = rsqrtf(0.01f + dx * dx + dy * dy + dz * dz);
			float pull = other.w * r * r * r;
			ax += dx * pull, ay += dy * pull, az += dz * pull;
		}
		__syncthreads();
	}
	accelerations[i] = make_float4(ax, ay, az, 0);
}

__global__ void Softmax(int n, const float *in, float *out) {
	__shared__ float maxima[Warps], sums[Warps];
	int t = threadIdx.x, row = blockIdx.x * n;
	float most = -FLT_MAX, sum = 0;
	for (int j = t; j < n; j += Threads)
		most = fmaxf(most, in[row + j]);
	most = across(most, maxima, Larger());
	for (int j = t; j < n; j += Threads)
		sum += expf(in[row + j] - most);
	float scale = 1 / across(sum, sums, Add());
	for (int j = t; j < n; j += Threads)
		out[row + j] = expf(in[row + j] - most) * scale;
}

}
