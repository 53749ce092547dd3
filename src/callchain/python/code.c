#include "code.h"

#define ESCAPED_BYTE_FIRST 0xdc80
#define ESCAPED_BYTE_LAST 0xdcff
#define REPLACEMENT_CHARACTER 0xfffd

/* The forms of an entry in a location table. Those below the first stay on their line. */
enum {
	FORM_ONE_LINE = 10, /* this and the next two step 0, 1 and 2 lines */
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NO_LOCATION,
};

#define ENTRY_START 0x80
#define VARINT_MORE 0x40
#define NO_LINE 0x80

struct python_bytes python_characters(const struct python_layout *layout, struct python_bytes copy,
				      size_t *width)
{
	struct python_string head;

	*width = 1;
	if (copy.size < sizeof(head))
		return (struct python_bytes){ 0 };
	memcpy(&head, copy.data, sizeof(head));

	size_t start = head.state & PYTHON_STRING_ASCII ? layout->ascii_data : layout->wide_data;
	size_t each = PYTHON_STRING_WIDTH(head.state);

	if (!(head.state & PYTHON_STRING_COMPACT) || (each != 1 && each != 2 && each != 4) ||
	    start > copy.size || head.length > (copy.size - start) / each)
		return (struct python_bytes){ 0 };
	*width = each;
	return (struct python_bytes){ copy.data + start, head.length * each };
}

static void add_utf8(struct buffer *out, uint32_t character)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

	buffer_add_char(out, (char)(leads[more] | character >> 6 * more));
	while (more--)
		buffer_add_char(out, (char)(0x80 | (character >> 6 * more & 0x3f)));
}

void python_add_text(struct buffer *out, struct python_bytes characters, size_t width)
{
	for (size_t at = 0; at < characters.size; at += width) {
		uint32_t character = 0;

		memcpy(&character, characters.data + at, width);
		if (character >= ESCAPED_BYTE_FIRST && character <= ESCAPED_BYTE_LAST)
			buffer_add_char(out, (char)character);
		else
			add_utf8(out, character && character <= 0x10ffff ? character :
									   REPLACEMENT_CHARACTER);
	}
}

/* To 3.9: each pair of bytes steps the offset and then the line. The last line goes on for ever. */
static int64_t line_by_steps(struct python_bytes table, bool is_whole, int64_t offset, int64_t line)
{
	for (size_t at = 0; at + 1 < table.size; at += 2) {
		offset -= table.data[at];
		if (offset < 0)
			return line;
		line += (int8_t)table.data[at + 1];
	}
	return is_whole ? line : 0;
}

/* 3.10: each pair of bytes is the length of a range, and the step to its line. */
static int64_t line_by_ranges(struct python_bytes table, int64_t offset, int64_t line)
{
	for (size_t at = 0; at + 1 < table.size; at += 2) {
		uint8_t step = table.data[at + 1];

		line += step == NO_LINE ? 0 : (int8_t)step;
		offset -= table.data[at];
		if (offset < 0)
			return step == NO_LINE ? 0 : line;
	}
	return 0;
}

/* Six bits a byte, lowest first, and the sign in the lowest of all. False if it is cut. */
static bool take_signed(struct python_bytes table, size_t *at, int64_t *number)
{
	int64_t bits = 0;

	for (int shift = 0; shift < 36 && *at < table.size; shift += 6) {
		uint8_t byte = table.data[(*at)++];

		bits |= (int64_t)(byte & (VARINT_MORE - 1)) << shift;
		if (!(byte & VARINT_MORE)) {
			*number = bits & 1 ? -(bits >> 1) : bits >> 1;
			return true;
		}
	}
	return false;
}

/* From 3.11: only an entry's first byte has the top bit. It holds a form and a length. */
static int64_t line_by_locations(struct python_bytes table, int64_t offset, int64_t line)
{
	for (size_t at = 0; at < table.size;) {
		uint8_t first = table.data[at++];
		int form = first >> 3 & 15;
		int64_t step = 0;

		if (!(first & ENTRY_START))
			continue;
		if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
			step = form - FORM_ONE_LINE;
		else if ((form == FORM_NO_COLUMNS || form == FORM_LONG) &&
			 !take_signed(table, &at, &step))
			return 0;
		line += step;
		offset -= (int64_t)((first & 7) + 1) * PYTHON_INSTRUCTION_BYTES;
		if (offset < 0)
			return form == FORM_NO_LOCATION ? 0 : line;
	}
	return 0;
}

static int64_t find_line(const struct python_layout *layout, const struct python_frame *frame,
			 struct python_bytes copy)
{
	int64_t offset = frame->position, first = frame->code.first_line;
	uint64_t length;

	if (copy.size < PYTHON_BYTES_DATA || offset < -PYTHON_INSTRUCTION_BYTES ||
	    offset > INT32_MAX)
		return 0;
	/* The frame has not begun to run. */
	if (offset < 0)
		return first;
	memcpy(&length, copy.data + offsetof(struct python_string, length), sizeof(length));

	struct python_bytes table = { copy.data + PYTHON_BYTES_DATA,
				      MIN(length, copy.size - PYTHON_BYTES_DATA) };

	if (layout->minor <= 9)
		return line_by_steps(table, table.size == length, offset, first);
	if (layout->minor == 10)
		return line_by_ranges(table, offset * PYTHON_INSTRUCTION_BYTES, first);
	return line_by_locations(table, offset, first);
}

uint32_t python_line(const struct python_layout *layout, const struct python_frame *frame,
		     struct python_bytes copy)
{
	int64_t line = find_line(layout, frame, copy);

	return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
