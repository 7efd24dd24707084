// The kernels of ../checked in OpenCL C 1.2, with its usual 32-bit indices and float4. It has no
// warp operations and no atomic sum of floats, so these do as OpenCL's programmers do.
#define Threads 256
#define Tile 32

#define ACROSS(name, combine) \
	float name(float v, local float *parts) { \
		int t = get_local_id(0); \
		parts[t] = v; \
		barrier(CLK_LOCAL_MEM_FENCE); \
		for (int width = Threads / 2; width > 0; width /= 2) { \
			if (t < width) \
				parts[t] = combine(parts[t], parts[t + width]); \
			barrier(CLK_LOCAL_MEM_FENCE); \
		} \
		return parts[0]; \
	}
#define ADD(a, b) ((a) + (b))
ACROSS(sum_across, ADD)
ACROSS(max_across, fmax)

void add_atomically(volatile global int *sum, float v) {
	for (int old = *sum, seen; (seen = atomic_cmpxchg(sum, old, as_int(as_float(old) + v))) != old;)
		old = seen;
}

kernel void Saxpy(int n, global const float *x, global float *y, float a) {
	int i = get_global_id(0);
	if (i < n)
		y[i] += a * x[i];
}

// The grid-stride loops are unrolled as gust does by itself.
kernel void Reduce(int n, global const float *x, global int *sum) {
	local float parts[Threads];
	int i = get_global_id(0), stride = get_global_size(0);
	float v = 0;
	for (; i < n - 3 * stride; i += 4 * stride) {
		float a = x[i], b = x[i + stride], c = x[i + 2 * stride], d = x[i + 3 * stride];
		v = v + a + b + c + d;
	}
	for (; i < n; i += stride)
		v += x[i];
	v = sum_across(v, parts);
	if (get_local_id(0) == 0)
		add_atomically(sum, v);
}

kernel void Transpose(int n, global const float *in, global float *out) {
	local float tile[Tile][Tile + 1];
	int x = get_local_id(0), y = get_local_id(1), bx = get_group_id(0), by = get_group_id(1);
	for (int j = 0; j < Tile; j += Threads / Tile)
		tile[y + j][x] = in[(by * Tile + y + j) * n + bx * Tile + x];
	barrier(CLK_LOCAL_MEM_FENCE);
	for (int j = 0; j < Tile; j += Threads / Tile)
		out[(bx * Tile + y + j) * n + by * Tile + x] = tile[x][y + j];
}

kernel void Stencil(int n, global const float *in, global float *out) {
	int x = get_global_id(0), y = get_global_id(1);
	if (x > 0 && x < n - 1 && y > 0 && y < n - 1) {
		int i = y * n + x;
		out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
	}
}

kernel void Histogram(int n, global const uchar *data, global uint *counts) {
	local uint bins[Threads];
	int t = get_local_id(0), i = get_global_id(0), stride = get_global_size(0);
	bins[t] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	for (; i < n - 3 * stride; i += 4 * stride) {
		uchar a = data[i], b = data[i + stride], c = data[i + 2 * stride], d = data[i + 3 * stride];
		atomic_inc(&bins[a]), atomic_inc(&bins[b]), atomic_inc(&bins[c]), atomic_inc(&bins[d]);
	}
	for (; i < n; i += stride)
		atomic_inc(&bins[data[i]]);
	barrier(CLK_LOCAL_MEM_FENCE);
	atomic_add(&counts[t], bins[t]);
}

kernel void Multiply(int n, global const float *a, global const float *b, global float *c) {
	local float as[Tile][Tile], bs[Tile][Tile];
	int tx = get_local_id(0), ty = get_local_id(1), x = get_global_id(0), y = get_global_id(1);
	float sum = 0;
	for (int k = 0; k < n; k += Tile) {
		as[ty][tx] = a[y * n + k + tx];
		bs[ty][tx] = b[(k + ty) * n + x];
		barrier(CLK_LOCAL_MEM_FENCE);
		for (int j = 0; j < Tile; j++)
			sum += as[ty][j] * bs[j][tx];
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	c[y * n + x] = sum;
}

kernel void Bodies(int n, global const float4 *bodies, global float4 *accelerations) {
	local float4 tile[Threads];
	int t = get_local_id(0), i = get_global_id(0);
	float4 own = bodies[i];
	float ax = 0, ay = 0, az = 0;
	for (int first = 0; first < n; first += Threads) {
		tile[t] = bodies[first + t];
		barrier(CLK_LOCAL_MEM_FENCE);
		for (int j = 0; j < Threads; j++) {
			float4 other = tile[j];
			float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
			float r = rsqrt(0.01f + dx * dx + dy * dy + dz * dz);
			float pull = other.w * r * r * r;
			ax += dx * pull, ay += dy * pull, az += dz * pull;
		}
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	accelerations[i] = (float4)(ax, ay, az, 0);
}

kernel void Softmax(int n, global const float *in, global float *out) {
	local float maxima[Threads], sums[Threads];
	int t = get_local_id(0), row = get_group_id(0) * n;
	float most = -FLT_MAX, sum = 0;
	for (int j = t; j < n; j += Threads)
		most = fmax(most, in[row + j]);
	most = max_across(most, maxima);
	for (int j = t; j < n; j += Threads)
		sum += exp(in[row + j] - most);
	float scale = 1 / sum_across(sum, sums);
	for (int j = t; j < n; j += Threads)
		out[row + j] = exp(in[row + j] - most) * scale;
}
