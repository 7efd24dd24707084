// A stand-in for hiprtc. It has clang compile HIP C++ to SPIR-V, and bundles that.
#define _GNU_SOURCE
#include <fcntl.h>
#include <hip/hiprtc.h>
#include <pthread.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char prelude[] =
	"#define __global__ __attribute__((global))\n"
	"#define __device__ __attribute__((device))\n"
	"#define __shared__ __attribute__((shared))\n"
	"typedef unsigned long size_t;\n"
	"__device__ size_t get_local_id(unsigned), get_group_id(unsigned), get_local_size(unsigned), get_num_groups(unsigned);\n"
	"__device__ void barrier(unsigned);\n"
	"struct dim3 { unsigned x, y, z; };\n"
	"#define DIM3(f) dim3{(unsigned)f(0), (unsigned)f(1), (unsigned)f(2)}\n"
	"#define threadIdx DIM3(get_local_id)\n"
	"#define blockIdx DIM3(get_group_id)\n"
	"#define blockDim DIM3(get_local_size)\n"
	"#define gridDim DIM3(get_num_groups)\n"
	"#define __syncthreads() barrier(3)\n"
	"#define __launch_bounds__(n)\n"
	"__device__ void mem_fence(unsigned);\n"
	"#define __threadfence() mem_fence(3)\n"
	// The functions that have a namesake in OpenCL C become calls of that.
	"#define MATH(F) __device__ float F(float); __device__ double F(double); __device__ inline float F##f(float x) { return F(x); }\n"
	"MATH(fabs) MATH(sqrt) MATH(rsqrt) MATH(exp2) MATH(floor) MATH(ceil) MATH(trunc) MATH(rint)\n"
	"__device__ float fma(float, float, float);\n"
	"__device__ double fma(double, double, double);\n"
	"#define fmaf fma\n"
	"__device__ unsigned mul_hi(unsigned, unsigned), popcount(unsigned), clz(unsigned);\n"
	"__device__ size_t mul_hi(size_t, size_t), popcount(size_t), clz(size_t);\n"
	"#define __umulhi mul_hi\n"
	"#define __umul64hi(x, y) mul_hi((size_t)(x), (size_t)(y))\n"
	"#define __popc popcount\n"
	"#define __popcll(x) popcount((size_t)(x))\n"
	"#define __clz(x) clz((unsigned)(x))\n"
	"#define __clzll(x) clz((size_t)(x))\n"
	"#define ATOMIC(name, f) template <class T> __device__ inline T atomic##name(T *p, T x) { return __atomic_##f(p, x, __ATOMIC_RELAXED); }\n"
	"ATOMIC(Add, fetch_add) ATOMIC(Min, fetch_min) ATOMIC(Max, fetch_max) ATOMIC(Exch, exchange_n)\n"
	"ATOMIC(And, fetch_and) ATOMIC(Or, fetch_or) ATOMIC(Xor, fetch_xor)\n"
	"template <class T> __device__ inline T atomicCAS(T *p, T old, T x) {\n"
	"  return __atomic_compare_exchange_n(p, &old, x, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED), old;\n"
	"}\n";

struct bytes { char *data; size_t size; };

// Results are kept for good, by all that went into them.
struct result { char *key; struct bytes code, log; struct result *next; };
struct _hiprtcProgram { char *source; struct result *result; };

static struct bytes slurp(const char *path) {
	struct bytes b = {0};
	FILE *in = fopen(path, "rb"), *out = open_memstream(&b.data, &b.size);
	for (int c; in && (c = getc(in)) != EOF;) putc(c, out);
	if (in) fclose(in);
	fclose(out);
	unlink(path);
	return b;
}

static bool spawn(const char **argv, const char *log) {
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, 2, log, O_WRONLY | O_CREAT | O_APPEND, 0600);
	pid_t child;
	int status = 1;
	if (!posix_spawn(&child, argv[0], &actions, NULL, (char **)argv, environ)) waitpid(child, &status, 0);
	posix_spawn_file_actions_destroy(&actions);
	return status == 0;
}

// SPIR-V has no array without a size, so dynamic shared memory becomes the most that a block can have.
static void write_source(const char *source, FILE *file) {
	const char *dynamic = strstr(source, "extern __shared__"), *size = dynamic ? strstr(dynamic, "[]") : NULL;
	if (!size) return (void)fputs(source, file);
	const char *kept = dynamic + strlen("extern "), *type = size;
	while (type[-1] != ' ') type--;
	const char *name = type--;
	while (type[-1] != ' ') type--;
	fprintf(file, "%.*s%.*s[65536 / sizeof(%.*s)]", (int)(dynamic - source), source, (int)(size - kept), kept, (int)(name - type), type);
	write_source(size + 2, file);
}

static void compile(struct result *r, const char *source, int count, const char **options) {
	char folder[] = "/tmp/gust-hiprtc-XXXXXX", hip[64], bitcode[64], spirv[64], log[64];
	if (!mkdtemp(folder)) return;
	sprintf(hip, "%s/hip", folder), sprintf(bitcode, "%s/bc", folder), sprintf(spirv, "%s/spv", folder), sprintf(log, "%s/log", folder);
	FILE *file = fopen(hip, "w");
	write_source(source, file);
	fclose(file);
	// Without a unit's ID the code is the same each time, and so is in PoCL's cache.
	const char *clang[64] = {RUNTIMES "/bin/clang-19", "-xhip", "--offload=spirv64", "--cuda-device-only", "-nogpuinc", "-nogpulib", "-O1",
		"-fuse-cuid=none", "-emit-llvm", "-c", "-o", bitcode, hip};
	memcpy(&clang[13], options, count * sizeof *options);
	// The optimizer narrows arithmetic to any width.
	const char *translate[] = {RUNTIMES "/bin/llvm-spirv-19", "--spirv-ext=+SPV_INTEL_arbitrary_precision_integers", bitcode, "-o", spirv, NULL};
	if (spawn(clang, log) && spawn(translate, log)) {
		static const char target[] = "hip-spirv64-amd-amdhsa--amdgcnspirv";
		struct bytes module = slurp(spirv);
		FILE *out = open_memstream(&r->code.data, &r->code.size);
		fputs("__CLANG_OFFLOAD_BUNDLE__", out);
		fwrite((uint64_t[]){1, 56 + strlen(target), module.size, strlen(target)}, 8, 4, out);
		fputs(target, out);
		fwrite(module.data, 1, module.size, out);
		fclose(out);
		free(module.data);
	}
	r->log = slurp(log);
	unlink(hip), unlink(bitcode), unlink(spirv), rmdir(folder);
}

hiprtcResult hiprtcVersion(int *major, int *minor) { return *major = 6, *minor = 0, HIPRTC_SUCCESS; }

hiprtcResult hiprtcCreateProgram(hiprtcProgram *program, const char *source, const char *name, int count, const char **headers, const char **names) {
	if (!program || !source || count) return HIPRTC_ERROR_INVALID_INPUT;
	*program = calloc(1, sizeof **program);
	return asprintf(&(*program)->source, "%s#line 1 \"%s\"\n%s", prelude, name, source) < 0 ? HIPRTC_ERROR_OUT_OF_MEMORY : HIPRTC_SUCCESS;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram *program) {
	if (!program || !*program) return HIPRTC_ERROR_INVALID_PROGRAM;
	free((*program)->source);
	free(*program);
	return *program = NULL, HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int count, const char **options) {
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct result *cache;
	if (!program) return HIPRTC_ERROR_INVALID_PROGRAM;
	if (count < 0 || count > 48 || (count && !options)) return HIPRTC_ERROR_INVALID_INPUT;
	struct bytes key;
	FILE *out = open_memstream(&key.data, &key.size);
	for (int i = 0; i < count; i++) fprintf(out, "%s\n", options[i]);
	fputs(program->source, out);
	fclose(out);

	pthread_mutex_lock(&lock);
	struct result *r = cache;
	while (r && strcmp(r->key, key.data)) r = r->next;
	if (!r) {
		r = calloc(1, sizeof *r);
		r->key = strdup(key.data), r->next = cache, cache = r;
		compile(r, program->source, count, options);
	}
	pthread_mutex_unlock(&lock);
	free(key.data);
	program->result = r;
	return r->code.size ? HIPRTC_SUCCESS : HIPRTC_ERROR_COMPILATION;
}

#define GETTERS(What, field) \
	hiprtcResult hiprtcGet##What##Size(hiprtcProgram p, size_t *size) { \
		return p && p->result ? *size = p->result->field.size, HIPRTC_SUCCESS : HIPRTC_ERROR_INVALID_PROGRAM; \
	} \
	hiprtcResult hiprtcGet##What(hiprtcProgram p, char *to) { \
		return p && p->result ? memcpy(to, p->result->field.data, p->result->field.size), HIPRTC_SUCCESS : HIPRTC_ERROR_INVALID_PROGRAM; \
	}
GETTERS(Code, code)
GETTERS(ProgramLog, log)
