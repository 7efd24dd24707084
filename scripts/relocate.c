// Lets Debian's rusticl run from a folder into which its packages were only unpacked.
//
// Rusticl reads libclc and clang's headers at paths that are compiled into it. Preloaded,
// this library puts ROOT, which scripts/toolchains defines, in front of those paths.
#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static const char *moved(const char *path, char buffer[PATH_MAX]) {
	static const char *const folders[] = {"/usr/lib/clc/", "/usr/lib/llvm-15/"};
	for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
		if (strncmp(path, folders[i], strlen(folders[i])) == 0) {
			snprintf(buffer, PATH_MAX, "%s%s", ROOT, path);
			return buffer;
		}
	}
	return path;
}

int open(const char *path, int flags, ...) {
	char buffer[PATH_MAX];
	mode_t mode = 0;
	if ((flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE) {
		va_list rest;
		va_start(rest, flags);
		mode = va_arg(rest, mode_t);
		va_end(rest);
	}
	return openat(AT_FDCWD, moved(path, buffer), flags, mode);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

int stat(const char *path, struct stat *status) {
	char buffer[PATH_MAX];
	return fstatat(AT_FDCWD, moved(path, buffer), status, 0);
}
