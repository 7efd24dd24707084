// What the C files of the benchmark share. Every function returns the driver's first failure.
#include "driver.h"

#define REPEAT(calls) \
	for (int64_t i = 0; i < n; i++) { int status; calls; } \
	return 0
#define TRY(call) do { if ((status = (call))) return status; } while (0)

enum { THREADS = 16 };
enum { UP, RUN, DOWN, STAGES, SLOTS = 3, TILES = 32 };

// A crowd has a stream and a buffer for each thread.
struct crowd {
	handle kernel, streams[THREADS];
	uint64_t buffers[THREADS];
};

// A pipeline has a stream for each stage, and an event for each stage of each slot.
// The slots lie one after another in the device's buffers.
struct pipeline {
	handle kernel, streams[STAGES], events[STAGES][SLOTS];
	char *host_in, *host_out;
	uint64_t in, out, size, time;
};

// A job filters a picture from ordinary memory to ordinary memory. Pitch is the bytes of a row.
// Only the tuned program has threads, and tiles of so many rows.
struct job {
	handle kernel;
	char *source, *result;
	uint64_t in, out;
	int64_t pitch, height, threads, rows;
};

int launches(int64_t n, handle stream, handle kernel, uint64_t buffer);
int records(int64_t n, handle stream, handle event);
int queries(int64_t n, handle event);
int pending_queries(int64_t n, handle event);
int round_trips(int64_t n, handle stream, handle kernel, uint64_t buffer, handle event);
int graph_launches(int64_t n, handle stream, handle graph);
int awaited_graphs(int64_t n, handle stream, handle graph);
int awaited_hundreds(int64_t n, handle stream, handle kernel, uint64_t buffer);
int pooled_pairs(int64_t n, handle stream, handle pool, int64_t sizes);
int uploads(int64_t n, uint64_t device, void *host, uint64_t size);
int downloads(int64_t n, uint64_t device, void *host, uint64_t size);
int pipelines(int64_t n, struct pipeline *p);
int threaded_launches(int64_t n, struct crowd *crowd);
int plain_jobs(int64_t n, struct job *job);

// on_threads calls work on that many threads at once, in the caller's context, and waits for them.
int on_threads(int members, int (*work)(int member, void *data), void *data);

int noise(int64_t size, void *data);
int digest(int64_t size, const void *data, uint64_t *sum);
