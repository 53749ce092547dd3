/* A variable's value as text, in the manner of C. */
#include "snapshot.h"

#include <ttop/arch/register_names.h>
#include <ttop/base/escape.h>
#include <ttop/base/units.h>

#define TEXT_MAX 80

struct formatting {
	struct buffer *out;
	const struct snapshot *snapshot;
	const struct frame_entry *end; /* of the frame's entries */
	struct value_bytes value;
};

/* With @is_whole, there is no more of the text than @size bytes. */
static void add_text(struct buffer *out, const char *bytes, size_t size, bool is_whole)
{
	size_t length = strnlen(bytes, size);

	buffer_add_char(out, '"');
	escape_text(out, bytes, length);
	buffer_add_text(out, length < size || is_whole ? "\"" : "\"...");
}

static void add_pointed_text(struct formatting *f, uint64_t address)
{
	char text[TEXT_MAX];
	size_t size = snapshot_read(f->snapshot, address, text, sizeof(text));

	if (!size)
		return;
	buffer_add_char(f->out, ' ');
	add_text(f->out, text, size, false);
}

static bool add_enumerator(struct formatting *f, const struct frame_entry *entry, uint64_t number,
			   size_t size)
{
	uint64_t mask = UINT64_MAX >> (64 - 8 * size);

	while (++entry < f->end && entry->kind == ENTRY_ENUMERATOR) {
		if ((entry->number & mask) == number) {
			escape_c_string(f->out, entry->name);
			return true;
		}
	}
	return false;
}

static void add_number(struct formatting *f, const struct frame_entry *entry, const uint8_t *bytes,
		       size_t size)
{
	unsigned int unused_bits = (unsigned int)(64 - 8 * size);
	uint64_t number = 0;

	memcpy(&number, bytes, size);
	if (add_enumerator(f, entry, number, size))
		return;
	if (entry->form == FORM_FLOAT)
		format_float(f->out, number, size);
	else if (entry->form == FORM_POINTER || entry->form == FORM_TEXT_POINTER)
		buffer_add_hex(f->out, number);
	else if (entry->form == FORM_BOOL && number <= 1)
		buffer_add_text(f->out, number ? "true" : "false");
	else if (entry->form == FORM_SIGNED ||
		 (entry->form == FORM_CHAR && f->snapshot->abi < ABI_ARM64))
		buffer_add_signed(f->out, (int64_t)(number << unused_bits) >> unused_bits);
	else
		buffer_add_unsigned(f->out, number);
	if (entry->form == FORM_TEXT_POINTER)
		add_pointed_text(f, number);
	else if (entry->form == FORM_CHAR && number >= ' ' && number <= '~')
		buffer_printf(f->out, " '%c'", (char)number);
}

/* Says so and returns true, if one of @size bytes from @at on is missing. */
static bool add_absence(struct formatting *f, uint64_t at, size_t size)
{
	static const char *const words[] = { [BYTE_OPTIMIZED_OUT] = "<optimized out>",
					     [BYTE_NOT_CAPTURED] = "<not captured>",
					     [BYTE_UNKNOWN] = "<unknown>" };

	for (size_t i = 0; i < size; i++) {
		if (f->value.states[at + i] != BYTE_KNOWN) {
			buffer_add_text(f->out, words[f->value.states[at + i]]);
			return true;
		}
	}
	return false;
}

static size_t shown_size(const struct formatting *f, const struct frame_entry *entry)
{
	switch (entry->form) {
	case FORM_POINTER:
	case FORM_TEXT_POINTER:
		return abi_word_size(f->snapshot->abi);
	case FORM_TEXT_ARRAY:
		return MIN(entry->size, TEXT_MAX);
	case FORM_FLOAT:
		return entry->size == sizeof(float) || entry->size == sizeof(double) ? entry->size :
										       0;
	case FORM_SIGNED:
	case FORM_UNSIGNED:
	case FORM_BOOL:
	case FORM_CHAR:
		return entry->size <= sizeof(uint64_t) ? entry->size : 0;
	default:
		return 0;
	}
}

static void add_simple(struct formatting *f, const struct frame_entry *entry, uint64_t at)
{
	size_t size = shown_size(f, entry);

	if (!size || at > VALUE_BYTES_MAX - size)
		buffer_add_text(f->out, entry->form == FORM_COMPOUND ? "{...}" : "...");
	else if (add_absence(f, at, size))
		return;
	else if (entry->form == FORM_TEXT_ARRAY)
		add_text(f->out, (const char *)f->value.bytes + at, size, size == entry->size);
	else
		add_number(f, entry, f->value.bytes + at, size);
}

static void add_members(struct formatting *f, const struct frame_entry *variable)
{
	const char *separator = "";

	buffer_add_char(f->out, '{');
	for (const struct frame_entry *entry = variable + 1; entry < f->end; entry++) {
		if (entry->kind == ENTRY_MORE)
			buffer_add_text(f->out, ", ...");
		else if (entry->kind != ENTRY_MEMBER && entry->kind != ENTRY_ENUMERATOR)
			break;
		if (entry->kind != ENTRY_MEMBER)
			continue;
		buffer_add_text(f->out, separator);
		escape_c_string(f->out, entry->name);
		buffer_add_text(f->out, *entry->name ? " = " : "");
		add_simple(f, entry, entry->number);
		separator = ", ";
	}
	buffer_add_text(f->out, *separator ? "}" : "...}");
}

void snapshot_format(struct buffer *out, const struct snapshot *snapshot, size_t frame,
		     const struct frame_entry *variable)
{
	const struct frame_entries *entries = &snapshot->frames.items[frame].entries;
	struct formatting f = { out, snapshot, entries->items + entries->count };

	snapshot_evaluate(snapshot, frame, variable, &f.value);
	if (variable->form != FORM_COMPOUND)
		add_simple(&f, variable, 0);
	else if (!variable->size || memchr(f.value.states, BYTE_KNOWN, sizeof(f.value.states)) ||
		 !add_absence(&f, 0, 1))
		add_members(&f, variable);
}
