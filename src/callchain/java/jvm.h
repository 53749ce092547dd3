/* One process's JVM, and capture's cache of the places in its code. */
#pragma once

#include "code_cache.h"
#include <ttop/base/map.h>
#include <ttop/base/vector.h>
#include <ttop/callchain/location.h>

/* An address in generated code, or a bytecode of a method. Valid until jvm_collect(). */
struct java_site {
	const struct location *location; /* NULL if all its methods are hidden */
	struct java_code code;		 /* for an address */
	uint64_t method, address;	 /* @method is 0 for an address in generated code */
	bool is_native;			 /* the method has no bytecodes */
	uint64_t identity, checked_ns;
	uint64_t replaced_ns; /* when ttop found that it had taken another's place; else 0 */
};

enum jvm_state {
	JVM_STARTING, /* it has run no Java code yet */
	JVM_RUNNING,
	JVM_ENDED, /* before its layout was read */
	JVM_UNSUPPORTED,
};

struct jvm {
	enum jvm_state state;
	const struct string *path; /* of libjvm.so */
	uint64_t library;
	const struct location *unknown;
	uint64_t code_start, code_bytes;
	uint64_t interpreter_start, interpreter_bytes; /* 0 until it has been met */
	uint64_t now_ns, handled_ns, budget_ns;
	struct map sites;
	VECTOR(struct java_site *) retired;
	size_t site_bytes;
	struct hotspot hotspot;
};

/* It takes over @memory_fd, which may be -1. libjvm.so starts at @library or a little below. */
struct jvm *jvm_alloc(const struct string *path, int memory_fd, uint64_t library);
void jvm_free(struct jvm *jvm);
/* Before each stack. Its event is later than @handled_ns. */
void jvm_begin(struct jvm *jvm, uint64_t now_ns, uint64_t handled_ns);
/* Moves on from JVM_STARTING if it can. False if it is unsupported. */
bool jvm_connect(struct jvm *jvm, struct error *err);
/* Frees the sites that are out of date, and all if they are too many or have long been idle. */
void jvm_collect(struct jvm *jvm, uint64_t now_ns);

/* These return NULL if the code cannot be read, or may not be what ran at the time of the event. */
const struct java_site *jvm_site_of_code(struct jvm *jvm, uint64_t pc);
/* @bytecode is an address within @method's code, or 0 if it is unknown. */
const struct java_site *jvm_site_of_bytecode(struct jvm *jvm, uint64_t method, uint64_t bytecode);

static inline bool jvm_has_code(const struct jvm *jvm, uint64_t pc)
{
	return pc - jvm->code_start < jvm->code_bytes;
}

static inline bool jvm_interprets_at(const struct jvm *jvm, uint64_t pc)
{
	return pc - jvm->interpreter_start < jvm->interpreter_bytes;
}
