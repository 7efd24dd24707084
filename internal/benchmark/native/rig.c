// The C side of each task in a peer's process, so that no peer has to set it up. The peer lends
// its streams and borrows the memory, and so both sides use the same.
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "loops.h"

enum { MAX_TILE = 8 << 20 };

// The peers declare this too.
struct {
	handle streams[THREADS];
	char *source, *result, *pinned_in, *pinned_out;
	uint64_t in, out, digest;
} rig;

static enum {
	LAUNCH, RECORD, QUERY, PENDING, ROUND_TRIP, GRAPH, HUNDREDS, REPLAY, POOL, CROWD, UPLOAD, DOWNLOAD, PIPELINE, GEMM, JOB, TASKS
} task;
static const char *const names[TASKS] = {
	"launch", "record", "query", "pending", "round_trip", "graph", "hundreds", "replay", "pool", "threads", "upload", "download", "pipeline", "gemm", "job",
};

static handle context, touch, event, graph, pool;
static int64_t size;
static _Atomic uint32_t *gate;
static struct crowd crowd;
static struct pipeline pipeline;
static struct job job;

// A goroutine may call from any thread.
#define ENTER int status; TRY(cuCtxSetCurrent(context))

// rig_open makes room for data of that size. The kernels are in the working folder.
int rig_open(int64_t largest) {
	handle module;
	uint64_t keep = UINT64_MAX;
	int status;
	if (!(rig.source = aligned_alloc(4096, largest)) || !(rig.result = aligned_alloc(4096, largest))) return OUT_OF_MEMORY;
	noise(largest, rig.source);
	memset(rig.result, 1, largest);
	TRY(cuInit(0));
	TRY(cuDevicePrimaryCtxRetain(&context, 0));
	TRY(cuCtxSetCurrent(context));
	TRY(cuMemAlloc_v2(&rig.in, largest));
	TRY(cuMemAlloc_v2(&rig.out, largest));
	TRY(cuMemHostAlloc((void **)&rig.pinned_in, TILES * MAX_TILE, 0));
	TRY(cuMemHostAlloc((void **)&rig.pinned_out, TILES * MAX_TILE, 0));
	TRY(cuMemHostAlloc((void **)&gate, sizeof *gate, MAPPED));
	TRY(cuDeviceGetDefaultMemPool(&pool, 0));
	TRY(cuMemPoolSetAttribute(pool, RELEASE_THRESHOLD, &keep));
	TRY(cuModuleLoad(&module, "kernels.ptx"));
	TRY(cuModuleGetFunction(&touch, module, "touch"));
	TRY(cuModuleGetFunction(&pipeline.kernel, module, "stage"));
	TRY(cuModuleLoad(&module, "sharpen.ptx"));
	TRY(cuModuleGetFunction(&job.kernel, module, "sharpen"));
	for (int i = 0; i < STAGES * SLOTS; i++) TRY(cuEventCreate(&pipeline.events[i / SLOTS][i % SLOTS], UNTIMED));
	return cuEventCreate(&event, UNTIMED);
}

// clear wipes whatever a task writes, so that one side cannot pass on the other's result.
static int clear(void) {
	int status;
	if (task != UPLOAD) memset(rig.result, 0, size);
	if (task != DOWNLOAD) TRY(cuMemsetD8_v2(rig.out, 0, size));
	if (task == JOB) TRY(cuMemsetD8_v2(rig.in, 0, size));
	return cuCtxSynchronize();
}

static int capture(handle stream) {
	handle captured;
	int status;
	TRY(cuStreamBeginCapture_v2(stream, RELAXED_CAPTURE));
	TRY(launches(size, stream, touch, rig.out));
	TRY(cuStreamEndCapture(stream, &captured));
	return cuGraphInstantiateWithFlags(&graph, captured, 0);
}

// rig_prepare chooses the task. The benchmark's type task says what the numbers are.
int rig_prepare(const char *name, int64_t task_size, int64_t detail) {
	ENTER;
	for (task = 0; task < TASKS && strcmp(name, names[task]);) task++;
	size = task_size;
	switch (task) {
	case GRAPH:
	case REPLAY:
		return capture(rig.streams[0]);
	case CROWD:
		crowd.kernel = touch;
		for (int i = 0; i < THREADS; i++) crowd.streams[i] = rig.streams[i], crowd.buffers[i] = rig.out + 256 * i;
		return 0;
	case PIPELINE:
		memcpy(pipeline.streams, rig.streams, sizeof pipeline.streams);
		pipeline.host_in = rig.pinned_in, pipeline.host_out = rig.pinned_out;
		pipeline.in = rig.in, pipeline.out = rig.out, pipeline.size = size, pipeline.time = detail;
		return size > MAX_TILE ? OUT_OF_MEMORY : 0;
	case DOWNLOAD:
		TRY(cuMemcpyHtoD_v2(rig.in, rig.source, size));
		return clear();
	case JOB:
		job = (struct job){job.kernel, rig.source, rig.result, rig.in, rig.out, .pitch = detail, .height = size / detail};
		return clear();
	case UPLOAD:
		return clear();
	default:
		return task == TASKS;
	}
}

// rig_wake takes the device over from the process that last had it.
int rig_wake(void) {
	ENTER;
	return awaited_hundreds(1, rig.streams[0], touch, rig.out);
}

// rig_arm precedes each batch of either side.
int rig_arm(void) {
	ENTER;
	if (task == PENDING) {
		*gate = 0;
		TRY(cuStreamWaitValue32_v2(rig.streams[0], (uintptr_t)gate, 1, EQUAL));
	}
	if (task == PENDING || task == QUERY) TRY(cuEventRecord(event, rig.streams[0]));
	return task == QUERY ? cuEventSynchronize(event) : 0;
}

int rig_run(int64_t n) {
	ENTER;
	handle stream = rig.streams[0];
	switch (task) {
	case LAUNCH: return launches(n, stream, touch, rig.out);
	case RECORD: return records(n, stream, event);
	case QUERY: return queries(n, event);
	case PENDING: return pending_queries(n, event);
	case ROUND_TRIP: return round_trips(n, stream, touch, rig.out, event);
	case GRAPH: return graph_launches(n, stream, graph);
	case HUNDREDS: return awaited_hundreds(n, stream, touch, rig.out);
	case REPLAY: return awaited_graphs(n, stream, graph);
	case POOL: return pooled_pairs(n, stream, pool, size);
	case CROWD: return threaded_launches(n, &crowd);
	case UPLOAD: return uploads(n, rig.out, rig.source, size);
	case DOWNLOAD: return downloads(n, rig.in, rig.result, size);
	case PIPELINE: return pipelines(n, &pipeline);
	case JOB: return plain_jobs(n, &job);
	default: return 1; // a GEMM's loop is in a library of its own, with cuBLAS
	}
}

// rig_settle follows each batch, and leaves nothing in flight.
int rig_settle(void) {
	*gate = 1;
	ENTER;
	return cuCtxSynchronize();
}

// rig_take sets rig.digest to that of the task's result, which it wipes.
int rig_take(void) {
	ENTER;
	if (task == UPLOAD) TRY(cuMemcpyDtoH_v2(rig.result, rig.out, size));
	digest(size, rig.result, &rig.digest);
	return clear();
}
