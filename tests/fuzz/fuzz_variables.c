/* Variables' values from any description of them, such as a crafted program's DWARF may give. */
#include "src/callchain/variables/snapshot.h"

#define FRAMES 3
#define STACK_START 0x1000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct input {
	const uint8_t *at, *end;
};

static uint8_t take(struct input *input)
{
	return input->at < input->end ? *input->at++ : 0;
}

/* Small numbers mostly, and some that are near the limits. */
static uint64_t take_number(struct input *input)
{
	uint8_t byte = take(input);

	return byte < 200 ? byte : (uint64_t)(int8_t)take(input) << (byte - 192);
}

static void add_entry(struct frame_entries *entries, struct input *input)
{
	struct frame_entry entry = { .name = "f" };

	entry.kind = take(input);
	entry.form = take(input);
	entry.size = take_number(input);
	entry.number = take_number(input);
	entry.where.count = take(input) % (LOCATION_OPS_MAX + 2);
	for (size_t i = 0; i < MIN(entry.where.count, LOCATION_OPS_MAX); i++) {
		entry.where.ops[i].atom = take(input);
		entry.where.ops[i].number = take_number(input);
	}
	vector_push(entries, entry);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, data + size };
	struct snapshot snapshot = { take(&input) % 2 ? ABI_X86_64 : ABI_I386 };
	struct snapshot_frame frame = { { .known = UINT64_MAX, .cfa = STACK_START } };
	struct buffer text = { 0 };

	for (size_t i = 0; i < REGISTERS_MAX; i++)
		frame.registers.value[i] = STACK_START + i;
	for (size_t i = 0; i < FRAMES; i++)
		vector_push(&snapshot.frames, frame);
	vector_push(
		&snapshot.memory,
		(struct memory_range){ STACK_START, size, memcpy(xmalloc(size + 1), data, size) });
	while (input.at < input.end)
		add_entry(&snapshot.frames.items[take(&input) % FRAMES].entries, &input);
	for (size_t i = 0; i < FRAMES; i++)
		vector_for_each(entry, &snapshot.frames.items[i].entries)
			snapshot_format(&text, &snapshot, i, entry);
	buffer_free(&text);
	snapshot_free(&snapshot);
	return 0;
}
