/*
 * A made-up JVM in a memfd, for what a real one cannot be made to do on demand. Every structure has
 * the same layout, with a word for each item of layout.def.
 */
#pragma once

#include "src/callchain/java/walk.h"
#include <elf.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ttop/base/units.h>
#include <unistd.h>

#define FAKE_BYTES (64 * KIB)
#define FAKE_LIBRARY (4 * KIB)
#define FAKE_CODE (48 * KIB)
#define FAKE_STRUCT_BYTES ((uint64_t)VM_ITEM_COUNT * 8)
#define FAKE_SEGMENT_SHIFT 9
#define FAKE_BLOCK_BYTES (2 * KIB)
#define FAKE_BYTECODES 64
#define FAKE_FRAME_WORDS 6
#define FAKE_PROLOGUE_BYTES 16
#define FAKE_CALL 40	      /* the offset in compiled code that has a scope */
#define FAKE_DEOPT_HANDLER 80 /* and that of its deoptimization handler */
#define FAKE_STUBS 70
#define FAKE_ORIGINAL_PC_WORD 2
#define FAKE_STACK_BASE UINT64_C(0x7f0000000000)
#define FAKE_NATIVE_CALLER UINT64_C(0x550000001234)

struct fake_jvm {
	uint8_t *bytes;
	uint64_t used, code_used, segment_map, now_ns;
	uint32_t version;
	int fd;
	uint64_t interpreter, call_stub_return, stub; /* addresses in their code */
	uint64_t stack[128];
	size_t stack_words;
	struct jvm *jvm;
};

static inline void fake_put(struct fake_jvm *fake, uint64_t address, uint64_t word)
{
	memcpy(fake->bytes + address, &word, sizeof(word));
}

static inline void fake_set(struct fake_jvm *fake, uint64_t base, enum vm_item item, uint64_t word)
{
	fake_put(fake, base + 8 * (uint64_t)item, word);
}

static inline uint64_t fake_get(const struct fake_jvm *fake, uint64_t base, enum vm_item item)
{
	uint64_t word;

	memcpy(&word, fake->bytes + base + 8 * (uint64_t)item, sizeof(word));
	return word;
}

/* @data may be NULL for zeros. */
static inline uint64_t fake_add(struct fake_jvm *fake, const void *data, size_t size)
{
	uint64_t address = fake->used;

	fake->used += ROUND_UP(size, 8);
	if (fake->used > FAKE_CODE)
		abort();
	if (data)
		memcpy(fake->bytes + address, data, size);
	return address;
}

static inline uint64_t fake_text(struct fake_jvm *fake, const char *text)
{
	return fake_add(fake, text, strlen(text) + 1);
}

static inline bool fake_lacks(const struct fake_jvm *fake, enum vm_item item)
{
	return (item == VM_NMETHOD_IMMUTABLE_DATA && fake->version < 23) ||
	       (item == VM_NMETHOD_METADATA && fake->version >= 25) ||
	       (item == VM_METHOD_FLAGS && fake->version >= 21) ||
	       (item == VM_POOL_SOURCE_FILE && fake->version < 15);
}

/* Fills in the three tables, whose entries all have six words. */
static inline void fake_describe(struct fake_jvm *fake, enum vm_item left_out, uint64_t tables[3])
{
	enum {
		FIELDS,
		TYPES,
		CONSTANTS
	};
	static const struct {
		int table;
		const char *names[3];
	} items[] = {
#define ITEM(id, table, need, ...) { table, { __VA_ARGS__ } },
#include "src/callchain/java/layout.def"
#undef ITEM
	};
	uint64_t entries[3][VM_ITEM_COUNT][6] = { 0 }, pointer = fake_text(fake, "void*");
	size_t counts[3] = { 0 };

	for (enum vm_item item = 0; item < VM_ITEM_COUNT; item++) {
		if (item == left_out || fake_lacks(fake, item))
			continue;

		int table = items[item].table;
		uint64_t *entry = entries[table][counts[table]++];
		char *field;

		entry[0] = fake_text(fake, items[item].names[0]);
		entry[4] = table == TYPES ? FAKE_STRUCT_BYTES : table == CONSTANTS ? 1 : 8 * item;
		/* It is a structure within a structure, like the field before it. */
		entry[4] += item == VM_HEAP_SEGMENT_MAP ? 16 : 0;
		if (table == FIELDS) {
			field = strrchr((char *)fake->bytes + entry[0], ':');
			field[-1] = '\0';
			entry[1] = (uint64_t)(field + 1 - (char *)fake->bytes);
			entry[2] = pointer;
		}
	}
	for (int table = 0; table < 3; table++)
		tables[table] =
			fake_add(fake, entries[table], (counts[table] + 1) * sizeof(**entries));
}

static inline void fake_library(struct fake_jvm *fake, enum vm_item left_out)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
		Elf64_Dyn dynamic[4];
		Elf64_Sym symbols[16];
	} elf = { .header = { { 0x7f, 'E', 'L', 'F', ELFCLASS64 },
			      .e_phoff = sizeof(Elf64_Ehdr),
			      .e_phnum = 1 },
		  .segment = { PT_DYNAMIC, .p_vaddr = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr) } };
	uint64_t tables[3];

	fake->used = FAKE_LIBRARY + sizeof(elf);
	fake_describe(fake, left_out, tables);

	const struct {
		const char *name;
		uint64_t value;
	} variables[ARRAY_SIZE(elf.symbols)] = {
		{ "Structs", tables[0] },
		{ "StructEntryArrayStride", 48 },
		{ "StructEntryTypeNameOffset", 0 },
		{ "StructEntryFieldNameOffset", 8 },
		{ "StructEntryTypeStringOffset", 16 },
		{ "StructEntryIsStaticOffset", 24 },
		{ "StructEntryOffsetOffset", 32 },
		{ "StructEntryAddressOffset", 40 },
		{ "Types", tables[1] },
		{ "TypeEntryArrayStride", 48 },
		{ "TypeEntryTypeNameOffset", 0 },
		{ "TypeEntrySizeOffset", 32 },
		{ "IntConstants", tables[2] },
		{ "IntConstantEntryArrayStride", 48 },
		{ "IntConstantEntryNameOffset", 0 },
		{ "IntConstantEntryValueOffset", 32 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		char name[64];

		snprintf(name, sizeof(name), "gHotSpotVM%s", variables[i].name);
		elf.symbols[i] = (Elf64_Sym){ (Elf64_Word)(fake_text(fake, name) - FAKE_LIBRARY),
					      STT_OBJECT, .st_shndx = 1 };
		elf.symbols[i].st_value = fake_add(fake, &variables[i].value, 8) - FAKE_LIBRARY;
	}
	elf.dynamic[0] = (Elf64_Dyn){ DT_SYMTAB, { elf.segment.p_vaddr + sizeof(elf.dynamic) } };
	elf.dynamic[1] = (Elf64_Dyn){ DT_STRTAB, { FAKE_LIBRARY } };
	elf.dynamic[2] = (Elf64_Dyn){ DT_STRSZ, { FAKE_BYTES } };
	memcpy(fake->bytes + FAKE_LIBRARY, &elf, sizeof(elf));
}

/* Returns the blob, whose code follows its header. */
static inline uint64_t fake_blob(struct fake_jvm *fake, const char *name, uint64_t frame_words)
{
	uint64_t block = FAKE_CODE + fake->code_used, blob = block + FAKE_STRUCT_BYTES;

	for (size_t i = 0; i < FAKE_BLOCK_BYTES >> FAKE_SEGMENT_SHIFT; i++)
		fake->bytes[fake->segment_map + (fake->code_used >> FAKE_SEGMENT_SHIFT) + i] =
			i > 0;
	fake->code_used += FAKE_BLOCK_BYTES;
	fake_set(fake, block, VM_BLOCK_USED, true);
	fake_set(fake, blob, VM_BLOB_NAME, fake_text(fake, name));
	fake_set(fake, blob, VM_BLOB_SIZE, FAKE_BLOCK_BYTES - FAKE_STRUCT_BYTES);
	fake_set(fake, blob, VM_BLOB_FRAME_WORDS, frame_words);
	fake_set(fake, blob, VM_BLOB_CODE, blob + FAKE_STRUCT_BYTES);
	return blob;
}

static inline uint64_t fake_pc(uint64_t blob, uint64_t offset)
{
	return blob + FAKE_STRUCT_BYTES + offset;
}

static inline void fake_code_cache(struct fake_jvm *fake)
{
	uint64_t heap = fake_add(fake, NULL, FAKE_STRUCT_BYTES);
	uint64_t array = fake_add(fake, NULL, FAKE_STRUCT_BYTES);
	uint64_t space = heap + 8 * (uint64_t)VM_HEAP_MEMORY;

	fake->segment_map = fake_add(fake, NULL, (FAKE_BYTES - FAKE_CODE) >> FAKE_SEGMENT_SHIFT);
	fake_set(fake, 0, VM_CODE_LOW, FAKE_CODE);
	fake_set(fake, 0, VM_CODE_HIGH, FAKE_BYTES);
	fake_set(fake, 0, VM_CODE_HEAPS, array);
	fake_set(fake, array, VM_ARRAY_LENGTH, 1);
	fake_set(fake, array, VM_ARRAY_DATA, fake_add(fake, &heap, sizeof(heap)));
	fake_set(fake, heap, VM_HEAP_SEGMENT_SHIFT, FAKE_SEGMENT_SHIFT);
	fake_set(fake, space, VM_SPACE_LOW, FAKE_CODE);
	fake_set(fake, space, VM_SPACE_HIGH, FAKE_BYTES);
	fake_set(fake, heap + 8 * (uint64_t)VM_HEAP_SEGMENT_MAP + 16, VM_SPACE_LOW,
		 fake->segment_map);
	fake->interpreter = fake_pc(fake_blob(fake, "Interpreter", 0), 8);
	fake->call_stub_return = fake_pc(fake_blob(fake, "StubRoutines", 0), 8);
	fake->stub = fake->call_stub_return + 100;
	fake_set(fake, 0, VM_CALL_STUB_RETURN, fake->call_stub_return);
}

/* @left_out is an item that it does not describe, or VM_ITEM_COUNT. */
static inline void fake_init(struct fake_jvm *fake, uint32_t version, enum vm_item left_out)
{
	const struct string *path = string_alloc("libjvm.so", strlen("libjvm.so"));

	*fake = (struct fake_jvm){ .version = version, .fd = memfd_create("jvm", MFD_CLOEXEC) };
	if (ftruncate(fake->fd, FAKE_BYTES))
		abort();
	fake->bytes = mmap(NULL, FAKE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fake->fd, 0);
	fake_library(fake, left_out);
	fake_code_cache(fake);
	fake_set(fake, 0, VM_MAJOR_VERSION, version);
	fake->jvm = jvm_alloc(path, fake->fd, FAKE_LIBRARY);
	shared_put(path);
}

static inline void fake_free(struct fake_jvm *fake)
{
	munmap(fake->bytes, FAKE_BYTES);
	jvm_free(fake->jvm);
}

static inline uint64_t fake_symbol(struct fake_jvm *fake, const char *text)
{
	uint64_t symbol = fake->used - 8 * (uint64_t)VM_SYMBOL_LENGTH;

	fake_add(fake, NULL, 8 * (size_t)(VM_SYMBOL_BODY - VM_SYMBOL_LENGTH));
	fake_set(fake, symbol, VM_SYMBOL_LENGTH, strlen(text));
	fake_text(fake, text);
	return symbol;
}

/* Its line is 100 up to bytecode 9, 102 up to 19, and then 97. */
static inline uint64_t fake_method(struct fake_jvm *fake, const char *class, const char *name)
{
	uint8_t bias = fake->version >= 20;
	const uint8_t lines[] = { 0xff, bias,	   200 + bias, bias, 10 << 3 | 2,
				  0xff, 20 + bias, 9 + bias,   0 };
	uint64_t method = fake_add(fake, NULL, FAKE_STRUCT_BYTES);
	uint64_t holder = fake_add(fake, NULL, FAKE_STRUCT_BYTES);
	uint64_t symbols[] = { 0, fake_symbol(fake, name), fake_symbol(fake, "Fake.java") };
	uint64_t pool = fake_add(fake, NULL, FAKE_STRUCT_BYTES);

	fake_add(fake, symbols, sizeof(symbols));

	uint64_t constant = fake_add(fake, NULL, FAKE_STRUCT_BYTES + FAKE_BYTECODES);

	fake_add(fake, lines, sizeof(lines));
	fake_set(fake, constant, VM_CONST_WORDS, (fake->used - constant) / 8);
	fake_set(fake, constant, VM_CONST_POOL, pool);
	fake_set(fake, constant, VM_CONST_FLAGS, 1);
	fake_set(fake, constant, VM_CONST_CODE_BYTES, FAKE_BYTECODES);
	fake_set(fake, constant, VM_CONST_NAME, 1);
	fake_set(fake, method, VM_METHOD_CONST, constant);
	fake_set(fake, pool, VM_POOL_HOLDER, holder);
	fake_set(fake, pool, VM_POOL_LENGTH, ARRAY_SIZE(symbols));
	fake_set(fake, pool, VM_POOL_SOURCE_FILE, 2);
	fake_set(fake, holder, VM_CLASS_POOL, pool);
	fake_set(fake, holder, VM_CLASS_SOURCE_FILE, 2);
	fake_set(fake, holder, VM_CLASS_NAME, fake_symbol(fake, class));
	return method;
}

/* Makes @blob the code of @outer, in which bytecode 25 has @inner inlined, at its bytecode 12. */
static inline void fake_compile(struct fake_jvm *fake, uint64_t blob, uint64_t outer,
				uint64_t inner)
{
	uint8_t bias = fake->version >= 20;
	const uint8_t scopes[] = { 0, bias, 1 + bias, 26 + bias, 1 + bias, 2 + bias, 13 + bias };
	uint64_t metadata = fake_add(fake, (uint64_t[]){ outer, inner }, 16);
	uint64_t pcs = fake_add(fake, NULL, 2 * FAKE_STRUCT_BYTES);
	uint64_t pcs_end = fake_add(fake, scopes, sizeof(scopes));

	fake_set(fake, pcs, VM_PC_OFFSET, UINT64_MAX);
	fake_set(fake, pcs + FAKE_STRUCT_BYTES, VM_PC_OFFSET, FAKE_CALL);
	fake_set(fake, pcs + FAKE_STRUCT_BYTES, VM_PC_SCOPE, 4);
	fake_set(fake, blob, VM_BLOB_FRAME_COMPLETE, FAKE_PROLOGUE_BYTES);
	fake_set(fake, blob, VM_BLOB_MUTABLE_DATA, metadata);
	fake_set(fake, blob, VM_NMETHOD_METADATA, metadata - blob);
	fake_set(fake, blob, VM_NMETHOD_METHOD, outer);
	fake_set(fake, blob, VM_NMETHOD_ID, fake->used);
	fake_set(fake, blob, VM_NMETHOD_STUBS, fake_pc(blob, FAKE_STUBS) - blob);
	fake_set(fake, blob, VM_NMETHOD_PCS, pcs);
	fake_set(fake, blob, VM_NMETHOD_SCOPES, pcs_end);
	fake_set(fake, blob, VM_NMETHOD_DEPENDENCIES, pcs_end);
	fake_set(fake, blob, VM_NMETHOD_DEOPT, fake_pc(blob, FAKE_DEOPT_HANDLER));
	fake_set(fake, blob, VM_NMETHOD_ORIGINAL_PC, 8 * (uint64_t)FAKE_ORIGINAL_PC_WORD);
}

static inline uint64_t fake_stack_address(size_t word)
{
	return FAKE_STACK_BASE + 8 * word;
}

/*
 * From the stack pointer up: a compiled frame, an interpreted one of @method at bytecode 5, and the
 * entry's. The first record is at word FAKE_FRAME_WORDS - 2.
 */
static inline void fake_stack(struct fake_jvm *fake, enum abi abi, uint64_t method)
{
	const size_t interpreted = FAKE_FRAME_WORDS + 12, entry = interpreted + 8;
	uint64_t *stack = fake->stack;

	stack[FAKE_FRAME_WORDS - 2] = fake_stack_address(interpreted);
	stack[FAKE_FRAME_WORDS - 1] = fake->interpreter;
	stack[interpreted - (abi == ABI_ARM64 ? 9 : 8)] =
		fake_get(fake, method, VM_METHOD_CONST) + FAKE_STRUCT_BYTES + 5;
	stack[interpreted - 3] = method;
	stack[interpreted - 1] = fake_stack_address(interpreted + 4);
	stack[interpreted] = fake_stack_address(entry);
	stack[interpreted + 1] = fake->call_stub_return;
	stack[entry + 1] = FAKE_NATIVE_CALLER;
	fake->stack_words = entry + 2;
}

/* A cursor at @pc with its stack pointer at @word, as if a second had passed since the last. */
static inline struct cursor fake_cursor(struct fake_jvm *fake, enum abi abi, uint64_t pc,
					size_t word)
{
	struct cursor cursor = { .abi = abi,
				 .roles = *register_roles(abi),
				 .bytes = (const char *)(fake->stack + word),
				 .base = fake_stack_address(word),
				 .size = 8 * (fake->stack_words - word),
				 .in_call = true };

	cursor.value[cursor.roles.ip] = pc;
	cursor.value[cursor.roles.sp] = cursor.base;
	fake->now_ns += NS_PER_S;
	jvm_begin(fake->jvm, fake->now_ns, fake->now_ns - NS_PER_MS);
	return cursor;
}
