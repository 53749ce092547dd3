#include "code_cache.h"
#include <stdio.h>
#include <string.h>
#include <ttop/base/hash.h>
#include <ttop/base/text.h>

#define HEAPS_MAX 8
#define SEGMENT_SHIFT_MAX 16
#define SEGMENT_FREE 0xff
#define SEGMENT_HOPS_MAX 4096
#define FRAME_WORDS_MAX (128 * KIB)
#define PROLOGUE_BYTES_MAX 256
#define SCOPES_MAX 256

/* Where a compiled method keeps its debug information. */
struct debug_tables {
	uint64_t pcs, pcs_end; /* from addresses to scopes, in order */
	uint64_t scopes;
	uint64_t metadata; /* the methods that scopes refer to */
};

/* A byte for each segment of the heap says how far to go back towards the start of its block. */
static uint64_t blob_in_heap(struct hotspot *vm, uint64_t heap, uint64_t low, uint64_t pc)
{
	uint64_t map = vm_field(vm, heap + vm_value(vm, VM_HEAP_SEGMENT_MAP), VM_SPACE_LOW);
	uint64_t shift = vm_field(vm, heap, VM_HEAP_SEGMENT_SHIFT);

	if (shift > SEGMENT_SHIFT_MAX)
		return 0;

	uint64_t segment = (pc - low) >> shift;

	for (int hops = 0; hops < SEGMENT_HOPS_MAX; hops++) {
		uint64_t back = vm_number(&vm->memory, map + segment, 1);

		if (!back)
			return low + (segment << shift) + vm_value(vm, VM_BLOCK_BYTES);
		if (back == SEGMENT_FREE || back > segment)
			break;
		segment -= back;
	}
	return 0;
}

/* 0 for none. */
static uint64_t blob_at(struct hotspot *vm, uint64_t pc)
{
	uint64_t array = vm_field(vm, 0, VM_CODE_HEAPS), heaps = vm_field(vm, array, VM_ARRAY_DATA);
	uint64_t count = vm_field(vm, array, VM_ARRAY_LENGTH);

	for (size_t i = 0; i < MIN(count, HEAPS_MAX); i++) {
		uint64_t heap = vm_word(&vm->memory, heaps + i * sizeof(heap));
		uint64_t space = heap + vm_value(vm, VM_HEAP_MEMORY);
		uint64_t low = vm_field(vm, space, VM_SPACE_LOW);

		if (pc >= low && pc < vm_field(vm, space, VM_SPACE_HIGH))
			return blob_in_heap(vm, heap, low, pc);
	}
	return 0;
}

/* Up to Java 22 such a field is a pointer, and later an offset. */
static uint64_t address_in_blob(struct hotspot *vm, uint64_t blob, enum vm_item field)
{
	return vm_field(vm, blob, field) + (vm->items[field].size < sizeof(blob) ? blob : 0);
}

static void find_debug_tables(struct hotspot *vm, uint64_t blob, struct debug_tables *tables)
{
	uint64_t metadata_base = blob;

	if (vm_has(vm, VM_NMETHOD_IMMUTABLE_DATA)) {
		uint64_t data = vm_field(vm, blob, VM_NMETHOD_IMMUTABLE_DATA);

		tables->pcs = data + vm_field(vm, blob, VM_NMETHOD_PCS);
		tables->pcs_end = tables->scopes = data + vm_field(vm, blob, VM_NMETHOD_SCOPES);
		metadata_base += vm_field(vm, blob, VM_BLOB_DATA);
	} else {
		tables->pcs = address_in_blob(vm, blob, VM_NMETHOD_PCS);
		tables->pcs_end = address_in_blob(vm, blob, VM_NMETHOD_DEPENDENCIES);
		tables->scopes = address_in_blob(vm, blob, VM_NMETHOD_SCOPES);
	}
	if (vm_has(vm, VM_NMETHOD_METADATA))
		tables->metadata = metadata_base + vm_field(vm, blob, VM_NMETHOD_METADATA);
	else
		tables->metadata = vm_field(vm, blob, VM_BLOB_MUTABLE_DATA) +
				   vm_field(vm, blob, VM_BLOB_RELOCATION_BYTES);
}

/* The first entry at or after @pc_offset, or 0. */
static uint64_t pc_entry_from(struct hotspot *vm, const struct debug_tables *tables,
			      int32_t pc_offset)
{
	uint64_t entry_bytes = vm_value(vm, VM_PC_BYTES) ?: 1, found = 0;
	uint64_t low = 0, high = (tables->pcs_end - tables->pcs) / entry_bytes;

	while (low < high && !vm->memory.failed) {
		uint64_t middle = low + (high - low) / 2,
			 entry = tables->pcs + middle * entry_bytes;

		if ((int32_t)vm_field(vm, entry, VM_PC_OFFSET) < pc_offset) {
			low = middle + 1;
		} else {
			high = middle;
			found = entry;
		}
	}
	return found;
}

/* A scope begins with its caller's offset, its method's number from 1, and its bytecode plus 1. */
static void add_scopes(struct hotspot *vm, const struct debug_tables *tables, uint32_t scope,
		       uint64_t outermost, struct naming *naming)
{
	struct java_method method = { 0 };

	for (int depth = 0; scope && depth < SCOPES_MAX && !vm->memory.failed; depth++) {
		uint64_t at = tables->scopes + scope;

		scope = compressed_next(vm, &at);

		uint64_t slot = tables->metadata + (compressed_next(vm, &at) - 1) * sizeof(slot);
		/* The locking on entry to a synchronized method counts as its first bytecode. */
		uint32_t index = (compressed_next(vm, &at) ?: 1) - 1;

		method_read(vm, vm_word(&vm->memory, slot), &method);
		if (!scope || naming->count < NAMES_MAX - 1)
			method_add_name(vm, &method, method.code_bytes ? index : BYTECODE_UNKNOWN,
					naming);
	}
	vm->memory.failed |= scope || method.address != outermost;
}

static bool is_deoptimization_handler(struct hotspot *vm, uint64_t blob, uint64_t pc)
{
	return pc == address_in_blob(vm, blob, VM_NMETHOD_DEOPT) ||
	       (vm_has(vm, VM_NMETHOD_HANDLE_DEOPT) &&
		pc == address_in_blob(vm, blob, VM_NMETHOD_HANDLE_DEOPT));
}

/* Whether there is no "sub sp, sp, ..." and no "stp x29, x30, [sp, ...]!" from @start up to @pc. */
static bool precedes_arm64_frame(struct hotspot *vm, uint64_t start, uint64_t pc)
{
	if (pc - start > PROLOGUE_BYTES_MAX)
		return false;
	for (uint32_t word; start < pc; start += sizeof(word)) {
		vm_read(&vm->memory, start, &word, sizeof(word));
		if ((word & 0xff8003ff) == 0xd10003ff || (word & 0xffc07fff) == 0xa9807bfd)
			return false;
	}
	return true;
}

static void read_compiled(struct hotspot *vm, uint64_t pc, struct java_code *code,
			  struct naming *naming)
{
	uint64_t blob = code->blob, outermost = vm_field(vm, blob, VM_NMETHOD_METHOD);
	int32_t pc_offset = (int32_t)(pc - address_in_blob(vm, blob, VM_BLOB_CODE));
	struct debug_tables tables;
	struct java_method method;

	code->in_prologue = (uint32_t)pc_offset < vm_field(vm, blob, VM_BLOB_FRAME_COMPLETE);
	code->before_arm64_frame =
		code->in_prologue && precedes_arm64_frame(vm, pc - (uint32_t)pc_offset, pc);
	code->in_own_stubs = pc - blob >= vm_field(vm, blob, VM_NMETHOD_STUBS);
	vm->memory.failed |= pc_offset < 0;
	if (code->kind == CODE_METHOD) {
		if (is_deoptimization_handler(vm, blob, pc)) {
			code->kind = CODE_DEOPTIMIZED;
			code->original_pc_offset =
				(uint32_t)vm_field(vm, blob, VM_NMETHOD_ORIGINAL_PC);
			return;
		}
		find_debug_tables(vm, blob, &tables);

		uint64_t entry = pc_entry_from(vm, &tables, pc_offset);
		uint32_t scope = entry ? (uint32_t)vm_field(vm, entry, VM_PC_SCOPE) : 0;

		code->has_scope = scope && (int32_t)vm_field(vm, entry, VM_PC_OFFSET) == pc_offset;
		/* Without all scopes, the next may be of any line and any inlined method. */
		if (code->has_scope || (scope && vm->has_all_scopes && !code->in_prologue)) {
			add_scopes(vm, &tables, scope, outermost, naming);
			return;
		}
	}
	method_read(vm, outermost, &method);
	method_add_name(vm, &method, BYTECODE_UNKNOWN, naming);
}

static enum code_kind kind_of(struct hotspot *vm, const char *name, uint64_t pc)
{
	if (!strcmp(name, "nmethod"))
		return CODE_METHOD;
	if (!strcmp(name, "native nmethod"))
		return CODE_NATIVE_WRAPPER;
	if (!strcmp(name, "Interpreter"))
		return CODE_INTERPRETER;
	if (pc == vm_field(vm, 0, VM_CALL_STUB_RETURN) || starts_with(name, "upcall_stub"))
		return CODE_ENTRY;
	if (!strcmp(name, "vtable chunks") || !strcmp(name, "InlineCacheBuffer"))
		return CODE_DISPATCH;
	return strstr(name, "adapter") ? CODE_ADAPTER : CODE_STUB;
}

void java_code_read(struct hotspot *vm, uint64_t pc, struct java_code *code, struct naming *naming)
{
	uint64_t blob = blob_at(vm, pc), frame_words = vm_field(vm, blob, VM_BLOB_FRAME_WORDS);
	char name[64], label[sizeof(name) + 2];

	vm_string(&vm->memory, vm_field(vm, blob, VM_BLOB_NAME), name, sizeof(name));
	*code = (struct java_code){ kind_of(vm, name, pc), blob, vm_field(vm, blob, VM_BLOB_SIZE) };
	if (frame_words <= FRAME_WORDS_MAX)
		code->frame_bytes = (uint32_t)(frame_words * sizeof(uint64_t));
	vm_read(&vm->memory, pc, code->instruction, sizeof(code->instruction));
	vm->memory.failed |= !blob || pc - blob >= code->blob_bytes;
	if (code->kind == CODE_METHOD || code->kind == CODE_NATIVE_WRAPPER) {
		read_compiled(vm, pc, code, naming);
	} else {
		snprintf(label, sizeof(label), "[%s]", name);
		naming_add(naming, label, NULL, 0);
	}
}

uint64_t java_code_identity(struct hotspot *vm, const struct java_code *code)
{
	uint64_t block = code->blob - vm_value(vm, VM_BLOCK_BYTES);
	uint64_t hash = hash_add(vm_field(vm, code->blob, VM_BLOB_NAME),
				 vm_field(vm, code->blob, VM_BLOB_SIZE));

	vm->memory.failed |= !vm_field(vm, block, VM_BLOCK_USED);
	if (code->kind != CODE_METHOD && code->kind != CODE_NATIVE_WRAPPER &&
	    code->kind != CODE_DEOPTIMIZED)
		return hash;
	return hash_add(hash, vm_field(vm, code->blob, VM_NMETHOD_ID));
}
