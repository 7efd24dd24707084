// recurse uses a KiB of stack for each level, and returns the number of levels.
long recurse(long levels) {
	volatile char frame[1024];
	frame[0] = 1;
	if (levels == 0)
		return 0;
	long below = recurse(levels - 1);
	return below + frame[0];
}
