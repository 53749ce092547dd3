/* A JVM's memory and stack. The input is a list of changes to sound ones, made between walks. */
#include "tests/unit/symbols/fake_jvm.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct change {
	uint16_t place, value;
	uint8_t kind;
} __attribute__((packed));

static void walk(struct fake_jvm *fake, enum abi abi, uint64_t pc, uint16_t choice)
{
	struct cursor cursor = fake_cursor(fake, abi, pc, choice % 8);
	struct frame frames[8];
	uint64_t stack_pointers[ARRAY_SIZE(frames)];
	struct unwinding out = { frames, stack_pointers, 1 + choice / 8 % ARRAY_SIZE(frames) };
	struct error err;

	cursor.in_call = choice & 64;
	cursor.value[cursor.roles.frame_pointer] = fake_stack_address(choice >> 8);
	if (fake->jvm->state == JVM_STARTING)
		jvm_connect(fake->jvm, &err);
	if (choice & 128)
		java_read_ahead(fake->jvm, &cursor);
	if (java_walk(fake->jvm, &cursor, false, &out) &&
	    cursor.value[cursor.roles.sp] <= cursor.base)
		abort();
	for (size_t i = 0; i < out.depth; i++)
		if (!location_is_named(frames[i].location) ||
		    frames[i].location->name_count > NAMES_MAX)
			abort();
	jvm_collect(fake->jvm, fake->now_ns);
}

static void apply(struct fake_jvm *fake, enum abi abi, struct change change)
{
	uint64_t word = change.place & ~7, wide = (uint64_t)(int16_t)change.value;
	uint64_t *slot = &fake->stack[change.place % ARRAY_SIZE(fake->stack)];

	switch (change.kind % 7) {
	case 0:
		fake->bytes[change.place] = (uint8_t)change.value;
		break;
	case 1:
		fake_put(fake, word, change.value);
		break;
	case 2:
		fake_put(fake, word, wide << change.kind / 4);
		break;
	case 3:
		*slot = change.value;
		break;
	case 4:
		*slot = FAKE_STACK_BASE + wide;
		break;
	case 5:
		/* Most of the memory is padding, so this changes the next word that is in use. */
		while (word < FAKE_BYTES - 8 && !fake_get(fake, word, 0))
			word += 8;
		fake_put(fake, word, fake_get(fake, word, 0) + wide);
		break;
	default:
		walk(fake, abi, FAKE_CODE + change.place % (FAKE_BYTES - FAKE_CODE), change.value);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fake_jvm fake;
	struct change change;

	if (!size)
		return 0;

	enum abi abi = data[0] & 1 ? ABI_ARM64 : ABI_X86_64;

	fake_init(&fake, HOTSPOT_OLDEST + data[0] / 2 % 16, VM_ITEM_COUNT);

	uint64_t blob = fake_blob(&fake, "nmethod", FAKE_FRAME_WORDS);
	uint64_t outer = fake_method(&fake, "a/Outer", "call");
	uint64_t inner = fake_method(&fake, "a/Inner", "\xed\xa0\xb5\xed\xb2\xb3");

	fake_blob(&fake, "a stub with a frame", FAKE_FRAME_WORDS);
	fake_compile(&fake, blob, outer, inner);
	fake_stack(&fake, abi, outer);
	for (size_t at = 1; at + sizeof(change) <= MIN(size, 256); at += sizeof(change)) {
		memcpy(&change, data + at, sizeof(change));
		apply(&fake, abi, change);
	}
	walk(&fake, abi, fake_pc(blob, FAKE_CALL), 64 + 56);
	fake_free(&fake);
	return 0;
}
