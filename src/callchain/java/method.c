#include "method.h"
#include <ttop/base/hash.h>

/* Longer names are cut. */
#define SYMBOL_BYTES_MAX ((size_t)1024)
#define LINE_TABLE_BYTES_MAX (256 * KIB)
#define LINE_ESCAPE 0xff
/* From Java 21 the mark is among the ConstMethod's flags, and is not described. */
#define CONST_FLAG_HIDDEN (1 << 12)
/* Since this version, a compressed number has no zero byte: each byte is one more. */
#define NONZERO_BYTES_VERSION 20
#define FIRST_CONTINUING_BYTE 192

uint32_t compressed_next(struct hotspot *vm, uint64_t *address)
{
	uint32_t bias = vm->version >= NONZERO_BYTES_VERSION, number = 0;

	for (int shift = 0; shift <= 24; shift += 6) {
		uint32_t byte = (uint32_t)vm_number(&vm->memory, (*address)++, 1);

		vm->memory.failed |= byte < bias;
		number += (byte - bias) << shift;
		if (byte < FIRST_CONTINUING_BYTE)
			break;
	}
	return number;
}

/* The sign is in the lowest bit. The result is for adding, and wraps around. */
static uint32_t next_difference(struct hotspot *vm, uint64_t *address)
{
	uint32_t number = compressed_next(vm, address);

	return number >> 1 ^ -(number & 1);
}

/*
 * The table follows the bytecodes, in no order. Each entry has the differences of bytecode index
 * and line from the last, in 5 and 3 bits or after an escape. 0 if the line is unknown.
 */
static uint32_t line_at(struct hotspot *vm, const struct java_method *method, uint32_t wanted)
{
	uint64_t flags = vm_field(vm, method->constant_part, VM_CONST_FLAGS);
	uint64_t words = vm_field(vm, method->constant_part, VM_CONST_WORDS);
	uint64_t at = method->code + method->code_bytes;
	uint64_t end =
		MIN(method->constant_part + words * sizeof(uint64_t), at + LINE_TABLE_BYTES_MAX);
	uint32_t index = 0, line = 0, best_index = 0, best_line = 0;

	if (wanted == BYTECODE_UNKNOWN || !(flags & vm_value(vm, VM_CONST_HAS_LINES)))
		return 0;
	while (at < end) {
		uint32_t byte = (uint32_t)vm_number(&vm->memory, at++, 1);

		if (!byte)
			return best_line;
		index += byte == LINE_ESCAPE ? next_difference(vm, &at) : byte >> 3;
		line += byte == LINE_ESCAPE ? next_difference(vm, &at) : byte & 7;
		if (index == wanted)
			return line;
		if (index < wanted && index >= best_index) {
			best_index = index;
			best_line = line;
		}
	}
	return 0;
}

static bool is_surrogate(const uint8_t *bytes, uint8_t half)
{
	return bytes[0] == 0xed && (bytes[1] & 0xf0) == half && (bytes[2] & 0xc0) == 0x80;
}

/* Java stores a character beyond U+FFFF as two surrogates of three bytes. Returns the length. */
static size_t join_surrogates(uint8_t *text, size_t length)
{
	size_t kept = 0;

	for (size_t at = 0; at < length;) {
		const uint8_t *high = text + at, *low = high + 3;

		if (length - at < 6 || !is_surrogate(high, 0xa0) || !is_surrogate(low, 0xb0)) {
			text[kept++] = text[at++];
			continue;
		}

		uint32_t character = 0x10000 + ((high[1] & 0xf) << 16 | (high[2] & 0x3f) << 10 |
						(low[1] & 0xf) << 6 | (low[2] & 0x3f));

		text[kept++] = (uint8_t)(0xf0 | character >> 18);
		for (int shift = 12; shift >= 0; shift -= 6)
			text[kept++] = 0x80 | (character >> shift & 0x3f);
		at += 6;
	}
	return kept;
}

/* @out has room for SYMBOL_BYTES_MAX and a NUL. Returns the length. */
static size_t read_symbol(struct hotspot *vm, uint64_t symbol, char *out)
{
	size_t length = vm_field(vm, symbol, VM_SYMBOL_LENGTH);

	length = MIN(length, SYMBOL_BYTES_MAX);
	vm_read(&vm->memory, symbol + vm_value(vm, VM_SYMBOL_BODY), out, length);
	/* Java writes a NUL in two bytes, so this is no symbol. */
	vm->memory.failed |= !length || memchr(out, '\0', length);
	length = join_surrogates((uint8_t *)out, length);
	out[length] = '\0';
	return length;
}

static uint64_t pool_symbol(struct hotspot *vm, uint64_t pool, uint64_t index)
{
	vm->memory.failed |= index >= vm_field(vm, pool, VM_POOL_LENGTH);
	return vm_word(&vm->memory, pool + vm_value(vm, VM_POOL_BYTES) + index * sizeof(uint64_t));
}

/* It is in the class's pool. A method that the JVM has made up has a small pool of its own. */
static void read_source_file(struct hotspot *vm, uint64_t class, char *out)
{
	uint64_t pool = vm_field(vm, class, VM_CLASS_POOL);
	uint64_t index = vm_has(vm, VM_POOL_SOURCE_FILE) ?
				 vm_field(vm, pool, VM_POOL_SOURCE_FILE) :
				 vm_field(vm, class, VM_CLASS_SOURCE_FILE);

	*out = '\0';
	if (index)
		read_symbol(vm, pool_symbol(vm, pool, index), out);
}

void method_read(struct hotspot *vm, uint64_t address, struct java_method *method)
{
	method->address = address;
	method->constant_part = vm_field(vm, address, VM_METHOD_CONST);
	method->pool = vm_field(vm, method->constant_part, VM_CONST_POOL);
	method->holder = vm_field(vm, method->pool, VM_POOL_HOLDER);
	method->code = method->constant_part + vm_value(vm, VM_CONST_BYTES);
	method->code_bytes = (uint32_t)vm_field(vm, method->constant_part, VM_CONST_CODE_BYTES);
}

uint64_t method_identity(struct hotspot *vm, const struct java_method *method)
{
	char name[SYMBOL_BYTES_MAX + 1];
	size_t length = read_symbol(vm, vm_field(vm, method->holder, VM_CLASS_NAME), name);
	uint64_t hash = hash_add(hash_bytes(name, length), method->constant_part);

	hash = hash_add(hash_add(hash, method->pool), method->code_bytes);
	return hash_add(hash, vm_field(vm, method->constant_part, VM_CONST_NAME));
}

static bool is_hidden(struct hotspot *vm, const struct java_method *method)
{
	if (vm_has(vm, VM_METHOD_FLAGS))
		return vm_field(vm, method->address, VM_METHOD_FLAGS) &
		       vm_value(vm, VM_METHOD_HIDDEN);
	return vm_field(vm, method->constant_part, VM_CONST_FLAGS) & CONST_FLAG_HIDDEN;
}

void method_add_name(struct hotspot *vm, const struct java_method *method, uint32_t index,
		     struct naming *naming)
{
	char name[2 * (SYMBOL_BYTES_MAX + 1)], file[SYMBOL_BYTES_MAX + 1];
	uint64_t name_index = vm_field(vm, method->constant_part, VM_CONST_NAME);
	size_t length = read_symbol(vm, vm_field(vm, method->holder, VM_CLASS_NAME), name);

	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
	name[length++] = '.';
	read_symbol(vm, pool_symbol(vm, method->pool, name_index), name + length);
	read_source_file(vm, method->holder, file);
	vm->memory.failed |= index != BYTECODE_UNKNOWN && index >= method->code_bytes;
	if (!is_hidden(vm, method) && !vm->memory.failed)
		naming_add(naming, name, file, line_at(vm, method, index));
}
