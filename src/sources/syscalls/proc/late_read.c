#include "late_read.h"

#include <ttop/kernel/proc.h>

#include "src/sources/syscalls/record_items.h"

/* Most strings are shorter, and copying a page costs more than a second try. */
#define FIRST_STRING_BYTES 256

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

static void add_memory(struct late_read *read, enum item_kind kind, int index, uint64_t address,
		       uint64_t size, size_t limit)
{
	size_t wanted = MIN(size, limit);

	if (!address)
		return;
	if (read_memory(read, address, buffer_reserve(&read->scratch, wanted), wanted) < wanted) {
		finish_item(read, kind, index, ITEM_UNREADABLE);
		return;
	}
	read->scratch.length = wanted;
	finish_item(read, kind, index, wanted < size ? ITEM_CUT : 0);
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
	if (strnlen(text, got) == got && got < STRING_BYTES)
		return ITEM_UNREADABLE;
	read->scratch.length += strnlen(text, got);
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

static void add_first_buffer(struct late_read *read, int index, uint64_t vector, uint64_t count)
{
	if (count)
		add_memory(read, ITEM_PAYLOAD, index, read_word(read, vector, 0),
			   read_word(read, vector, 1), DATA_BYTES);
}

void late_read_argument(struct late_read *read, struct capture capture, int index)
{
	const struct record *record = read->record;
	uint64_t value = record->args[index], size = capture.size;
	uint64_t next = index + 1 < CALL_ARGUMENTS ? record->args[index + 1] : 0;
	bool succeeded = record->result >= 0 && !(record->flags & RECORD_NO_RESULT);

	if (!value || (capture.on_success && !succeeded) ||
	    !capture_applies(capture.kind, record->args))
		return;
	read->item_is_late = false;
	switch (capture.kind) {
	case CAPTURE_NOTHING:
	case CAPTURE_FD:
	case CAPTURE_DIRFD:
		return;
	case CAPTURE_PRCTL_NAME:
	case CAPTURE_STRING:
	case CAPTURE_PATH:
		finish_item(read, ITEM_MEMORY, index, read_string(read, value));
		return;
	case CAPTURE_ARGV:
		finish_item(read, ITEM_MEMORY, index, read_argv(read, value));
		return;
	case CAPTURE_IOVEC:
		add_first_buffer(read, index, value, next);
		return;
	case CAPTURE_MSGHDR:
		add_first_buffer(read, index, read_word(read, value, 2), read_word(read, value, 3));
		size = (uint32_t)read_word(read, value, 1);
		value = read_word(read, value, 0);
		break;
	case CAPTURE_SIZED:
		size = (uint32_t)next;
		break;
	case CAPTURE_SIZE_POINTED:
		size = 0;
		read_memory(read, next, &size, sizeof(uint32_t));
		break;
	case CAPTURE_SIZE_RETURNED:
		size = MIN((uint64_t)record->result, next);
		break;
	case CAPTURE_POLLFDS:
		size = (uint64_t)(uint32_t)next * 8;
		break;
	default:
		break;
	}
	add_memory(read, ITEM_MEMORY, index, value, size, capture.size);
}
