// What the two stand-ins share: memory, SPIR-V programs and asynchronous commands,
// on top of PoCL, whose kernels can reach all of the host's memory.
#pragma once
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define NEW(T, ...) ((T *)memcpy(malloc(sizeof(T)), &(T){__VA_ARGS__}, sizeof(T)))

// require ends the process on what the documentation forbids, but gives no error for.
#define require(condition, rule) ((condition) ? (void)0 : violation(__func__, rule))
_Noreturn void violation(const char *function, const char *rule);

bool engine_start(void);
cl_command_queue engine_queue(bool in_order);
uint64_t nanoseconds(void);
void nap(void);

// Handles are checked against the set of those that are alive.
void *handle_add(void *object, int kind);
bool handle_is(const void *object, int kind);
void handle_free(void *object);

enum memory_kind { DEVICE, SHARED, HOST, REGISTERED };
struct block {
	char *base;
	size_t size;
	enum memory_kind kind;
	void *owner;
	atomic_int uses; // by commands that have not ended
	struct block *next;
};
// block_add allocates, unless it is given the memory.
struct block *block_add(void *base, size_t size, enum memory_kind kind, void *owner);
struct block *block_at(const void *address);
// block_holds reports whether size bytes from address end within b.
bool block_holds(const struct block *b, const void *address, size_t size);
void block_remove(struct block *b);

enum { MAX_PARAMS = 64, MAX_PARAM_SIZE = 256, MAX_KERNELS = 32, MAX_THREADS = 1024, MAX_LOCAL = 65536 };
// What the stand-ins say of every kernel and device is made up.
enum { KERNEL_REGISTERS = 24, KERNEL_PRIVATE = 48, KERNEL_LOCAL = 256, MULTIPROCESSORS = 2, MAX_RESIDENT = 3 };
// occupancy returns how many blocks one multiprocessor holds.
unsigned occupancy(size_t threads, size_t dynamic_local);
// A test sets GUST_TEST_ONLY_COOPERATIVE to learn that no plain launch is made.
#define check_plain_launch() require(!getenv("GUST_TEST_ONLY_COOPERATIVE"), "the launch is not cooperative")
enum role { VALUE, POINTER, LOCAL };
struct function {
	char name[64];
	cl_kernel kernel;
	unsigned count, required[3];
	struct param { enum role role; size_t size; } params[MAX_PARAMS];
};
struct program {
	unsigned count;
	struct function functions[MAX_KERNELS];
};
// program_build returns a program that is never freed, or NULL and a log to free.
struct program *program_build(const void *spirv, size_t size, char **log);
struct function *program_find(struct program *p, const char *name);

struct launch {
	struct function *function;
	size_t groups[3], group[3];
	struct value { size_t size; _Alignas(8) char bytes[MAX_PARAM_SIZE]; } *values;
};
struct side { char *start; size_t pitch, layer; };
struct work {
	struct launch *launch; // or else a copy or a fill of the extent, if it is not empty
	struct side to, from;
	size_t extent[3], pattern_size;
	char pattern[128];
	atomic_int *holds[2 * MAX_PARAMS]; // counters, which are up until the work ends
	int held;
};
void work_hold(struct work *w, atomic_int *counter);
size_t span(struct side s, const size_t extent[3]);
bool sides_overlap(const struct work *w);

struct command {
	atomic_int references;
	atomic_bool done;
	uint64_t start, end;
	cl_event event;
	struct work work;
};
// submit returns a reference to a command that follows those of after.
struct command *submit(cl_command_queue queue, const struct work *w, unsigned count, struct command *const *after);
struct command *retain(struct command *c);
void release(struct command *c);

struct picture { char *pixels; size_t pixel, size[3]; atomic_int uses; };
// picture_side finds a box, in pixels, and reports whether it is inside.
bool picture_side(struct picture *p, const size_t origin[3], const size_t extent[3], struct side *s);
