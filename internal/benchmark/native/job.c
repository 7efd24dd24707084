// The whole job in C: as one would first write it, and tuned by hand.
#include <stdatomic.h>
#include <string.h>

#include "loops.h"

enum { RADIUS = 2, BLOCK = 256, DEPTH = 2 };

// sharpen filters rows into out. In has them after halo more, and has height rows in all.
static int sharpen(struct job *job, handle stream, uint64_t out, int64_t rows, uint64_t in, int64_t height, int64_t halo) {
	int64_t report = 0, out_size = rows * job->pitch, in_size = height * job->pitch, width = job->pitch / 4;
	void *args[] = {&report, &out, &out_size, &in, &in_size, &width, &halo};
	return cuLaunchKernel(job->kernel, (rows * width + BLOCK - 1) / BLOCK, 1, 1, BLOCK, 1, 1, 0, stream, args, 0);
}

int plain_jobs(int64_t n, struct job *job) {
	uint64_t size = job->height * job->pitch;
	REPEAT(
		TRY(cuMemcpyHtoD_v2(job->in, job->source, size));
		TRY(sharpen(job, 0, job->out, job->height, job->in, job->height, 0));
		TRY(cuMemcpyDtoH_v2(job->result, job->out, size)));
}

// Each thread has a stream and DEPTH slots, so that it copies one tile on the host while
// the device has another. The threads' streams overlap uploads, kernels and downloads.
static struct worker {
	handle stream;
	struct slot {
		handle done;
		char *host_in, *host_out;
		uint64_t in, out;
		int64_t top, rows; // of the tile in it
	} slots[DEPTH];
} workers[THREADS];

static _Atomic int64_t next_row;

// prepare_tuned_jobs makes room for tiles of up to that many rows.
int prepare_tuned_jobs(int64_t rows, struct job *job) {
	uint64_t size = (rows + 2 * RADIUS) * job->pitch, all = THREADS * DEPTH * 2 * size, device;
	void *pinned;
	int status;
	TRY(cuMemHostAlloc(&pinned, all, 0));
	TRY(cuMemAlloc_v2(&device, all));
	char *host = pinned;
	for (struct worker *w = workers; w < workers + THREADS; w++) {
		TRY(cuStreamCreate(&w->stream, NON_BLOCKING));
		for (struct slot *s = w->slots; s < w->slots + DEPTH; s++, host += 2 * size, device += 2 * size) {
			*s = (struct slot){.host_in = host, .host_out = host + size, .in = device, .out = device + size};
			TRY(cuEventCreate(&s->done, UNTIMED));
		}
	}
	return 0;
}

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

static int send(struct job *job, handle stream, struct slot *s, int64_t top) {
	int64_t rows = least(job->rows, job->height - top), halo = least(RADIUS, top);
	int64_t height = least(top + rows + RADIUS, job->height) - (top - halo);
	int status;
	s->top = top, s->rows = rows;
	memcpy(s->host_in, job->source + (top - halo) * job->pitch, height * job->pitch);
	TRY(cuMemcpyHtoDAsync_v2(s->in, s->host_in, height * job->pitch, stream));
	TRY(sharpen(job, stream, s->out, rows, s->in, height, halo));
	TRY(cuMemcpyDtoHAsync_v2(s->host_out, s->out, rows * job->pitch, stream));
	return cuEventRecord(s->done, stream);
}

static int receive(struct job *job, struct slot *s) {
	int status;
	if (!s->rows) return 0;
	TRY(cuEventSynchronize(s->done));
	memcpy(job->result + s->top * job->pitch, s->host_out, s->rows * job->pitch);
	s->rows = 0;
	return 0;
}

static int take_tiles(int member, void *data) {
	struct job *job = data;
	struct worker *w = &workers[member];
	int status, turn = 0;
	for (int64_t top; (top = atomic_fetch_add(&next_row, job->rows)) < job->height;) {
		TRY(send(job, w->stream, &w->slots[turn % DEPTH], top));
		TRY(receive(job, &w->slots[++turn % DEPTH]));
	}
	for (int i = 1; i < DEPTH; i++) TRY(receive(job, &w->slots[(turn + i) % DEPTH]));
	return 0;
}

int tuned_jobs(int64_t n, struct job *job) { REPEAT(next_row = 0; TRY(on_threads(job->threads, take_tiles, job))); }
