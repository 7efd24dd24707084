// The peers of ../cliffs/crypto.go in CUDA C++, tuned as such code usually is.
typedef unsigned long long u64;
constexpr int Repeats = 256;

struct alignas(16) Element {
	u64 w[4];
};

// t += x*y, in two carry chains.
__device__ __forceinline__ void addProduct(u64 *t, const u64 *x, u64 y) {
	asm("mad.lo.cc.u64 %0, %5, %9, %0; madc.lo.cc.u64 %1, %6, %9, %1; madc.lo.cc.u64 %2, %7, %9, %2;"
	    "madc.lo.cc.u64 %3, %8, %9, %3; addc.u64 %4, %4, 0;"
	    "mad.hi.cc.u64 %1, %5, %9, %1; madc.hi.cc.u64 %2, %6, %9, %2; madc.hi.cc.u64 %3, %7, %9, %3;"
	    "madc.hi.u64 %4, %8, %9, %4;"
	    : "+l"(t[0]), "+l"(t[1]), "+l"(t[2]), "+l"(t[3]), "+l"(t[4])
	    : "l"(x[0]), "l"(x[1]), "l"(x[2]), "l"(x[3]), "l"(y));
}

__device__ __forceinline__ Element montgomery(Element x, Element y) {
	const u64 modulus[4] = {0x43e1f593f0000001, 0x2833e84879b97091, 0xb85045b68181585d, 0x30644e72e131a029};
	u64 t[5] = {}, borrow;
#pragma unroll
	for (int i = 0; i < 4; i++) {
		addProduct(t, x.w, y.w[i]);
		addProduct(t, modulus, t[0] * 0xc2e1f593efffffffull);
		t[0] = t[1], t[1] = t[2], t[2] = t[3], t[3] = t[4], t[4] = 0;
	}
	Element r = {{t[0], t[1], t[2], t[3]}};
	asm("sub.cc.u64 %0, %0, %5; subc.cc.u64 %1, %1, %6; subc.cc.u64 %2, %2, %7; subc.cc.u64 %3, %3, %8; subc.u64 %4, 0, 0;"
	    : "+l"(r.w[0]), "+l"(r.w[1]), "+l"(r.w[2]), "+l"(r.w[3]), "=l"(borrow)
	    : "l"(modulus[0]), "l"(modulus[1]), "l"(modulus[2]), "l"(modulus[3]));
#pragma unroll
	for (int i = 0; i < 4; i++)
		r.w[i] = borrow ? t[i] : r.w[i];
	return r;
}

struct alignas(16) Message {
	unsigned w[8];
};

__device__ __forceinline__ unsigned right(unsigned x, int n) { return __funnelshift_r(x, x, n); }

__device__ __forceinline__ Message hash(Message message) {
	const unsigned initial[8] = {
		0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
	};
	const unsigned rounds[64] = {
		0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
		0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
		0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
		0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
		0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
		0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
		0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
		0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
	};
	unsigned w[64] = {}, s[8];
	w[8] = 1u << 31, w[15] = 256;
#pragma unroll
	for (int i = 0; i < 8; i++)
		w[i] = message.w[i], s[i] = initial[i];
#pragma unroll
	for (int i = 16; i < 64; i++) {
		unsigned x = w[i - 15], y = w[i - 2];
		w[i] = w[i - 16] + (right(x, 7) ^ right(x, 18) ^ x >> 3) + w[i - 7] + (right(y, 17) ^ right(y, 19) ^ y >> 10);
	}
#pragma unroll
	for (int i = 0; i < 64; i++) {
		unsigned a = s[0], e = s[4];
		unsigned first = s[7] + (right(e, 6) ^ right(e, 11) ^ right(e, 25)) + ((e & s[5]) ^ (~e & s[6])) + rounds[i] + w[i];
		unsigned second = (right(a, 2) ^ right(a, 13) ^ right(a, 22)) + ((a & s[1]) ^ (a & s[2]) ^ (s[1] & s[2]));
		s[7] = s[6], s[6] = s[5], s[5] = e, s[4] = s[3] + first, s[3] = s[2], s[2] = s[1], s[1] = a, s[0] = first + second;
	}
#pragma unroll
	for (int i = 0; i < 8; i++)
		message.w[i] = s[i] + initial[i];
	return message;
}

extern "C" {

__global__ void Powers(int n, const Element *in, Element *out) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i >= n)
		return;
	Element x = in[i], power = x;
#pragma unroll 1
	for (int r = 0; r < Repeats; r++)
		power = montgomery(power, x);
	out[i] = power;
}

__global__ void Hashes(int n, const Message *in, Message *out) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i >= n)
		return;
	Message message = in[i];
#pragma unroll 1
	for (int r = 0; r < Repeats; r++)
		message = hash(message);
	out[i] = message;
}

}
