// The C side of the benchmark: each function repeats what a C program would do,
// and returns the first failure.
#include "loops.h"

static int launch(handle stream, handle kernel, uint64_t buffer, int i) {
	float value = 2;
	void *args[] = {&buffer, &value, &i};
	return cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, stream, args, 0);
}

int launches(int64_t n, handle stream, handle kernel, uint64_t buffer) {
	REPEAT(TRY(launch(stream, kernel, buffer, i)));
}

int configured_launches(int64_t n, const void *config, handle kernel, void **args) { REPEAT(TRY(cuLaunchKernelEx(config, kernel, args, 0))); }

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

int zeroed_pairs(int64_t n, handle stream, handle pool, uint64_t size) {
	uint64_t address;
	REPEAT(TRY(cuMemAllocFromPoolAsync(&address, size, pool, stream)); TRY(cuMemsetD8Async(address, 0, size, stream)); TRY(cuMemFreeAsync(address, stream)));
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

struct crowding {
	int64_t n;
	struct crowd *crowd;
};

static int launch_share(int member, void *data) {
	struct crowding *c = data;
	return launches(c->n / THREADS, c->crowd->streams[member], c->crowd->kernel, c->crowd->buffers[member]);
}

int threaded_launches(int64_t n, struct crowd *crowd) { return on_threads(THREADS, launch_share, &(struct crowding){n, crowd}); }
