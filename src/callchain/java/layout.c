#include "layout.h"
#include "exports.h"
#include <stdio.h>
#include <string.h>
#include <ttop/base/hash.h>

/* Ten times what HotSpot has. */
#define ENTRIES_MAX 8192
#define NAME_BYTES 64

enum table {
	FIELDS,
	TYPES,
	CONSTANTS
};
enum need {
	NEEDED,
	OPTIONAL
};

static const struct wanted_item {
	enum table table;
	enum need need;
	const char *names[3];
} wanted[VM_ITEM_COUNT] = {
#define ITEM(id, table, need, ...) [VM_##id] = { table, need, { __VA_ARGS__ } },
#include "layout.def"
#undef ITEM
};

/* Exported variables. Each table has its address, its stride and the offsets of its columns. */
enum variable {
	FIELD_TABLE,
	FIELD_STRIDE,
	FIELD_OWNER,
	FIELD_NAME,
	FIELD_TYPE,
	FIELD_IS_STATIC,
	FIELD_OFFSET,
	FIELD_ADDRESS,
	TYPE_TABLE,
	TYPE_STRIDE,
	TYPE_NAME,
	TYPE_SIZE,
	CONSTANT_TABLE,
	CONSTANT_STRIDE,
	CONSTANT_NAME,
	CONSTANT_VALUE,
	VARIABLE_COUNT,
};

static const char *const variable_names[VARIABLE_COUNT] = {
	[FIELD_TABLE] = "Structs",
	[FIELD_STRIDE] = "StructEntryArrayStride",
	[FIELD_OWNER] = "StructEntryTypeNameOffset",
	[FIELD_NAME] = "StructEntryFieldNameOffset",
	[FIELD_TYPE] = "StructEntryTypeStringOffset",
	[FIELD_IS_STATIC] = "StructEntryIsStaticOffset",
	[FIELD_OFFSET] = "StructEntryOffsetOffset",
	[FIELD_ADDRESS] = "StructEntryAddressOffset",
	[TYPE_TABLE] = "Types",
	[TYPE_STRIDE] = "TypeEntryArrayStride",
	[TYPE_NAME] = "TypeEntryTypeNameOffset",
	[TYPE_SIZE] = "TypeEntrySizeOffset",
	[CONSTANT_TABLE] = "IntConstants",
	[CONSTANT_STRIDE] = "IntConstantEntryArrayStride",
	[CONSTANT_NAME] = "IntConstantEntryNameOffset",
	[CONSTANT_VALUE] = "IntConstantEntryValueOffset",
};

struct reader {
	struct vm_memory *memory;
	struct layout_item *items;
	uint64_t variables[VARIABLE_COUNT];
	uint64_t type_hashes[VM_ITEM_COUNT]; /* of the fields whose size is yet to be found */
	uint64_t entry;			     /* of the table that is being read */
};

static uint64_t column(struct reader *reader, enum variable offset, size_t size)
{
	return vm_number(reader->memory, reader->entry + reader->variables[offset], size);
}

/* Empty for a null pointer. */
static char *text_column(struct reader *reader, enum variable offset, char out[NAME_BYTES])
{
	uint64_t address = column(reader, offset, sizeof(address));

	vm_string(reader->memory, address, out, address ? NAME_BYTES : 1);
	return out;
}

/* VM_ITEM_COUNT if it is not wanted. */
static enum vm_item item_named(enum table table, const char *name)
{
	for (enum vm_item item = 0; item < VM_ITEM_COUNT; item++) {
		const char *const *names = wanted[item].names;

		for (size_t i = 0; i < ARRAY_SIZE(wanted->names) && names[i]; i++)
			if (wanted[item].table == table && *names[i] == *name &&
			    !strcmp(names[i], name))
				return item;
	}
	return VM_ITEM_COUNT;
}

static void take_field(struct reader *reader, const char *owner)
{
	char text[NAME_BYTES], name[2 * NAME_BYTES + 2];

	snprintf(name, sizeof(name), "%s::%s", owner, text_column(reader, FIELD_NAME, text));

	enum vm_item item = item_named(FIELDS, name);

	if (item == VM_ITEM_COUNT)
		return;

	bool is_static = column(reader, FIELD_IS_STATIC, sizeof(int32_t));
	bool is_pointer = strchr(text_column(reader, FIELD_TYPE, text), '*');

	reader->items[item] =
		(struct layout_item){ column(reader, is_static ? FIELD_ADDRESS : FIELD_OFFSET,
					     sizeof(uint64_t)),
				      is_pointer ? sizeof(uint64_t) : 0, true };
	reader->type_hashes[item] = hash_text(text);
}

static void take_type(struct reader *reader, const char *name)
{
	uint64_t size = column(reader, TYPE_SIZE, sizeof(size)), hash = hash_text(name);
	enum vm_item item = item_named(TYPES, name);

	if (item != VM_ITEM_COUNT)
		reader->items[item] = (struct layout_item){ size, .exists = true };
	for (item = 0; item < VM_ITEM_COUNT; item++)
		if (reader->type_hashes[item] == hash && size <= sizeof(uint64_t))
			reader->items[item].size = (uint8_t)size;
}

static void take_constant(struct reader *reader, const char *name)
{
	enum vm_item item = item_named(CONSTANTS, name);

	if (item != VM_ITEM_COUNT)
		reader->items[item] =
			(struct layout_item){ column(reader, CONSTANT_VALUE, sizeof(int32_t)),
					      .exists = true };
}

/* A table ends with an entry that has no name. */
static void read_table(struct reader *reader, enum variable table, enum variable stride,
		       enum variable name_column,
		       void (*take)(struct reader *reader, const char *name))
{
	char name[NAME_BYTES];

	reader->entry = reader->variables[table];
	for (size_t i = 0; i < ENTRIES_MAX && *text_column(reader, name_column, name); i++) {
		take(reader, name);
		reader->entry += reader->variables[stride];
	}
}

/* VM_ITEM_COUNT if nothing is missing. */
static enum vm_item first_missing(const struct hotspot *vm)
{
	static const enum vm_item either[][2] = {
		{ VM_BLOB_MUTABLE_DATA, VM_NMETHOD_METADATA },
		{ VM_BLOB_RELOCATION_BYTES, VM_NMETHOD_METADATA },
		{ VM_NMETHOD_IMMUTABLE_DATA, VM_NMETHOD_DEPENDENCIES },
		{ VM_POOL_SOURCE_FILE, VM_CLASS_SOURCE_FILE },
	};

	for (enum vm_item item = 0; item < VM_ITEM_COUNT; item++)
		if (wanted[item].need == NEEDED && !vm_has(vm, item))
			return item;
	for (size_t i = 0; i < ARRAY_SIZE(either); i++)
		if (!vm_has(vm, either[i][0]) && !vm_has(vm, either[i][1]))
			return either[i][0];
	return VM_ITEM_COUNT;
}

bool hotspot_read_layout(struct hotspot *vm, uint64_t near, struct error *err)
{
	struct reader reader = { &vm->memory, vm->items };

	memset(vm->items, 0, sizeof(vm->items));
	if (!exports_find(&vm->memory, near, "gHotSpotVM", variable_names, reader.variables,
			  VARIABLE_COUNT)) {
		error_set(err, "it is no 64-bit HotSpot that describes its structures");
		return false;
	}
	for (enum variable i = 0; i < VARIABLE_COUNT; i++)
		reader.variables[i] = vm_word(&vm->memory, reader.variables[i]);
	read_table(&reader, FIELD_TABLE, FIELD_STRIDE, FIELD_OWNER, take_field);
	read_table(&reader, TYPE_TABLE, TYPE_STRIDE, TYPE_NAME, take_type);
	read_table(&reader, CONSTANT_TABLE, CONSTANT_STRIDE, CONSTANT_NAME, take_constant);
	vm->version = (uint32_t)vm_field(vm, 0, VM_MAJOR_VERSION);

	enum vm_item missing = first_missing(vm);

	if (vm->memory.failed)
		error_set(err, "its description of its structures cannot be read");
	else if (vm->version < HOTSPOT_OLDEST)
		error_set(err, "it is older than Java %d", HOTSPOT_OLDEST);
	else if (missing != VM_ITEM_COUNT)
		error_set(err, "this build of Java %u has no %s", vm->version,
			  wanted[missing].names[0]);
	else
		return true;
	return false;
}

bool hotspot_has_flag(struct hotspot *vm, const char *name)
{
	uint64_t flag = vm_field(vm, 0, VM_FLAGS), count = vm_field(vm, 0, VM_FLAG_COUNT);
	char text[NAME_BYTES];

	for (size_t i = 0; i < MIN(count, ENTRIES_MAX) && !vm->memory.failed; i++) {
		if (!strcmp(name, vm_string(&vm->memory, vm_field(vm, flag, VM_FLAG_NAME), text,
					    sizeof(text))))
			return vm_number(&vm->memory,
					 vm_word(&vm->memory, flag + vm_value(vm, VM_FLAG_ADDRESS)),
					 sizeof(bool));
		flag += vm_value(vm, VM_FLAG_BYTES);
	}
	return false;
}
