/* A place in code, shared by all processes that map its file. Its names come late. */
#pragma once

#include <ttop/arch/registers.h>
#include <ttop/base/shared.h>
#include <ttop/debuginfo/naming.h>

/* The machine code around a location, from its file. */
struct location_code {
	enum abi abi;
	uint16_t size;
	uint16_t before;      /* the location's own index in @bytes */
	bool begins_function; /* else the first bytes may be the tail of an instruction */
	uint8_t bytes[];
};

/* Recordings store these numbers: add only at the end. */
enum language {
	LANGUAGE_NONE, /* machine code */
	LANGUAGE_PYTHON,
	LANGUAGE_JAVA,
	LANGUAGE_COUNT,
};

struct location {
	struct shared shared; /* its hash stands for object and offset */
	const char
		*object; /* a path, "[kernel]", "[MODULE]", "[vdso]", "[jit]"; NULL if unmapped */
	uint64_t offset; /* in the object's file; the address if there is no file */
	uint64_t inode;	 /* of the file that was mapped; 0 if unknown, as in a recording */
	bool kernel;
	uint8_t language; /* enum language; with one, @object is its runtime and @offset is 0 */
	bool runs_python; /* it lies in CPython's evaluation loop; only capture knows */
	atomic_bool named;
	/* Set before @named, and constant from then on. */
	uint32_t name_count;		   /* at least 1 */
	const struct location_name *names; /* innermost first; all but the last are inlined */
	uint64_t symbol_offset;		   /* from the start of the last name's function */
	const struct location_code *code;  /* NULL for return addresses and without a file */
	bool lacks_dwarf;		   /* its file has none, and no debug file */
	/* The same place with the names of a debug file that came later; see location_latest(). */
	_Atomic(const struct location *) renamed;
};

struct frame {
	uint64_t address;
	const struct location *location; /* never NULL */
};

static inline bool location_is_named(const struct location *location)
{
	return atomic_load_explicit(&location->named, memory_order_acquire);
}

static inline const struct location *location_latest(const struct location *location)
{
	const struct location *renamed =
		atomic_load_explicit(&location->renamed, memory_order_acquire);

	return renamed ? renamed : location;
}

static inline bool location_lacks_dwarf(const struct location *location)
{
	return location_is_named(location) && location_latest(location)->lacks_dwarf;
}

/* How far into its function it lies; 0 while or if that is unknown. */
static inline uint64_t location_symbol_offset(const struct location *location)
{
	return location_is_named(location) ? location_latest(location)->symbol_offset : 0;
}

/* Where its function begins in the file, or else its own offset. */
static inline uint64_t location_function_offset(const struct location *location)
{
	return location->offset - location_symbol_offset(location);
}

/* A named copy of all of @model from its object on, with one reference. */
const struct location *location_alloc_named(const struct location *model);
/*
 * A line of a program that the file @runtime runs, with one reference. @names are copied; they are
 * innermost first, as in a location. Without any, the frame is shown as unknown.
 */
const struct location *location_alloc_in_language(enum language language, const char *runtime,
						  const struct location_name *names, size_t count);

/* "python" or "java"; NULL for machine code. */
const char *language_name(enum language language);
