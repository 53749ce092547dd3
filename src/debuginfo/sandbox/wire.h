/*
 * Questions to a parser, and its answers. One function, the exchange, describes an answer for both
 * sides: in the parser each wire_*() writes its argument, and in ttop it reads and checks it.
 * After a value that fails its check, and without a parser, all reads give zero or nothing.
 */
#pragma once

#include <ttop/base/buffer.h>
#include <ttop/base/map.h>
#include <ttop/debuginfo/scopes.h>

/* All of it is optional. */
struct question {
	uint64_t address, number;
	const char *text;
	const void *bytes;
	size_t size;
	const struct scope *scope;
	const struct c_type *type;
	bool is_fresh; /* asked anew each time. Then texts of the answer last until the next one. */
};

/* The types that a parser has told of. ttop knows each by its place here. */
struct type_table {
	VECTOR_FIELDS(struct c_type);
	struct map places;
};

struct wire {
	bool in_parser;
	struct elf_file *file; /* each side's own */
	/* In the parser. */
	struct buffer answer;
	struct type_table types;
	file_opener *open; /* asks ttop */
	int fd;		   /* came with the question; set it to -1 to keep it open */
	/* In ttop. */
	const char *at, *end;
	bool is_broken;
};

/* In the parser, @result starts zeroed, and whatever the exchange puts there it must free. */
typedef void exchange(struct wire *wire, const struct question *question, void *result);

uint64_t wire_pass(struct wire *wire, uint64_t number, uint64_t max);
#define wire_up_to(wire, field, max) ((field) = (__typeof__(field))wire_pass(wire, field, max))
#define wire_flag(wire, field) wire_up_to(wire, field, 1)
#define wire_u32(wire, field) wire_up_to(wire, field, UINT32_MAX)
#define wire_u64(wire, field) wire_up_to(wire, field, UINT64_MAX)
/* In ttop, breaks the wire unless the answer @is_sound. Returns whether it is unbroken. */
bool wire_check(struct wire *wire, bool is_sound);
/* For a text that is shown without escaping. It may be NULL. */
void wire_check_plain(struct wire *wire, const char *text);

/* In ttop it sets *@bytes to a place in the answer, which is not aligned. */
void wire_bytes(struct wire *wire, const void **bytes, size_t size);
/* May be NULL. In ttop it lasts as long as the file. It is cut at NAME_LENGTH_MAX. */
void wire_text(struct wire *wire, const char **text);
/* The same for one that is never NULL. */
void wire_name(struct wire *wire, const char **text);
/* May be NULL. The parser frees it, and ttop gets a copy to free. */
void wire_owned_text(struct wire *wire, char **text);

/* How many items of @item_size follow, each of at least one byte. ttop's memory bounds it too. */
size_t wire_count(struct wire *wire, size_t count, size_t item_size);

/* The parser frees the vector, and ttop adds to its own. @pass takes the wire and an item. */
#define wire_vector(wire, vector, pass)                                                         \
	do {                                                                                    \
		size_t count_ = wire_count(wire, (vector)->count, sizeof(*(vector)->items));    \
		for (size_t i_ = 0; i_ < count_ && !(wire)->is_broken; i_++) {                  \
			if ((wire)->in_parser) {                                                \
				pass(wire, &(vector)->items[i_]);                               \
				continue;                                                       \
			}                                                                       \
			vector_reserve(vector, (vector)->count + 1);                            \
			memset(&(vector)->items[(vector)->count], 0, sizeof(*(vector)->items)); \
			pass(wire, &(vector)->items[(vector)->count++]);                        \
		}                                                                               \
		if ((wire)->in_parser)                                                          \
			vector_free(vector);                                                    \
	} while (0)

/* The same for items without pointers or bools, all at once. ttop's vector must be empty. */
#define wire_plain_vector(wire, vector)                                                         \
	((vector)->items =                                                                      \
		 wire_array(wire, (vector)->items, &(vector)->count, sizeof(*(vector)->items)), \
	 (vector)->capacity = (vector)->count)
void *wire_array(struct wire *wire, void *items, size_t *count, size_t item_size);
