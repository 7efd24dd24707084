// Arithmetic on float32 for a device that may flush subnormals to zero. Each function takes the
// device's own result where no subnormal can have mattered, and otherwise computes with integers.
// Zeros take that way too, since Mesa folds x*0 and x+0 as if 0 had no sign and NaN did not exist.

#define GO_SIGN 0x80000000u
#define GO_INFINITY 0x7f800000u
#define GO_NAN 0x7fc00000u
#define GO_LEAST_NORMAL 0x00800000u

static uint go_size(float x) { return as_uint(x) & ~GO_SIGN; }

static uint go_sign(float x) { return as_uint(x) & GO_SIGN; }

static bool go_subnormal(float x) { return go_size(x) - 1 < GO_LEAST_NORMAL - 1; }

// Whether x is a number above the least normal one, which a subnormal result may be rounded up to.
static bool go_ordinary(float x) { return fabs(x) > FLT_MIN; }

// A finite x is go_significand(x) times 2 to the power go_exponent(x).
static uint go_significand(float x) { return min(go_size(x), go_size(x) % GO_LEAST_NORMAL + GO_LEAST_NORMAL); }

static int go_exponent(float x) { return max((int)(go_size(x) >> 23), 1) - 150; }

// Returns the float that is nearest to m times 2 to the power e. The integer m is positive as a long.
static float go_round(uint sign, ulong m, int e) {
	int up = (int)clz(m) - 1;
	// With its leading bit at 62, m has 39 bits too many. That bit will add 1 to the exponent.
	int exponent = e - up + 62 + 126;
	int dropped = 39 - min(exponent, 0);
	m = dropped < 64 ? m << up : 0;
	dropped = min(dropped, 63);
	uint rounded = (m + (1ul << (dropped - 1)) - 1 + (m >> dropped & 1)) >> dropped;
	return as_float(sign | min(((uint)max(exponent, 0) << 23) + rounded, GO_INFINITY));
}

// Returns a small x in units of the least subnormal.
static float go_units(float x) {
	uint size = go_size(x) < GO_LEAST_NORMAL ? as_uint((float)go_size(x)) : go_size(x) + (149u << 23);
	return as_float(go_sign(x) | size);
}

static float go_add(float x, float y) {
	float sum = x + y;
	if (!(fabs(sum) < 0x1p-100f)) return sum; // a subnormal is less than half of its last bit
	if (as_uint(x) == (as_uint(y) ^ GO_SIGN)) return 0.0f;
	// Two different floats that are so close are small.
	float units = go_units(x) + go_units(y);
	uint size = fabs(units) < 0x1p23f ? (uint)fabs(units) : go_size(units) - (149u << 23);
	return as_float(go_sign(units) | size);
}

static float go_negate(float x) { return as_float(as_uint(x) ^ GO_SIGN); }

static float go_abs(float x) { return as_float(go_size(x)); }

static float go_subtract(float x, float y) { return go_add(x, go_negate(y)); }

// Whether a factor is zero, infinite or NaN.
static bool go_special(float x, float y) { return max(go_size(x) - 1, go_size(y) - 1) >= GO_INFINITY - 1; }

static float go_special_product(float x, float y) {
	uint least = min(go_size(x), go_size(y)), most = max(go_size(x), go_size(y));
	uint size = most < GO_INFINITY ? 0 : least == 0 ? GO_NAN : most;
	return as_float((go_sign(x) ^ go_sign(y)) | size);
}

static float go_multiply(float x, float y) {
	float product = x * y;
	if (go_ordinary(product)) return product;
	if (go_special(x, y)) return go_special_product(x, y);
	return go_round(go_sign(x) ^ go_sign(y), (ulong)go_significand(x) * go_significand(y), go_exponent(x) + go_exponent(y));
}

// Shifts right, and sets the last bit if anything is lost.
static ulong go_shift_to_odd(ulong m, int count) {
	ulong kept = m >> min(count, 63);
	return kept | (kept << min(count, 63) != m);
}

static float go_fma(float x, float y, float z) {
#ifdef GO_GPU // on a CPU, Mesa's fma is itself a routine, and takes far longer to compile than this one
	float fused = fma(x, y, z);
	if (go_ordinary(fused) && min(min(go_size(x), go_size(y)), go_size(z) - 1) >= GO_LEAST_NORMAL) return fused;
#endif
	if (go_special(x, y)) {
		float product = go_special_product(x, y);
		if (go_size(product) != 0) return product + z;
		return as_uint(z) == GO_SIGN ? product : z;
	}
	if (go_size(z) >= GO_INFINITY) return z;
	// Both terms get their leading bit at 61. An addend of 0 gets an exponent below any product's.
	ulong product = (ulong)go_significand(x) * go_significand(y), addend = go_significand(z);
	int product_up = (int)clz(product) - 2, addend_up = (int)clz(addend) - 2;
	int product_e = go_exponent(x) + go_exponent(y) - product_up, addend_e = addend == 0 ? -400 : go_exponent(z) - addend_up;
	int e = max(product_e, addend_e);
	long a = go_shift_to_odd(product << product_up, e - product_e), b = go_shift_to_odd(addend << addend_up, e - addend_e);
	long sum = (go_sign(x) != go_sign(y) ? -a : a) + (go_sign(z) != 0 ? -b : b);
	return sum == 0 ? 0.0f : go_round(sum < 0 ? GO_SIGN : 0, abs(sum), e);
}

// Returns what stands for x in a comparison with y.
static float go_beside(float x, float y) { return (go_size(x) | go_size(y)) < GO_LEAST_NORMAL ? go_units(x) : x; }

static bool go_equal(float x, float y) { return go_beside(x, y) == go_beside(y, x); }

static bool go_unequal(float x, float y) { return !go_equal(x, y); }

static bool go_less(float x, float y) { return go_beside(x, y) < go_beside(y, x); }

static bool go_at_most(float x, float y) { return go_beside(x, y) <= go_beside(y, x); }

// Returns x, or a normal number that is rounded to the same integers.
static float go_normal(float x) { return go_subnormal(x) ? as_float(as_uint(x) | GO_LEAST_NORMAL) : x; }

static float go_floor(float x) { return floor(go_normal(x)); }

static float go_ceil(float x) { return ceil(go_normal(x)); }

static float go_trunc(float x) { return trunc(go_normal(x)); }

static float go_rint(float x) { return rint(go_normal(x)); }

static float go_rsqrt(float x) { return go_subnormal(x) ? rsqrt(2.0f * go_units(x)) * 0x1p75f : rsqrt(x); }

#ifdef GO_FLOAT64
static double go_widen(float x) { return go_subnormal(x) ? (double)go_units(x) * 0x1p-149 : (double)x; }

static float go_narrow(double x) {
	if (!(fabs(x) < 0x1p-126)) return (float)x;
	return as_float(((uint)(as_ulong(x) >> 32) & GO_SIGN) | (uint)rint(fabs(x) * 0x1p149));
}
#endif
