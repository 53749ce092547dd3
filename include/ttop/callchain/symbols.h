/* The files that processes map, and the worker thread that gives their addresses names. */
#pragma once

#include <ttop/base/error.h>

struct symbols_options {
	bool debuginfod;
	const char *vmlinux; /* NULL to search the usual places */
	/* Both may be called on any thread. */
	void (*on_named)(void *context); /* locations have got their names */
	void (*on_notice)(void *context, const char *text);
	void *context;
};

struct symbols;

struct symbols *symbols_alloc(const struct symbols_options *options);
/* Locations that are still referenced stay valid. */
void symbols_free(struct symbols *symbols);
