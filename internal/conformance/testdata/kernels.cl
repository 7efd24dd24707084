// The suite's kernels for OpenCL, and through kernels.spv for Level Zero.

kernel void nothing(void) {}

kernel void assign(global uint *out, global const uint *in, uint k, uint n) {
	size_t i = get_global_id(0);
	if (i < n) out[i] = in[i] + k;
}

kernel void blend(global uint *out, global const uint *in, uint k, uint n) {
	size_t i = get_global_id(0);
	if (i < n) out[i] = 3 * out[i] + in[i] + k;
}

kernel void locate(global uint *out, uint width, uint height) {
	uint x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
	out[(z * height + y) * width + x] = x + 100 * y + 10000 * z;
}

// An atomic, since a GPU may serve a volatile load from its cache.
kernel void hold(volatile global uint *flag) {
	while (atomic_add(flag, 0) == 0) {}
}
