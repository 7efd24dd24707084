// Kernels with each kind of parameter, for OpenCL, and through parameters.spv for
// Level Zero.

typedef struct { char tag; long wide; short list[3]; } record;
typedef int count;

kernel void gather(global long *out, char c, ushort s, count n, long l, float f, record r, global int *absent) {
	out[0] = c, out[1] = s, out[2] = n, out[3] = l, out[4] = f;
	out[5] = r.tag, out[6] = r.wide, out[7] = r.list[2], out[8] = absent == 0;
}

kernel void sum(global float *out, float3 v) { *out = v.x + v.y + v.z; }

kernel void reverse(local uint *shared, global uint *x) {
	size_t i = get_local_id(0);
	shared[i] = x[i];
	barrier(CLK_LOCAL_MEM_FENCE);
	x[i] = shared[get_local_size(0) - 1 - i];
}

kernel __attribute__((reqd_work_group_size(8, 1, 1))) void eight(global uint *x) { x[get_global_id(0)] = get_local_size(0); }

kernel void none() {}

kernel void two_locals(local int *a, local int *b) {}
