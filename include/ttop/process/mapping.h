/* A range of a process's addresses, and what is mapped there. */
#pragma once

#include <ttop/base/shared.h>
#include <ttop/process/target_file.h>

enum mapped_file_kind {
	MAPPED_REGULAR,
	MAPPED_VDSO,
	MAPPED_JIT, /* one process's generated code, which its perf map describes */
};

/* See mapped_file.h. */
struct mapped_file {
	struct shared shared; /* its hash stands for path, inode, size and times */
	enum mapped_file_kind kind;
	const struct string *path;
	uint64_t inode; /* as stat() tells it; 0 if the file was not found */
};

/* A process and its ancestors, which probably share its root. 0 ends the list. */
struct ancestry {
	pid_t pids[4];
};

enum file_change {
	FILE_UNCHANGED,
	FILE_PROBABLY_UNCHANGED, /* only its ctime differs, and a live process maps it */
	FILE_CHANGED,
};

struct mapping {
	uint64_t start, end, file_offset;
	const struct string *path; /* never NULL; "//anon" for anonymous memory */
	uint32_t protection;
	struct mapped_file *file; /* only for code, and only if names are wanted */
};
