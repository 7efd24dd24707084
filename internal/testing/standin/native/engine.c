#define _GNU_SOURCE
#include "engine.h"

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static cl_device_id device;
static cl_context context;
static pthread_mutex_t tables = PTHREAD_MUTEX_INITIALIZER, kernels = PTHREAD_MUTEX_INITIALIZER, builds = PTHREAD_MUTEX_INITIALIZER;

_Noreturn void violation(const char *function, const char *rule) {
	fprintf(stderr, "stand-in: %s: %s\n", function, rule);
	_exit(70);
}

#define must(call) require((call) == CL_SUCCESS, "PoCL refused " #call)

static void start(void) {
	cl_platform_id platforms[16];
	cl_uint count = 0;
	clGetPlatformIDs(16, platforms, &count);
	for (cl_uint i = 0; i < count && i < 16 && !context; i++) {
		char name[256] = "";
		clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
		if (strstr(name, "Portable") && clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL) == CL_SUCCESS)
			context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	}
}

bool engine_start(void) {
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, start);
	return context != NULL;
}

cl_command_queue engine_queue(bool in_order) {
	cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, in_order ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
	return clCreateCommandQueueWithProperties(context, device, properties, NULL);
}

uint64_t nanoseconds(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000ull + t.tv_nsec;
}

void nap(void) { usleep(100); }

struct handle { const void *object; int kind; };
static void *handles;

static int by_object(const void *a, const void *b) {
	const void *x = ((const struct handle *)a)->object, *y = ((const struct handle *)b)->object;
	return (x > y) - (x < y);
}

void *handle_add(void *object, int kind) {
	pthread_mutex_lock(&tables);
	tsearch(NEW(struct handle, object, kind), &handles, by_object);
	pthread_mutex_unlock(&tables);
	return object;
}

bool handle_is(const void *object, int kind) {
	pthread_mutex_lock(&tables);
	struct handle **found = tfind(&(struct handle){object, 0}, &handles, by_object);
	bool is = found && (*found)->kind == kind;
	pthread_mutex_unlock(&tables);
	return is;
}

void handle_free(void *object) {
	pthread_mutex_lock(&tables);
	struct handle *h = *(struct handle **)tfind(&(struct handle){object, 0}, &handles, by_object);
	tdelete(h, &handles, by_object);
	pthread_mutex_unlock(&tables);
	free(h);
	free(object);
}

static struct block *blocks;

struct block *block_add(void *base, size_t size, enum memory_kind kind, void *owner) {
	if (!base) {
		if (size > 1ull << 32 || posix_memalign(&base, 256, size)) return NULL;
		memset(base, 0xa5, size < 4096 ? size : 4096); // nobody promises zeros
	}
	pthread_mutex_lock(&tables);
	struct block *b = blocks = NEW(struct block, base, size, kind, owner, .next = blocks);
	pthread_mutex_unlock(&tables);
	return b;
}

struct block *block_at(const void *address) {
	pthread_mutex_lock(&tables);
	struct block *b = blocks;
	while (b && (uintptr_t)address - (uintptr_t)b->base >= b->size) b = b->next;
	pthread_mutex_unlock(&tables);
	return b;
}

bool block_holds(const struct block *b, const void *address, size_t size) {
	return size <= (size_t)(b->base + b->size - (const char *)address);
}

void block_remove(struct block *b) {
	pthread_mutex_lock(&tables);
	struct block **link = &blocks;
	while (*link != b) link = &(*link)->next;
	*link = b->next;
	pthread_mutex_unlock(&tables);
	if (b->kind != REGISTERED) free(b->base);
	free(b);
}

// describe reads the kernels' parameters, which OpenCL does not give the sizes of.
static void describe(struct program *p, const uint32_t *words, size_t count) {
	struct id { size_t size, align; struct param param; struct function *entry; } *ids = calloc(words[3], sizeof *ids);
	struct function *open = NULL;
	for (const uint32_t *w = words + 5; w < words + count; w += w[0] >> 16) {
		unsigned op = w[0] & 0xffff, length = w[0] >> 16;
		struct id *t = op >= 20 && op <= 32 ? &ids[w[1]] : NULL;
		switch (op) {
		case 15: // OpEntryPoint
			require(p->count < MAX_KERNELS, "the stand-in has too few kernels");
			ids[w[2]].entry = &p->functions[p->count++];
			snprintf(ids[w[2]].entry->name, sizeof open->name, "%s", (const char *)&w[3]);
			break;
		case 16: // OpExecutionMode LocalSize
			if (w[2] == 17) memcpy(ids[w[1]].entry->required, &w[3], 12);
			break;
		case 20: t->size = t->align = 1; break;                                             // OpTypeBool
		case 21: case 22: t->size = t->align = w[2] / 8; break;                             // OpTypeInt, OpTypeFloat
		case 23: t->size = t->align = ids[w[2]].size * (w[3] == 3 ? 4 : w[3]); break;       // OpTypeVector
		case 28: t->size = ids[w[2]].size * ids[w[3]].size, t->align = ids[w[2]].align; break; // OpTypeArray
		case 30: // OpTypeStruct
			t->align = 1;
			for (unsigned i = 2; i < length; i++) {
				struct id *member = &ids[w[i]];
				t->size = (t->size + member->align - 1) / member->align * member->align + member->size;
				if (member->align > t->align) t->align = member->align;
			}
			t->size = (t->size + t->align - 1) / t->align * t->align;
			break;
		case 32: // OpTypePointer to Workgroup, to Function, which is a struct by value, or to memory
			t->size = t->align = 8;
			t->param = w[2] == 4 ? (struct param){LOCAL, 0} : w[2] == 7 ? (struct param){VALUE, ids[w[3]].size} : (struct param){POINTER, 8};
			continue;
		case 43: ids[w[2]].size = w[3]; break; // OpConstant, for an array's length
		case 54: open = ids[w[2]].entry; break; // OpFunction
		case 55: // OpFunctionParameter
			if (!open) break;
			require(open->count < MAX_PARAMS && ids[w[1]].param.size <= MAX_PARAM_SIZE, "the stand-in has too little room for parameters");
			open->params[open->count++] = ids[w[1]].param;
		}
		if (t) t->param = (struct param){VALUE, t->size};
	}
	free(ids);
}

struct program *program_build(const void *spirv, size_t size, char **log) {
	static struct built { void *spirv; size_t size; struct program program; struct built *next; } *cache;
	pthread_mutex_lock(&builds);
	struct built *b = cache;
	while (b && (b->size != size || memcmp(b->spirv, spirv, size))) b = b->next;
	if (!b) {
		cl_program program = clCreateProgramWithIL(context, spirv, size, NULL);
		if (program && clBuildProgram(program, 0, NULL, "", NULL, NULL) == CL_SUCCESS) {
			b = cache = NEW(struct built, memcpy(malloc(size), spirv, size), size, .next = cache);
			describe(&b->program, b->spirv, size / 4);
			for (struct function *f = b->program.functions; f < b->program.functions + b->program.count; f++)
				f->kernel = clCreateKernel(program, f->name, NULL);
		} else {
			clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 1 << 16, *log = calloc(1, 1 << 16), NULL);
		}
		clReleaseProgram(program);
	}
	pthread_mutex_unlock(&builds);
	return b ? &b->program : NULL;
}

struct function *program_find(struct program *p, const char *name) {
	for (unsigned i = 0; i < p->count; i++)
		if (!strcmp(p->functions[i].name, name)) return &p->functions[i];
	return NULL;
}

unsigned occupancy(size_t threads, size_t dynamic_local) {
	size_t by_threads = MAX_THREADS / threads, by_local = MAX_LOCAL / (KERNEL_LOCAL + dynamic_local);
	size_t blocks = by_threads < by_local ? by_threads : by_local;
	return blocks < MAX_RESIDENT ? blocks : MAX_RESIDENT;
}

void work_hold(struct work *w, atomic_int *counter) {
	require(w->held < 2 * MAX_PARAMS, "the stand-in has too little room for a command's objects");
	w->holds[w->held++] = counter;
}

size_t span(struct side s, const size_t extent[3]) { return (extent[2] - 1) * s.layer + (extent[1] - 1) * s.pitch + extent[0]; }

static char *row(struct side s, const size_t extent[3], size_t i) { return s.start + i / extent[1] * s.layer + i % extent[1] * s.pitch; }

bool sides_overlap(const struct work *w) {
	for (size_t i = 0, j = 0, rows = w->extent[1] * w->extent[2]; i < rows && j < rows;) {
		char *to = row(w->to, w->extent, i), *from = row(w->from, w->extent, j);
		if (to + w->extent[0] <= from) i++;
		else if (from + w->extent[0] <= to) j++;
		else return true;
	}
	return false;
}

bool picture_side(struct picture *p, const size_t origin[3], const size_t extent[3], struct side *s) {
	s->pitch = p->size[0] * p->pixel, s->layer = s->pitch * p->size[1];
	s->start = p->pixels + origin[0] * p->pixel + origin[1] * s->pitch + origin[2] * s->layer;
	for (int i = 0; i < 3; i++)
		if (!extent[i] || origin[i] + extent[i] > p->size[i]) return false;
	return true;
}

struct command *retain(struct command *c) {
	c->references++;
	return c;
}

void release(struct command *c) {
	if (c && --c->references == 0) {
		clReleaseEvent(c->event);
		free(c);
	}
}

static void CL_CALLBACK begin(void *argument) { (*(struct command **)argument)->start = nanoseconds(); }

static void CL_CALLBACK finish(void *argument) {
	struct command *c = *(struct command **)argument;
	struct work *w = &c->work;
	if (!c->start) begin(argument);
	for (size_t i = 0; i < w->extent[1] * w->extent[2]; i++) {
		char *to = row(w->to, w->extent, i);
		if (!w->pattern_size) memcpy(to, row(w->from, w->extent, i), w->extent[0]);
		else for (size_t at = 0; at < w->extent[0]; at++) to[at] = w->pattern[at % w->pattern_size];
	}
	c->end = nanoseconds();
	for (int i = 0; i < w->held; i++) --*w->holds[i];
	c->done = true;
	release(c);
}

static cl_event enqueue_launch(cl_command_queue queue, const struct launch *l, cl_event after) {
	const struct function *f = l->function;
	size_t global[3];
	for (int i = 0; i < 3; i++) global[i] = l->groups[i] * l->group[i];
	cl_event ran;
	pthread_mutex_lock(&kernels);
	for (unsigned i = 0; i < f->count; i++) {
		const struct value *v = &l->values[i];
		if (f->params[i].role == POINTER) must(clSetKernelArgSVMPointer(f->kernel, i, *(void **)v->bytes));
		else must(clSetKernelArg(f->kernel, i, v->size, f->params[i].role == LOCAL ? NULL : v->bytes));
	}
	must(clEnqueueNDRangeKernel(queue, f->kernel, 3, NULL, global, l->group, 1, &after, &ran));
	pthread_mutex_unlock(&kernels);
	clReleaseEvent(after);
	return ran;
}

struct command *submit(cl_command_queue queue, const struct work *w, unsigned count, struct command *const *after) {
	struct command *c = NEW(struct command, .references = 2, .work = *w);
	for (int i = 0; i < w->held; i++) ++*w->holds[i];
	cl_event waits[count + 1], ran = NULL;
	unsigned n = 0;
	for (unsigned i = 0; i < count; i++)
		if (after[i] && !after[i]->done) waits[n++] = after[i]->event;
	if (w->launch) {
		must(clEnqueueNativeKernel(queue, begin, &c, sizeof c, 0, NULL, NULL, n, n ? waits : NULL, &ran));
		waits[0] = ran = enqueue_launch(queue, w->launch, ran);
		n = 1;
	}
	must(clEnqueueNativeKernel(queue, finish, &c, sizeof c, 0, NULL, NULL, n, n ? waits : NULL, &c->event));
	if (ran) clReleaseEvent(ran);
	must(clFlush(queue));
	return c;
}
