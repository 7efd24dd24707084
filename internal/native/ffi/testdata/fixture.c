// The C side of the ffi tests.
#include <pthread.h>
#include <stdint.h>

typedef struct { int32_t a, b; } pair;
typedef struct { int64_t a, b; } wide;
typedef struct { uint8_t bytes[3]; } odd;
typedef struct { uint8_t bytes[128]; } large;

int empty(void) { return 0; }
int64_t echo(int64_t value) { return value; }
const char *greeting(void) { return "hello"; }
void store(int64_t *out, int64_t value) { *out = value; }

// The compiler may keep vectors on a stack that it takes to be aligned.
int misalignment(void) { return (uintptr_t)__builtin_frame_address(0) % 16; }

void many(int64_t *out, int8_t a, uint16_t b, int32_t c, int64_t d, int64_t e, int64_t f, int64_t g,
          int64_t h, int64_t i, int64_t j, int64_t k, int64_t l, int64_t m, int64_t n, int64_t o,
          int64_t p, int64_t q, int64_t r, int64_t s, int64_t t, int64_t u, int64_t v, int64_t *w) {
	int64_t all[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, *w};
	for (int x = 0; x < 23; x++) out[x] = all[x];
}

void floats(double *out, float a, int64_t b, double c, float d, double e, double f, double g, double h,
            double i, double j, int64_t k, float l) {
	double all[] = {a, b, c, d, e, f, g, h, i, j, k, l};
	for (int x = 0; x < 12; x++) out[x] = all[x];
}

// On amd64, w2 finds one register free and goes to the stack; last takes it.
void structs(int64_t *out, pair p, wide w, large l, odd o, wide w2, int64_t last) {
	int64_t sum = 0;
	for (int x = 0; x < 128; x++) sum += x * l.bytes[x];
	int64_t all[] = {p.a, p.b, w.a, w.b, sum, o.bytes[0], o.bytes[2], w2.a, w2.b, last};
	for (int x = 0; x < 10; x++) out[x] = all[x];
}

typedef int64_t (*callback)(int64_t);

int64_t call_here(callback f, int64_t in, int64_t *out) {
	*out = f(in);
	return *out + 1;
}

typedef struct { callback f; int64_t value; } job;

static void *run(void *arg) {
	job *j = arg;
	j->value = j->f(j->value);
	return 0;
}

int64_t call_from_threads(callback f) {
	pthread_t threads[8];
	job jobs[8];
	int64_t sum = 0;
	for (int i = 0; i < 8; i++) {
		jobs[i] = (job){f, i};
		pthread_create(&threads[i], 0, run, &jobs[i]);
	}
	for (int i = 0; i < 8; i++) {
		pthread_join(threads[i], 0);
		sum += jobs[i].value;
	}
	return sum;
}

// A stack of contexts for each thread, in which context 13 is invalid.
static __thread uintptr_t contexts[4];
static __thread int top;

int context_get(uintptr_t *out) { *out = contexts[top]; return 0; }
int context_set(uintptr_t c) { if (c == 13) return 201; contexts[top] = c; return 0; }
int context_push(uintptr_t c) { if (c == 13) return 201; contexts[++top] = c; return 0; }
int context_pop(uintptr_t *out) { *out = contexts[top--]; return 0; }
uintptr_t context_current(void) { return contexts[top]; }
