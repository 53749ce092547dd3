/* Where HotSpot keeps what, as it says itself in gHotSpotVMStructs and the tables beside it. */
#pragma once

#include "memory.h"
#include <ttop/base/error.h>

#define HOTSPOT_OLDEST 11

enum vm_item {
#define ITEM(id, ...) VM_##id,
#include "layout.def"
#undef ITEM
	VM_ITEM_COUNT,
};

struct layout_item {
	/* A field's offset, a static field's address, a type's size or a constant. */
	uint64_t value;
	uint8_t size; /* of a field that is a number or a pointer */
	bool exists;
};

struct hotspot {
	struct layout_item items[VM_ITEM_COUNT];
	uint32_t version;    /* 17 for Java 17 */
	bool has_all_scopes; /* the compilers note the source of every instruction */
	struct vm_memory memory;
};

/* Fills in the items and the version. libjvm.so starts at @near or a little below. */
bool hotspot_read_layout(struct hotspot *vm, uint64_t near, struct error *err);
/* Whether a boolean -XX option is on. */
bool hotspot_has_flag(struct hotspot *vm, const char *name);

static inline bool vm_has(const struct hotspot *vm, enum vm_item item)
{
	return vm->items[item].exists;
}

static inline uint64_t vm_value(const struct hotspot *vm, enum vm_item item)
{
	return vm->items[item].value;
}

/* Reads a field of the structure at @base, which is 0 for a static one. */
static inline uint64_t vm_field(struct hotspot *vm, uint64_t base, enum vm_item field)
{
	return vm_number(&vm->memory, base + vm->items[field].value, vm->items[field].size);
}
