// Data that every process can make and compare without passing it around. Sizes are multiples of 8.
#include "loops.h"

static uint64_t scramble(uint64_t x) {
	x *= 0xd6e8feb86659fd93;
	return x ^ x >> 29;
}

int noise(int64_t size, void *data) {
	uint64_t *words = data;
	for (int64_t i = 0; i < size / 8; i++) words[i] = scramble(scramble(i + 1));
	return 0;
}

int digest(int64_t size, const void *data, uint64_t *sum) {
	const uint64_t *words = data;
	uint64_t total = 0;
	for (int64_t i = 0; i < size / 8; i++) total += scramble(words[i]) * (2 * i + 1);
	*sum = total;
	return 0;
}
