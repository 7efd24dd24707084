// The C side of the benchmark: each function repeats what a C program would do,
// and returns the first failure. It declares the driver's functions itself, so
// that building it needs no toolkit.
#include <stdint.h>

typedef void *handle;
enum { NOT_READY = 600 };

int cuLaunchKernel(handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, handle, void **, void **);
int cuEventRecord(handle, handle);
int cuEventQuery(handle);
int cuEventSynchronize(handle);
int cuStreamSynchronize(handle);
int cuGraphLaunch(handle, handle);
int cuMemAllocFromPoolAsync(uint64_t *, uint64_t, handle, handle);
int cuMemFreeAsync(uint64_t, handle);
int cuMemcpyHtoD_v2(uint64_t, const void *, uint64_t);
int cuMemcpyDtoH_v2(void *, uint64_t, uint64_t);
int cuMemcpyHtoDAsync_v2(uint64_t, const void *, uint64_t, handle);
int cuMemcpyDtoHAsync_v2(void *, uint64_t, uint64_t, handle);
int cuStreamWaitEvent(handle, handle, unsigned);

#define REPEAT(calls) \
	for (int64_t i = 0; i < n; i++) { int status; calls; } \
	return 0
#define TRY(call) if ((status = (call))) return status

static int launch(handle stream, handle kernel, uint64_t buffer, int i) {
	float value = 2;
	void *args[] = {&buffer, &value, &i};
	return cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, stream, args, 0);
}

int launches(int64_t n, handle stream, handle kernel, uint64_t buffer) {
	REPEAT(TRY(launch(stream, kernel, buffer, i)));
}

int records(int64_t n, handle stream, handle event) { REPEAT(TRY(cuEventRecord(event, stream))); }

int queries(int64_t n, handle event) { REPEAT(TRY(cuEventQuery(event))); }

int pending_queries(int64_t n, handle event) { REPEAT(TRY(cuEventQuery(event) != NOT_READY)); }

int round_trips(int64_t n, handle stream, handle kernel, uint64_t buffer, handle event) {
	REPEAT(TRY(launch(stream, kernel, buffer, i)); TRY(cuEventRecord(event, stream)); TRY(cuEventSynchronize(event)));
}

int graph_launches(int64_t n, handle stream, handle graph) { REPEAT(TRY(cuGraphLaunch(graph, stream))); }

int awaited_graphs(int64_t n, handle stream, handle graph) {
	REPEAT(TRY(cuGraphLaunch(graph, stream)); TRY(cuStreamSynchronize(stream)));
}

int awaited_hundreds(int64_t n, handle stream, handle kernel, uint64_t buffer) {
	REPEAT(TRY(launches(100, stream, kernel, buffer)); TRY(cuStreamSynchronize(stream)));
}

int pooled_pairs(int64_t n, handle stream, handle pool, int64_t sizes) {
	uint64_t address;
	REPEAT(TRY(cuMemAllocFromPoolAsync(&address, (1 << 20) + i % sizes * 512, pool, stream)); TRY(cuMemFreeAsync(address, stream)));
}

// The plain copies return, as gust's do, when the host's memory is free again.
int uploads(int64_t n, uint64_t device, void *host, uint64_t size) {
	REPEAT(TRY(cuMemcpyHtoD_v2(device, host, size)));
}

int downloads(int64_t n, uint64_t device, void *host, uint64_t size) {
	REPEAT(TRY(cuMemcpyDtoH_v2(host, device, size)));
}

int awaited_uploads(int64_t n, uint64_t device, void *host, uint64_t size, handle stream) {
	REPEAT(TRY(cuMemcpyHtoDAsync_v2(device, host, size, stream)); TRY(cuStreamSynchronize(stream)));
}

int recorded_launches(int64_t n, handle stream, handle kernel, uint64_t buffer, handle event) {
	REPEAT(TRY(launch(stream, kernel, buffer, i)); TRY(cuEventRecord(event, stream)));
}

enum { UP, RUN, DOWN, STAGES, SLOTS = 3, TILES = 32 };

// A pipeline has a stream for each stage, and an event for each stage of each slot.
// The slots lie one after another in the device's buffers.
struct pipeline {
	handle kernel, streams[STAGES], events[STAGES][SLOTS];
	char *host_in, *host_out;
	uint64_t in, out, size, time;
};

static int pass(struct pipeline *p, int tile) {
	int status, slot = tile % SLOTS;
	uint64_t in = p->in + slot * p->size, out = p->out + slot * p->size;
	void *args[] = {&out, &in, &p->time};
	if (tile >= SLOTS) TRY(cuStreamWaitEvent(p->streams[UP], p->events[RUN][slot], 0));
	TRY(cuMemcpyHtoDAsync_v2(in, p->host_in + tile * p->size, p->size, p->streams[UP]));
	TRY(cuEventRecord(p->events[UP][slot], p->streams[UP]));
	TRY(cuStreamWaitEvent(p->streams[RUN], p->events[UP][slot], 0));
	if (tile >= SLOTS) TRY(cuStreamWaitEvent(p->streams[RUN], p->events[DOWN][slot], 0));
	TRY(cuLaunchKernel(p->kernel, 1, 1, 1, 1, 1, 1, 0, p->streams[RUN], args, 0));
	TRY(cuEventRecord(p->events[RUN][slot], p->streams[RUN]));
	TRY(cuStreamWaitEvent(p->streams[DOWN], p->events[RUN][slot], 0));
	TRY(cuMemcpyDtoHAsync_v2(p->host_out + tile * p->size, out, p->size, p->streams[DOWN]));
	return cuEventRecord(p->events[DOWN][slot], p->streams[DOWN]);
}

int pipelines(int64_t n, struct pipeline *p) {
	REPEAT(for (int tile = 0; tile < TILES; tile++) TRY(pass(p, tile)); TRY(cuStreamSynchronize(p->streams[DOWN])));
}
