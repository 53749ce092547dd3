/* The addresses that a definition stands for. */
#pragma once

#include <ttop/sources/probe_definition.h>

#include "resolver.h"

#define SITES_MAX 128

/* One address to probe. */
struct site {
	struct scope scope;
	char *place;	    /* as tracefs names it; in a binary, without the path */
	const char *symbol; /* that begins here, or NULL */
	const char *module;
	uint64_t bias;	   /* a binary's address less its file offset */
	bool keeps_abi;	   /* the entry of a function that the compiler did not reshape */
	char *overload;	   /* "scale(double)", if several functions have the name */
	char *marker_args; /* a USDT marker's operands */
};

struct sites {
	VECTOR_FIELDS(struct site);
	struct probed_file *image; /* NULL for the kernel without vmlinux */
	bool user;
};
