/* HotSpot's methods: their names and their lines. */
#pragma once

#include "layout.h"
#include <ttop/debuginfo/naming.h>

#define BYTECODE_UNKNOWN UINT32_MAX

struct java_method {
	uint64_t address, constant_part, pool, holder;
	uint64_t code;	     /* where its bytecodes are */
	uint32_t code_bytes; /* 0 for a native method */
};

/* These set the memory's @failed if what they read makes no sense. */

void method_read(struct hotspot *vm, uint64_t address, struct java_method *method);
/* Tells the method from one that a later class has at the same address. */
uint64_t method_identity(struct hotspot *vm, const struct java_method *method);
/*
 * Adds the method at its bytecode @index to @naming, unless Java's own stack traces leave it out,
 * as they do the glue of lambdas and method handles.
 */
void method_add_name(struct hotspot *vm, const struct java_method *method, uint32_t index,
		     struct naming *naming);

/* Reads a number of one to five bytes at *@address, as line tables and scopes have them. */
uint32_t compressed_next(struct hotspot *vm, uint64_t *address);
