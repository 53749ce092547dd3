/* Opening a file by its name, in two steps. Both set @err when they fail. */
#pragma once

#include "src/debuginfo/sandbox/ask.h"

enum file_use {
	USE_ALL = 0,
	USE_NAMING = 1 << 0,
	USE_MAPPED = 1 << 1,
};

int open_named(const char *path, file_opener *open, struct error *err);
/* It takes over @fd. */
struct elf_file *begin_named(int fd, const char *path, file_opener *open, enum file_use use,
			     struct error *err);
