/* What is known of the code that processes map, and the threads that read and name it. */
#pragma once

#include <ttop/base/macros.h>

struct symbols_options {
	bool debuginfod;
	const char *vmlinux; /* NULL to search the usual places */
	/* These may be called on any thread. */
	void (*on_named)(void *context);  /* locations have got their names */
	void (*on_loaded)(void *context); /* unwind_try() may succeed now */
	void (*on_notice)(void *context, const char *text);
	/* A JVM is seen. Its frames can be read only while it lives. */
	void (*on_jvm)(void *context);
	void *context;
};

struct location;
struct symbols;

struct symbols *symbols_alloc(const struct symbols_options *options);
/* Locations that are still referenced stay valid. Free all address spaces first. */
void symbols_free(struct symbols *symbols);

/* For address spaces. */
struct mapped_files *symbols_files(struct symbols *symbols);
/* Call it before tracing starts, if user code is to be named. Else no target's file is touched. */
void symbols_want_user_code(struct symbols *symbols);
/*
 * After each round of capture: frees what is no longer wanted, and wakes the namer. No event before
 * @handled_ns has a stack that is yet to be unwound.
 */
void symbols_collect(struct symbols *symbols, uint64_t handled_ns);

/*
 * For any thread, and a location that lacks DWARF: looks for its debug file again, then asks
 * debuginfod. All of that file's locations are renamed from it. Notices tell how it goes.
 */
void symbols_fetch_debug_file(struct symbols *symbols, const struct location *location);
/* How often that has happened. What was derived from names before is then out of date. */
unsigned int symbols_renamings(struct symbols *symbols);
