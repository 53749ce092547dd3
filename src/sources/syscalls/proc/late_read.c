#include "late_read.h"

#include <ttop/kernel/proc.h>

#include "src/sources/syscalls/record_items.h"

/* Most strings are shorter, and copying a page costs more than a second try. */
#define FIRST_STRING_BYTES 256
/* About what the BPF program has room for. */
#define PAYLOAD_BYTES 49152
#define NOTHING_TO_COPY (-1)

/* Returns how many bytes the copy of the stack holds from @address on, and sets @bytes. */
static size_t find_in_stack(const struct late_read *read, uint64_t address, const char **bytes)
{
	uint64_t offset = read->stack ? address - registers_sp(&read->stack->registers) : 0;

	if (!read->stack || offset >= read->stack->size)
		return 0;
	*bytes = (const char *)read->stack->bytes + offset;
	return read->stack->size - offset;
}

static size_t read_memory(struct late_read *read, uint64_t address, void *out, size_t size)
{
	const char *copy = NULL;

	if (!size)
		return 0;
	if (find_in_stack(read, address, &copy) >= size) {
		memcpy(out, copy, size);
		return size;
	}
	read->item_is_late = true;
	return proc_read_memory(read->tid, address, out, size);
}

/* 0 if it cannot be read. */
static uint64_t read_word(struct late_read *read, uint64_t address, size_t index)
{
	size_t size = read->record->flags & RECORD_COMPAT ? 4 : 8;
	uint64_t word = 0;

	read_memory(read, address + index * size, &word, size);
	return word;
}

static void finish_item(struct late_read *read, enum item_kind kind, int index, uint16_t flags)
{
	flags |= read->item_is_late ? read->late_flags : 0;
	record_add_item(read->out,
			(struct item){ (uint32_t)read->scratch.length, (uint8_t)kind,
				       (uint8_t)index, flags },
			read->scratch.data);
	buffer_clear(&read->scratch);
}

/* Appends a string without its NUL to the scratch buffer. Returns the item's flags. */
static uint16_t read_string(struct late_read *read, uint64_t address)
{
	char *text = buffer_reserve(&read->scratch, STRING_BYTES + 1);
	const char *copy = NULL;
	size_t held = find_in_stack(read, address, &copy);
	bool ends_in_copy = held && strnlen(copy, held) < held;
	size_t got = read_memory(read, address, text,
				 ends_in_copy ? MIN(held, STRING_BYTES) : FIRST_STRING_BYTES);

	if (!ends_in_copy && strnlen(text, got) == FIRST_STRING_BYTES)
		got = read_memory(read, address, text, STRING_BYTES);
	read->scratch.length += strnlen(text, got);
	if (strnlen(text, got) == got && got < STRING_BYTES)
		return ITEM_UNREADABLE;
	return strnlen(text, got) == STRING_BYTES ? ITEM_CUT : 0;
}

static uint16_t read_argv(struct late_read *read, uint64_t address)
{
	char first;

	if (!read_memory(read, address, &first, 1))
		return ITEM_UNREADABLE;
	for (size_t i = 0; i < ARGV_WORDS && read->scratch.length < ARGV_BYTES; i++) {
		uint64_t word = read_word(read, address, i);
		uint16_t flags = word ? read_string(read, word) : 0;

		if (!word || flags)
			return flags;
		buffer_add_char(&read->scratch, '\0');
	}
	return ITEM_CUT;
}

static const struct copy_rule *choose_rule(const struct late_read *read, uint16_t index)
{
	const struct copy_rules *copies = &read->rules->copies;
	const struct copy_rule *rule = &copies->rules[index];

	if (!rule->case_count)
		return index ? rule : NULL;

	uint32_t value = (uint32_t)(read->record->args[rule->selector] >> rule->shift) & rule->mask;

	for (size_t i = rule->first_case; i < rule->first_case + rule->case_count; i++)
		if (copies->cases[i].value == value)
			return choose_rule(read, (uint16_t)copies->cases[i].rule);
	return choose_rule(read, rule->otherwise);
}

/* Appends to the scratch buffer. Returns the flags of the copy, or NOTHING_TO_COPY. */
static int copy_by_rule(struct late_read *read, const struct copy_rule *rule, uint64_t address,
			uint64_t count)
{
	const struct record *record = read->record;
	bool succeeded = record->result >= 0 && !(record->flags & RECORD_NO_RESULT);
	uint32_t pointed;
	size_t wanted, got;
	int64_t size;

	if (!rule || !address || !copy_applies(rule, record->result, succeeded))
		return NOTHING_TO_COPY;
	count = low_bytes(count, rule->count_size);
	if (rule->count_flags & COUNT_POINTED) {
		if (read_memory(read, count, &pointed, sizeof(pointed)) < sizeof(pointed))
			return NOTHING_TO_COPY;
		count = pointed;
	}
	size = copy_size(rule, count, record->result, succeeded);
	if (size < 0)
		return NOTHING_TO_COPY;
	wanted = MIN((size_t)size, copy_limit(rule, read->rules->string_size));
	got = read_memory(read, address, buffer_reserve(&read->scratch, wanted), wanted);
	read->scratch.length += got;
	return (got < wanted ? ITEM_UNREADABLE : 0) | (wanted < (size_t)size ? ITEM_CUT : 0);
}

/* Memory that was copied, and may hold pointers. */
struct copied {
	const struct buffer *buffer;
	size_t start, end;
	uint64_t address;
};

static uint64_t copied_word(struct copied memory, size_t at, size_t size)
{
	uint64_t word = 0;

	if (at >= memory.start && at + size <= memory.end)
		memcpy(&word, memory.buffer->data + at, size);
	return word;
}

/* Appends a region to the scratch buffer for each pointer in @memory, and for each in those. */
static void follow_links(struct late_read *read, const struct copy_rule *rule, struct copied memory)
{
	struct buffer *regions = &read->scratch;

	for (size_t i = 0; i < COPY_LINKS && rule->links[i].rule; i++) {
		const struct copy_link *link = &rule->links[i];
		const struct copy_rule *target = choose_rule(read, link->rule);

		for (size_t at = memory.start + link->offset;
		     at < memory.end && regions->length < PAYLOAD_BYTES; at += rule->element_size) {
			struct region region = { memory.address + at - memory.start,
						 copied_word(memory, at, link->size) };
			size_t head = regions->length, data = head + sizeof(region);
			int flags;

			buffer_add(regions, &region, sizeof(region));
			flags = copy_by_rule(
				read, target, region.address,
				copied_word(memory, at + target->count_at, target->count_size));
			if (flags == NOTHING_TO_COPY) {
				regions->length = head;
				continue;
			}
			region.flags = (uint16_t)flags;
			region.length = (uint32_t)(regions->length - data);
			memcpy(regions->data + head, &region, sizeof(region));
			buffer_add_repeat(regions, 0, -regions->length % 8);
			follow_links(read, target,
				     (struct copied){ regions, data, data + region.length,
						      region.address });
		}
	}
}

static void add_pointed_memory(struct late_read *read, const struct copy_rule *rule, int index)
{
	const __u64 *args = read->record->args;
	struct copied memory = { read->out, read->out->length + sizeof(struct item) };
	int counter = rule->count_flags & COUNT_NEXT ? index + 1 : rule->count_at;
	int flags = copy_by_rule(read, rule, args[index], args[MIN(counter, CALL_ARGUMENTS - 1)]);

	if (flags == NOTHING_TO_COPY)
		return;
	memory.end = memory.start + read->scratch.length;
	memory.address = args[index];
	finish_item(read, ITEM_MEMORY, index, (uint16_t)flags);
	follow_links(read, rule, memory);
	if (read->scratch.length)
		finish_item(read, ITEM_PAYLOAD, index, 0);
}

void late_read_argument(struct late_read *read, struct capture capture, int index)
{
	const struct copy_rule *rule = choose_rule(read, capture.rule);
	uint64_t value = read->record->args[index];

	if (!value)
		return;
	read->item_is_late = false;
	if (capture.kind == CAPTURE_STRING || capture.kind == CAPTURE_PATH)
		finish_item(read, ITEM_MEMORY, index, read_string(read, value));
	else if (capture.kind == CAPTURE_ARGV)
		finish_item(read, ITEM_MEMORY, index, read_argv(read, value));
	else if (rule)
		add_pointed_memory(read, rule, index);
}
