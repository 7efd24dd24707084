// Threads that are made once and then parked, as Go's are, so that no batch pays for their creation.
#include <pthread.h>

#include "loops.h"

static struct {
	pthread_barrier_t start, end;
	handle context;
	int made, members, (*work)(int, void *), statuses[THREADS];
	void *data;
} crew;

static void *serve(void *index) {
	int member = (intptr_t)index, status = cuCtxSetCurrent(crew.context);
	for (;;) {
		pthread_barrier_wait(&crew.start);
		crew.statuses[member] = status || member >= crew.members ? status : crew.work(member, crew.data);
		pthread_barrier_wait(&crew.end);
	}
	return 0;
}

int on_threads(int members, int (*work)(int, void *), void *data) {
	int status;
	if (!crew.made) {
		TRY(cuCtxGetCurrent(&crew.context));
		pthread_barrier_init(&crew.start, 0, THREADS + 1);
		pthread_barrier_init(&crew.end, 0, THREADS + 1);
	}
	for (pthread_t thread; crew.made < THREADS; crew.made++)
		if (pthread_create(&thread, 0, serve, (void *)(intptr_t)crew.made)) return OUT_OF_MEMORY;
	crew.members = members, crew.work = work, crew.data = data;
	pthread_barrier_wait(&crew.start);
	pthread_barrier_wait(&crew.end);
	for (int member = 0; member < THREADS; member++) TRY(crew.statuses[member]);
	return 0;
}
