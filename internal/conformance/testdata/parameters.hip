// A kernel with each kind of parameter, for HIP.

struct record { signed char tag; long long wide; short list[3]; };

extern "C" __global__ void gather(long long *out, signed char c, unsigned short s, int n, long long l, float f, record r, int *absent) {
	out[0] = c, out[1] = s, out[2] = n, out[3] = l, out[4] = f;
	out[5] = r.tag, out[6] = r.wide, out[7] = r.list[2], out[8] = absent == 0;
}
