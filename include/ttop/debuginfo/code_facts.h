/* What a parser tells of a file's code. */
#pragma once

#include <ttop/base/vector.h>

struct function_exit {
	uint64_t address;
	bool is_jump; /* a tail call to code that was not followed */
};

/* The instructions by which a function is left, with the stack as it was at the entry. */
struct function_exits {
	VECTOR_FIELDS(struct function_exit);
	bool shared; /* some belong to functions that it tail-calls, and that others call too */
	bool jumps;
};

enum goroutine_access {
	GOROUTINE_NONE, /* it is no Go code */
	GOROUTINE_IN_REGISTER,
	GOROUTINE_HIDDEN,
};

/* What the dynamic linker reads. */
struct linkage {
	struct name_list imports, libraries;
	char *soname, *search_path; /* may be NULL */
};

/* A USDT marker. Its texts belong to the file. */
struct marker {
	uint64_t address, semaphore;
	const char *provider, *name, *operands;
};

struct markers {
	VECTOR_FIELDS(struct marker);
};
